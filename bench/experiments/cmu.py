"""The bundled face model beside the published CMU+MIT results and times for a frame."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
from PIL import Image, ImageOps

import haar_rs

from ..common import DATA, machine, publish, race, table
from . import PAGE

PHOTOS = DATA / "test" / "cmu-frontal.csv"
FRAME, FRAMES = (320, 240), 20

# The percentage found at each number of false alarms.
PUBLISHED = {
    "Wu": {3: 89.0, 10: 90.1, 13: 90.7, 57: 94.5, 213: 96.5},
    "Xu": {528: 96.4},
    "Viola and Jones": {10: 78.3, 31: 85.2, 50: 88.8, 95: 90.8, 422: 93.7},
}
# Each system's greatest roll, and its time for a frame.
PUBLISHED_TIMES = {"Wu": (45, "80 ms on a Pentium 4"), "Xu": (180, "60 ms on a Core 2")}


def run() -> None:
    detector = haar_rs.Detector.faces()
    report, rows = cmu_report(detector), []
    for system, results in PUBLISHED.items():
        for false_alarms, theirs in results.items():
            ours = round(report.recall_at(false_alarms), 1)
            verdict = "Reached" if ours >= theirs else f"Short by {theirs - ours:.1f}"
            rows.append([system, false_alarms, theirs, ours, verdict])
    header = ["System", "False alarms", "Published (%)", "haar_rs (%)", "The published figure"]
    publish(PAGE, "cmu", table(header, rows))

    detect = partial(detector.detect, min_size=24, threads=1)
    times = frame_times(
        {system: partial(detect, max_roll=roll) for system, (roll, _) in PUBLISHED_TIMES.items()}
    )
    rows = [[system, *theirs, times[system]] for system, theirs in PUBLISHED_TIMES.items()]
    header = ["System", "`max_roll`", "Published", "haar_rs"]
    publish(PAGE, "frames", f"{table(header, rows)}\n\nOne thread; {machine()}.")


def cmu_report(detector: haar_rs.Detector) -> haar_rs.Report:
    return haar_rs.evaluate(detector, PHOTOS, min_size=24)


def frame_times(detectors: Mapping[str, Callable[[np.ndarray], object]]) -> dict[str, str]:
    """Each one's mean time for a grey frame, over photos that are cut and scaled to `FRAME`."""
    photos = haar_rs.load_dataset(PHOTOS).photos
    frames = [
        np.asarray(ImageOps.fit(Image.fromarray(photo.grey()), FRAME))
        for photo in photos[:: len(photos) // FRAMES][:FRAMES]
    ]
    jobs = {name: lambda each=each: list(map(each, frames)) for name, each in detectors.items()}
    return {name: f"{1000 * seconds / FRAMES:.2f} ms" for name, seconds in race(jobs).items()}
