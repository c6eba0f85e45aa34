"""Each kernel's rate, beside what the memory bus, the cache and the load ports allow.

A kernel inside the scan is timed as the difference between two models that differ only in it.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from haar_rs import _core
from haar_rs.images import load_image
from haar_rs.model import NEVER, Cascade, Label
from haar_rs.training.data.patches import Cuts, PatchShape

from .common import machine, race, table
from .runs import Run, parser
from .speed import mosaic

PASSES, PATCHES, REJECT_ALL = 9, 2048, np.iinfo(np.int16).max
BUS, CACHE = "memory", "cache"


class Kernel(NamedTuple):
    name: str
    unit: str
    seconds: float
    """For one unit."""
    loads: float
    """For one unit, as the source has them with 64-byte vectors."""
    traffic: int = 0
    """The bytes that one unit moves through `limit`."""
    limit: str | None = None


def difference(longer, shorter):
    seconds = race({"longer": longer, "shorter": shorter}, PASSES)
    return seconds["longer"] - seconds["shorter"]


def limits():
    """Bytes a second that a plain copy moves, through memory and the second-level cache."""
    large, cached = np.ones((2, 1 << 27), np.uint8), np.ones((2, 1 << 18), np.uint8)
    jobs = {
        BUS: partial(np.copyto, *large),
        CACHE: lambda: [np.copyto(*cached) for _ in range(large.size // cached.size)],
    }
    return {name: large.size / seconds for name, seconds in race(jobs, PASSES).items()}


def grey(image):
    seconds = race({"grey": partial(_core.to_grey, image, False)}, PASSES)["grey"]
    yield Kernel("Colour to grey", "64 pixels", 64 * seconds / image[..., 0].size, 4, 4 * 64, BUS)


def screen_kernels(model, image):
    """On one level at the image's own scale, with one view."""
    screen, view = model.screen, model.screen.views[0]
    pyramid = _core.Pyramid(load_image(image), False, False)
    scan, cascade = (pyramid, (screen.object_size,) * 2, [0]), view.cascade

    def rejecting_after(layer, features):
        thresholds = np.full_like(cascade.thresholds, NEVER)
        thresholds[layer] = REJECT_ALL
        rejecting = replace(cascade, features=features, thresholds=thresholds)
        own = replace(view, label=0, cascade=rejecting)
        alone = replace(model, labels=(Label(""),), judges=(), screen=replace(screen, views=(own,)))
        return partial(_core.Engine(alone).mine, [scan], True, 0, 1)

    vectors = image[..., 0].size / 4 / 64
    whole, first = (rejecting_after(layer, cascade.features) for layer in (-1, 0))
    seconds = difference(whole, first) / (len(cascade) - cascade.layer_ends[0]) / vectors
    yield Kernel("Screen's tables", "64 windows and a table", seconds, 5, 2 * 64, CACHE)

    # The engine builds only the planes that are read, and these features read only pixels.
    on_pixels = rejecting_after(0, cascade.features * np.uint8([0, 1, 1, 0, 1, 1, 1, 1]))
    steps = screen.window.steps
    seconds = difference(first, on_pixels) / len(steps) / vectors
    yield Kernel("Planes", "64 cells and a step", seconds, 4, 2 * 64, CACHE)


def judge_kernels(judge, image):
    random, size = np.random.default_rng(0), judge.window.patch_size
    pyramids = [_core.Pyramid(load_image(image, colour=True), True, False)]
    centres = random.uniform(100, 400, (PATCHES, 2))

    def cut(roll, shape):
        sides = 1.3 * np.array(judge.box)
        boxes = np.hstack([centres, np.tile([*sides, roll], (PATCHES, 1))])
        cuts = Cuts(np.zeros(PATCHES, np.intp), boxes, np.ones(PATCHES))
        return partial(cuts.patches, pyramids, shape, 1)

    in_grey = PatchShape(size, judge.box)
    seconds = race({"upright": cut(0, in_grey), "turned": cut(10, in_grey)}, PASSES)
    for (name, total), loads in zip(seconds.items(), (16, 3 * 64), strict=True):
        each = 64 * total / PATCHES / np.prod(size)
        yield Kernel(f"Cutting in grey, {name}", "64 pixels", each, loads)

    experts = judge.regressors[0]
    ends, never = np.int32([len(experts.features)]), np.int16([NEVER])
    cascade = Cascade(experts.features, experts.bits, experts.tables[0], ends, never)
    patches = cut(10, PatchShape.of(judge.window, judge.box))()
    first = replace(
        cascade,
        features=cascade.features[:1],
        tables=cascade.tables[:1],
        layer_ends=np.int32([1]),
        thresholds=np.int16([NEVER]),
    )
    jobs = (
        partial(_core.score_patches, judge.window, each, patches, 1) for each in (cascade, first)
    )
    seconds = difference(*jobs) / (len(cascade) - 1) / PATCHES
    yield Kernel(
        "Pair tables of one output", "64 patches and a table", 64 * seconds, 15, 5 * 64, CACHE
    )


def main():
    run = parser(__doc__).parse_args(namespace=Run())
    model, image = run.detector.model, mosaic(run, *((640, 480) if run.quick else (1920, 1080)))
    large = image if run.quick else mosaic(run, 6000, 4000)
    names = [name for name in _core.instruction_sets() if name in ("avx512", "avx2", "neon")]
    rates, columns = limits(), []
    for name in names:
        _core.choose_instruction_set(name)
        judged = judge_kernels(model.all_judges[:2][-1], image)
        columns.append([*grey(large), *screen_kernels(model, image), *judged])
    _core.choose_instruction_set(names[0])
    rows = [
        [
            best.name,
            best.unit,
            *(f"{1e9 * each.seconds:.1f}" for each in (best, *others)),
            f"{best.traffic / best.seconds / rates[best.limit]:.0%} of {best.limit}"
            if best.limit
            else "",
            f"{best.loads / best.seconds / 1e9:.1f}",
        ]
        for best, *others in zip(*columns, strict=True)
    ]
    header = ["Kernel", "For", *(f"`{name}`, ns" for name in names), "Bandwidth", "Loads a ns"]
    measured = " and ".join(f"{rate / 1e9:.0f} GB/s through {name}" for name, rate in rates.items())
    note = f"A copy moves {measured}. {machine()}."
    run.publish("performance.md", "kernels", f"{table(header, rows)}\n\n{note}")


if __name__ == "__main__":
    main()
