"""The face model on WIDER FACE, beside YuNet's whole curve of accuracy against time.

It uses every fourth validation photo, from the second, in the authors' order. The bundled model
never saw those, but it did train on other validation photos.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from haar_rs import _core

from .common import table
from .figures import new_figure, save_figure
from .peers import YuNet
from .runs import (
    Detect,
    Run,
    detect_in_all,
    milliseconds,
    parser,
    pixels_of,
    timing_note,
    usual_instruction_set,
)
from .wider_face import LEVELS, WiderPhoto, average_precisions, load_wider

MIN_SIZES = (12, 16, 24, 32, 36, 40, 48, 64)
SWITCHES = {"expect_small": 12, "thorough": 20}
"""Options that are measured too, each at the `min_size` that suits it."""
SHRINKS = (1, 1.5, 2, 2.5, 3, 4, 6)
TARGETS = {"easy": 85, "medium": 82, "hard": 68}
TIMED_EVERY, PASSES = 16, 3
PAGE = "performance.md"
RECOLOURINGS = {
    "In grey": lambda image: cv2.cvtColor(
        cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB
    ),
    "Red and blue swapped": lambda image: cv2.cvtColor(image, cv2.COLOR_RGB2BGR),
}


class Point(NamedTuple):
    """One setting of a detector, its average precision at each level, and its time."""

    setting: str
    scores: dict[str, float]
    ms: float


def our_name(min_size: float, switch: str = "") -> str:
    return f"haar_rs, `min_size={min_size:g}{switch and f', {switch}=True'}`"


def rival_name(shrink: float) -> str:
    return "YuNet-n" + (f", shrunk {shrink:g} times" if shrink != 1 else "")


def time_for(score: float, level: str, curve: Sequence[Point]) -> float | None:
    """The time that a curve needs for a score, on a log scale. None if the score is off it."""
    points = sorted(curve, key=lambda point: point.ms)
    frontier = points[:1]
    for point in points:
        if point.scores[level] > frontier[-1].scores[level]:
            frontier.append(point)
    scores, times = zip(*((each.scores[level], each.ms) for each in frontier), strict=True)
    if not scores[0] <= score <= scores[-1]:
        return None
    return float(np.exp(np.interp(score, scores, np.log(times))))


def lead(point: Point, level: str, rivals: Sequence[Point]) -> str:
    needed = time_for(point.scores[level], level, rivals)
    return f"{needed / point.ms:.2f}" if needed else "off the curve"


def figures(scores: Mapping[str, float]) -> list[str]:
    return [f"{scores[level]:.1f}" for level in LEVELS]


def target_rows(own: Sequence[Point], rivals: Sequence[Point]) -> list[list[str]]:
    """For each target, the fastest setting that reaches it, or else the one that comes nearest."""
    rows = []
    for level, target in TARGETS.items():
        reaching = [point for point in own if point.scores[level] >= target]
        nearest = max(own, key=lambda point: point.scores[level])
        point = min(reaching or [nearest], key=lambda point: point.ms)
        needed = time_for(point.scores[level], level, rivals)
        rows.append(
            [
                f"{target} on {level}",
                "Yes" if reaching else "No",
                point.setting,
                f"{point.scores[level]:.1f}",
                f"{point.ms:.2f}",
                f"{needed:.2f}" if needed else "",
                lead(point, level, rivals),
            ]
        )
    return rows


def plot(
    own: Sequence[Point], switched: Sequence[Point], rivals: Sequence[Point], is_saved: bool
) -> None:
    figure = new_figure(12, 4)
    curves = [
        ("haar_rs, by min_size", own, (-12, 5)),
        ("YuNet-n, by input size", rivals, (4, -11)),
        *(
            (f"haar_rs, {name}", [point], (4, 4))
            for name, point in zip(SWITCHES, switched, strict=True)
        ),
    ]
    for axes, level in zip(figure.subplots(1, len(LEVELS)), LEVELS, strict=True):
        for label, points, offset in curves:
            places = [(point.ms, point.scores[level]) for point in points]
            (line,) = axes.plot(*zip(*places, strict=True), "o-", label=label)
            style = {"textcoords": "offset points", "fontsize": 8, "color": line.get_color()}
            for point, place in zip(points, places, strict=True):
                axes.annotate(point.setting, place, xytext=offset, **style)
        axes.set(xlabel="Milliseconds a photo, one thread", title=f"WIDER FACE, {level}")
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.margins(0.08)
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("Average precision, %")
    figure.axes[0].legend(loc="lower right")
    if is_saved:
        save_figure(figure, "wider-face")


def scored(photos: Sequence[WiderPhoto], detectors: Mapping[str, Detect]) -> dict[str, dict]:
    """Each detector's average precisions."""
    found = detect_in_all(detectors, [photo.path for photo in photos])
    return {name: average_precisions(photos, own) for name, own in found.items()}


def main() -> None:
    words = parser(__doc__)
    words.add_argument("wider", type=Path, help="the official download's folder, or a CSV file")
    words.add_argument("--min-sizes", type=float, nargs="+", default=MIN_SIZES, metavar="PIXELS")
    run = words.parse_args(namespace=Run())
    photos, sizes = run.some(load_wider(run.wider)), sorted({*run.min_sizes, 24})
    ours = {our_name(size): run.ours(min_size=size) for size in sizes}
    for switch, size in SWITCHES.items():
        ours[our_name(size, switch)] = run.ours(min_size=size, **{switch: True})
    theirs = {rival_name(shrink): YuNet(shrink, data=run.data) for shrink in SHRINKS}
    both, compared = ours | theirs, (our_name(24), rival_name(2))
    recoloured = {
        f"{name}: {change}": lambda image, name=name, change=change: both[name](
            RECOLOURINGS[change](image)
        )
        for name in compared
        for change in RECOLOURINGS
    }
    scores = scored(photos, both | recoloured)

    best, usual = _core.instruction_set(), usual_instruction_set()
    wider_vectors = {f"{name} on {best}": ours[name] for name in ours if best != usual}
    images = [pixels_of(photo.path) for photo in photos[::TIMED_EVERY]]
    chosen = dict.fromkeys(wider_vectors, best)
    ms = milliseconds(both | wider_vectors, images, run.passes(PASSES), chosen)

    def our_point(size: float, switch: str = "") -> Point:
        return Point(f"{size:g}", scores[our_name(size, switch)], ms[our_name(size, switch)])

    own = [our_point(size) for size in sizes]
    switched = [our_point(size, switch) for switch, size in SWITCHES.items()]
    rivals = [Point(f"1/{by:g}", scores[rival_name(by)], ms[rival_name(by)]) for by in SHRINKS]
    rows = []
    for name, point in zip(both, [*own, *switched, *rivals], strict=True):
        leads = [lead(point, level, rivals) if name in ours else "" for level in LEVELS]
        speed = f"{ms[rival_name(1)] / point.ms:.1f}x"
        rows.append([name, *figures(point.scores), f"{point.ms:.2f}", speed, *leads])
        if wider_vectors:
            rows[-1].append(f"{ms[f'{name} on {best}']:.2f}" if name in ours else "")
    levels = [level.capitalize() for level in LEVELS]
    header = ["Detector", *levels, "ms", "Speed against full-size YuNet-n"]
    header += [f"Lead on {level}" for level in LEVELS] + [f"ms on `{best}`"] * bool(wider_vectors)
    note = f"Scored on {len(photos)} photos, and timed on {len(images)} of them. {timing_note()}"
    run.publish(PAGE, "wider", f"{table(header, rows)}\n\n{note}")

    header = ["Target", "Reached", "`min_size`", "Score", "ms", "YuNet-n's ms for that score"]
    run.publish(PAGE, "leads", table([*header, "Lead"], target_rows(own, rivals)))
    rows = [
        [
            name,
            *(
                " / ".join(figures(scores[key]))
                for key in [name, *(f"{name}: {change}" for change in RECOLOURINGS)]
            ),
        ]
        for name in compared
    ]
    run.publish(PAGE, "colour", table(["Easy / medium / hard", "In colour", *RECOLOURINGS], rows))
    plot(own, switched, rivals, not run.is_trial)


if __name__ == "__main__":
    main()
