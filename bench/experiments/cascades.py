"""A frontal-face cascade of each variant, and one large classifier, on CMU+MIT."""

from dataclasses import replace
from functools import partial

import haar_rs
from haar_rs import ClassicRecipe
from haar_rs.images import list_images
from haar_rs.model import Cascade
from haar_rs.published.booster import VARIANTS

from ..common import DATA, machine, publish, table
from . import PAGE
from .cmu import cmu_report, frame_times

MOST_YAW, MOST_PITCH, LEAST_SOURCE_SIZE = 20, 20, 36
BACKGROUNDS = 1500
FALSE_ALARMS = [10, 57, 213]
RECIPE = ClassicRecipe(detection_rate=0.998, overall_false_alarm_rate=2e-6, mining_pixels=4e7)

# Layers, weak classifiers, recall at each of FALSE_ALARMS, and the time for a frame.
PUBLISHED = [
    ["Published: Viola and Jones, discrete", 38, "6,060", 78.3, "88.8 at 50", "", ""],
    ["Published: Wu, real", "", "", 90.1, 94.5, 96.5, "80 ms"],
    ["Published: Xu, improved", 16, 742, "", "", "96.4 at 528", "60 ms"],
]


def run() -> None:
    faces = frontal_faces()
    detectors = {name.title(): trained(faces, replace(RECIPE, variant=name)) for name in VARIANTS}
    length = len(_cascade(detectors["Real"]))
    detectors["One classifier, real"] = trained(faces, replace(RECIPE, one_classifier=length))
    times = frame_times({name: partial(each.detect, threads=1) for name, each in detectors.items()})
    rows = []
    for name, detector in detectors.items():
        cascade, report = _cascade(detector), cmu_report(detector)
        found = [f"{report.recall_at(count):.1f}" for count in FALSE_ALARMS]
        rows.append([name, len(cascade.layer_ends), f"{len(cascade):,}", *found, times[name]])
    at_counts = [f"Found at {count} false alarms (%)" for count in FALSE_ALARMS]
    header = ["Detector", "Layers", "Weak classifiers", *at_counts, "A 320x240 frame"]
    publish(PAGE, "cascades", f"{table(header, rows + PUBLISHED)}\n\nOne thread; {machine()}.")


def _cascade(detector: haar_rs.Detector) -> Cascade:
    return detector.model.screen.views[0].cascade


def frontal_faces() -> haar_rs.Dataset:
    """Without their groups, so that the trainer holds out one sheet, and scans no other."""
    sheets = []
    for sheet in haar_rs.load_dataset(DATA / "faces" / "faces.csv").photos:
        yaw, pitch, size = (sheet.extras[name] for name in ("yaw", "pitch", "source_size"))
        kept = (abs(yaw) <= MOST_YAW) & (abs(pitch) <= MOST_PITCH) & (size >= LEAST_SOURCE_SIZE)
        columns = {name: getattr(sheet, name)[kept] for name in ("boxes", "labels", "rolls")}
        sheets.append(replace(sheet, **columns, extras={}))
    return haar_rs.Dataset(sheets)


def trained(faces: haar_rs.Dataset, recipe: ClassicRecipe) -> haar_rs.Detector:
    paths = list(list_images(DATA / "backgrounds"))
    return haar_rs.train(
        faces,
        backgrounds=paths[:: len(paths) // BACKGROUNDS],
        variant=recipe,
        negatives_from_photos=False,
        window=(24, 24),
        mirror=True,
        min_size=24,
        validation=0.01,
        verbose=False,
    )
