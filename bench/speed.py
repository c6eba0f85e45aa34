"""The face model's time on each size of image, instruction set and number of threads."""

from functools import partial

import numpy as np
from PIL import Image

from haar_rs import Detector, _core
from haar_rs.detector import FACE_MODEL
from haar_rs.opencv import CascadeClassifier

from .common import publish, race, table
from .faces import ours
from .peers import YuNet
from .sets import over, test_set

SIZES = ((64, 64), (320, 240), (640, 480), (1920, 1080), (6000, 4000))


def mosaic(width, height):
    """Photos side by side at their own scale, so that any size is as busy as a small photo."""
    canvas, images = Image.new("RGB", (width, height)), iter(test_set("fddb")[1][::-1] * 2)
    for top in range(0, height, 300):
        for left in range(0, width, 300):
            canvas.paste(Image.fromarray(next(images)), (left, top))
    return np.asarray(canvas)


def by_size():
    rows, drop_in, rivals = (
        [],
        CascadeClassifier.faces(),
        [YuNet(threads=count) for count in (1, 2)],
    )
    for width, height in SIZES:
        image = mosaic(width, height)
        plain = np.full_like(image, 120)
        jobs = {
            "warm the caches after the rival": partial(ours(), image),
            "one": partial(ours(), image),
            "two": partial(ours(threads=2), image),
            "plain": partial(ours(), plain),
            "default": partial(Detector.faces().detect, image),
            "drop-in": partial(drop_in.detectMultiScale, image),
        }
        if width <= 1920:
            jobs |= {f"rival {rival.threads}": partial(rival, image) for rival in rivals}
        ms = {
            name: 1000 * seconds for name, seconds in race(jobs, 5 if width > 1920 else 25).items()
        }
        rival = [f"{ms[f'rival {count}']:.2f}" if "rival 1" in ms else "" for count in (1, 2)]
        times = [f"{ms[name]:.2f}" for name in ("one", "two", "plain", "default", "drop-in")]
        rows.append(
            [f"{width}x{height}", *times[:2], f"{ms['one'] / ms['two']:.2f}x", *times[2:], *rival]
        )
    header = [
        "Image",
        "One thread",
        "Two threads",
        "Gain",
        "Plain grey, one thread",
        "Default options",
        "Drop-in",
        "YuNet-n, one thread",
        "YuNet-n, two",
    ]
    return table(header, rows)


def by_instruction_set():
    scan, best = over(ours(), test_set("fddb")[1][::5]), _core.instruction_set()

    def using(name):
        _core.choose_instruction_set(name)
        count = len(scan())
        _core.choose_instruction_set(best)
        return count

    seconds = race({name: partial(using, name) for name in _core.instruction_sets()}, passes=3)
    count = using(best)
    rows = [
        [f"`{name}`", f"{1000 * total / count:.2f}", f"{total / seconds[best]:.2f}x"]
        for name, total in seconds.items()
    ]
    return table(["`HAAR_RS_SIMD`", "ms", f"Time against `{best}`"], rows)


def main():
    publish("performance.md", "sizes", by_size())
    publish("performance.md", "simd", by_instruction_set())
    seconds = race({"load": partial(Detector.load, FACE_MODEL)})["load"]
    size = FACE_MODEL.stat().st_size / 1e6
    publish(
        "performance.md",
        "loading",
        f"The face model is {size:.1f} MB, and loads in {1000 * seconds:.1f} ms.",
    )


if __name__ == "__main__":
    main()
