"""Scanning the held-out photos, to set each label's default threshold and to measure the model."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..datasets import Photo
from ..detector import Detector
from ..evaluation import Report, score_detections
from ..model import Model

PHOTOS_FOR_EACH_FALSE_ALARM = 25
_MISSES_FOR_EACH_FALSE_ALARM = 3
"""A false alarm beyond that rate is let in only if it finds so many more objects."""
_SLOPE = 0.4
_GENTLE_SLOPE = 0.02
"""At this slope, no logit is lost in a score of single precision."""


def _logits(scores: NDArray[np.floating]) -> NDArray[np.float64]:
    scores = np.clip(scores.astype(float), 1e-7, 1 - 1e-7)
    return np.asarray(np.log(scores / (1 - scores)) / _GENTLE_SLOPE)


def _midpoint(report: Report, label: str) -> float:
    """The logits between the weakest detection worth keeping and the next."""
    curve = report.curve(label)
    # The curve's first step keeps nothing.
    levels = _logits(curve.thresholds[1:])
    if not len(levels):
        return 0.0
    excess = np.maximum(0, curve.false_alarms - len(report.matches) / PHOTOS_FOR_EACH_FALSE_ALARM)
    worth = curve.found - _MISSES_FOR_EACH_FALSE_ALARM * excess
    best = np.flatnonzero(worth == worth.max())
    edges = np.concatenate([[levels[0] + 2], levels, [levels[-1] - 6]])
    # Without objects to find, the threshold goes as low as the false alarms allow.
    highest = best[0] if curve.found[-1] else best[-1]
    # A few held-out objects say little of the weakest there are, so a wide gap is cut low.
    return float(edges[best[-1] + 1] + (edges[highest] - edges[best[-1] + 1]) / 3)


def calibrated(
    model: Model, photos: Sequence[Photo], threads: int, show: Callable[[float], object]
) -> tuple[Model, Report | None]:
    """The model with 0.5 as each label's default threshold, and its result on the photos."""
    gentle = replace(
        model, labels=tuple(replace(label, slope=_GENTLE_SLOPE) for label in model.labels)
    )
    scanned, results = [], []
    found = Detector.from_model(gentle).detect_many(
        (photo.source for photo in photos), min_score=0, threads=threads
    )
    for number, (photo, result) in enumerate(zip(photos, found, strict=True), 1):
        if result.error is None:
            scanned.append(photo)
            results.append(result)
        show(number / len(photos))
    names = [label.name for label in model.labels]
    if not scanned:
        return replace(
            model, labels=tuple(replace(label, slope=_SLOPE) for label in model.labels)
        ), None
    report = score_detections(scanned, results, names)
    midpoints = {name: _midpoint(report, name) for name in names}
    for result in results:
        margins = _logits(result.scores) - [midpoints[name] for name in result.labels.tolist()]
        result.scores = np.float32([1 / (1 + math.exp(-_SLOPE * margin)) for margin in margins])  # type: ignore[assignment]
    labels = tuple(
        replace(label, midpoint=midpoints[label.name], slope=_SLOPE) for label in model.labels
    )
    return replace(model, labels=labels), score_detections(
        scanned, results, names, model.defaults.min_score
    )
