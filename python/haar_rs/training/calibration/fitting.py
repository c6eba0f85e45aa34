"""Scanning the held-out images, to set each label's default threshold and to measure the model."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...datasets import Photo
from ...detection.results import Detections
from ...detector import Detector
from ...errors import FAULTS_OF_ONE_FILE
from ...evaluation import Report, score_detections
from ...evaluation.matching import Outcome
from ...model import Label, Model
from ...support.parallel import map_on_threads
from ..config.plan import Plan
from ..data.copy_paste import staged
from ..data.splitting import Split
from ..progress import Progress
from . import thresholds

_MOST_PHOTOS, _MOST_TRAINED_PHOTOS, _PHOTOS_OF_EACH_LABEL = 1000, 100, 20
_PIXELS_FOR_EACH = 1e6
"""Of larger photos, fewer are scanned."""
_BACKGROUNDS_FOR_A_FALSE_FACE, _STRESSED_FOR_A_FALSE_ALARM = 100, 25
_SLOPE = 0.4
_FOR_HIDDEN_FACES = 1.2
"""Logits under the best F1. That changes little nearby, and masked faces score just under it."""
_USUAL_LOGIT = 3.0
"""That of the score of a typical object, which is then 0.95."""


class Calibrated(NamedTuple):
    model: Model
    """With 0.5 as each label's default threshold."""
    report: Report
    is_held_out: bool
    """Whether the report is of images that were not trained on."""
    guessed: list[str]
    """The labels whose thresholds had to be set on training images."""


def _pixels(photos: Iterable[Photo]) -> NDArray[np.float64]:
    return np.array([photo.size[0] * photo.size[1] for photo in photos], float)


def _thinned(photos: Sequence[Photo], most: int) -> Sequence[Photo]:
    return photos[:: 1 + int(max(len(photos), _pixels(photos).sum() / _PIXELS_FOR_EACH) / most)]


def _to_scan(data: Split, plan: Plan, held: bool) -> list[Photo]:
    """One side's images, as many as are quick to scan, with some of each label first."""
    photos, backgrounds = data.held if held else data.trained
    random, most = (
        np.random.default_rng([plan.seed, 3]),
        _MOST_PHOTOS if held else _MOST_TRAINED_PHOTOS,
    )
    crops = [photo for photo in photos if photo.is_crop]
    # A sheet of tiles is no photo, and holds groups of both sides.
    whole = [
        photo
        for photo in photos
        if not (
            photo.is_crop or (plan.data.are_faces and plan.data.tiles and len(photo.boxes) > 100)
        )
    ]
    side = plan.defaults.min_size * 1.5
    whole += staged(crops, backgrounds or data.backgrounds, side, random) or crops
    first = {
        photo: None
        for label in plan.labels
        for photo in [each for each in whole if label in each.labels][:_PHOTOS_OF_EACH_LABEL]
    }
    rest = _thinned([photo for photo in whole + backgrounds if photo not in first], most)
    return [*first, *(rest[index] for index in random.permutation(len(rest)))]


@dataclass(frozen=True)
class _Scanner:
    threads: int
    progress: Progress
    skipped: Callable[[str], object]

    def scan(
        self, detect: Callable[[Photo], Detections], photos: Sequence[Photo]
    ) -> dict[Photo, Detections]:
        def tried(photo: Photo) -> Detections | str:
            try:
                return detect(photo)
            except FAULTS_OF_ONE_FILE as fault:
                return str(fault)

        found: dict[Photo, Detections] = {}
        with closing(map_on_threads(tried, photos, self.threads)) as results:
            for number, (photo, result) in enumerate(results, 1):
                if isinstance(result, str):
                    self.skipped(result)
                else:
                    found[photo] = result
                if not self.progress.goes_on(number / len(photos)) and found:
                    break
        return found


def _in_logits(detector: Detector, photo: Photo) -> Detections:
    found, logits = detector.detect_with_logits(photo.source)
    return found.replace(scores=logits)[np.isfinite(logits)]


def _evidence(
    found: dict[Photo, Detections], labels: Sequence[str], plan: Plan
) -> thresholds.Evidence:
    """Where not every object has a box, only photos without boxes give false alarms."""
    objects, alarms, boxes = [np.empty(0)], [np.empty(0)], 0
    for match in score_detections(found, found.values(), plan.labels).matches:
        photo, outcomes, is_own = (
            match.photo,
            match.outcomes_by_overlap,
            np.isin(match.labels, labels),
        )
        objects.append(match.scores[is_own & (outcomes == Outcome.CORRECT)])
        if not (plan.data.tiles and len(photo.boxes)):
            alarms.append(match.scores[is_own & (outcomes == Outcome.FALSE_ALARM)])
        sides = (photo.boxes[:, 2:] - photo.boxes[:, :2])[np.isin(photo.labels, labels)]
        boxes += int(np.sum(sides.min(axis=1) >= plan.defaults.min_size))

    def best_first(parts: list[NDArray[np.float64]]) -> thresholds.Logits:
        return np.sort(np.concatenate(parts))[::-1]

    return thresholds.Evidence(best_first(objects), best_first(alarms), boxes)


def _curve(evidence: thresholds.Evidence, backgrounds: int, plan: Plan) -> tuple[float, float]:
    """The midpoint and the slope that turn logits into scores."""
    if not len(evidence.objects) or (plan.data.are_faces and plan.data.tiles):
        allowed = backgrounds // _BACKGROUNDS_FOR_A_FALSE_FACE
        return thresholds.counted_threshold(evidence.false_alarms, allowed), _SLOPE
    midpoint = thresholds.best_threshold(evidence) - _FOR_HIDDEN_FACES * plan.data.are_faces
    usual = max(float(np.median(evidence.objects)) - midpoint, _USUAL_LOGIT)
    return midpoint, _USUAL_LOGIT / usual


def with_calibration(model: Model, calibrated: Model) -> Model:
    """The model with the midpoints and slopes of another."""
    pairs = zip(model.labels, calibrated.labels, strict=True)
    labels = (replace(own, midpoint=other.midpoint, slope=other.slope) for own, other in pairs)
    return replace(model, labels=tuple(labels))


def calibrated(
    model: Model,
    data: Split,
    plan: Plan,
    threads: int,
    progress: Progress,
    skipped: Callable[[str], object],
) -> Calibrated:
    """Labels that share their judges share a threshold. Few have enough boxes for their own."""
    scanner, detect = (
        _Scanner(threads, progress, skipped),
        partial(_in_logits, Detector.from_model(model)),
    )
    held = trained = scanner.scan(detect, _to_scan(data, plan, held=True))
    held_labels = {name for photo in held for name in photo.labels.tolist()}
    counts_alarms = plan.data.are_faces and plan.data.tiles and held
    unmeasured = [g for g in plan.groups if held_labels.isdisjoint(g.labels) and not counts_alarms]
    if unmeasured:
        trained = scanner.scan(detect, _to_scan(data, plan, held=False))
    added = scanner.scan(detect, _thinned(data.stressed, _MOST_TRAINED_PHOTOS))

    def fitted_labels() -> Iterator[Label]:
        labels = iter(model.labels)
        for group in plan.groups:
            found = trained if group in unmeasured else held
            evidence = replace(
                _evidence(found, group.labels, plan), was_trained_on=found is not held
            )
            unwanted = _evidence(added, group.labels, plan).false_alarms
            if len(unwanted := unwanted[len(added) // _STRESSED_FOR_A_FALSE_ALARM :]):
                evidence = replace(evidence, unwanted=unwanted[0])
            midpoint, slope = _curve(evidence, sum(not len(each.boxes) for each in found), plan)
            yield from (replace(next(labels), midpoint=midpoint, slope=slope) for _ in group.labels)

    model, is_held_out = (
        replace(model, labels=tuple(fitted_labels())),
        len(unmeasured) < len(plan.groups),
    )
    detector = Detector.from_model(model)
    found = scanner.scan(
        lambda photo: detector.detect(photo.source, min_score=0, threads=1),
        list(held if is_held_out else trained),
    )
    report = score_detections(found, found.values(), plan.labels, model.defaults.min_score)
    guessed = [name for group in unmeasured for name in group.labels]
    return Calibrated(model, report, is_held_out, guessed)
