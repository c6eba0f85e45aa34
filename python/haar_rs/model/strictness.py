"""Trading a trained model's time against its accuracy, without training it again."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .schema import AS_IT_IS, NEVER, Cascade, Judge, Look, Merging, Model, Screen

_SCREEN_EASING, _JUDGE_EASING = 1.0, 2.5
"""Logits by which a thorough search lowers the thresholds and the floors."""
_FINEST_STEP, _OVERLAP_BETWEEN = 1.02, 0.8
_TABLES_FOR_WHOLE_RISE = 32


def looks(shift: float, size: float, roll: float, yaw: float) -> tuple[Look, ...]:
    """A candidate as it is, and four changes to it in which each sign comes up equally."""
    roll, yaw = roll / 90, yaw / 90
    return (
        AS_IT_IS,
        (shift, 0.0, size, 0.0, roll, -yaw),
        (-shift, 0.0, -size, 0.0, roll, yaw),
        (0.0, shift, size, 0.0, -roll, yaw),
        (0.0, -shift, -size, 0.0, -roll, -yaw),
    )


_LOOKS = looks(0.04, 0.12, 4.5, 0)
_ENOUGH_LOOKS = 3
"""So many were chosen to suit the judge. Turned ones in their place would loosen its boxes."""


def raised(cascade: Cascade, rise: float) -> Cascade:
    """The cascade with thresholds that are higher by so many units of its tables."""
    # The first layers have seen too little to bear the whole rise.
    rises = np.trunc(rise * np.minimum(1, cascade.layer_ends / _TABLES_FOR_WHOLE_RISE))
    thresholds = (cascade.thresholds + rises).clip(NEVER, -NEVER - 1)
    return replace(cascade, thresholds=thresholds.astype(np.int16))


def eased(merging: Merging, logits: float) -> Merging:
    """The rules with a floor that is lower by so many logits."""
    return replace(merging, floor=merging.floor - logits)


def _thorough_screen(screen: Screen) -> Screen:
    first, later = (
        max(_FINEST_STEP, math.sqrt(step or screen.scale_step))
        for step in (screen.scale_step, screen.later_scale_step)
    )
    rise = -_SCREEN_EASING / screen.unit
    views = tuple(replace(view, cascade=raised(view.cascade, rise)) for view in screen.views)
    merging = eased(screen.merging, _SCREEN_EASING)
    return replace(screen, views=views, merging=merging, scale_step=first, later_scale_step=later)


def _looking_more(judges: Sequence[Judge]) -> list[Judge]:
    """The first of several judges sees too many candidates to look again."""
    more = [
        replace(each, looks=_LOOKS if len(each.looks) < _ENOUGH_LOOKS else each.looks, least_roll=0)
        for each in judges
    ]
    return [judges[0], *more[1:]] if len(judges) > 1 else more


def _moves_boxes(judge: Judge) -> bool:
    return any(output.quantity == "x" for each in judge.regressors for output in each.outputs)


def _twice(judges: Sequence[Judge]) -> list[Judge]:
    """The last judge, and the same once more on the boxes that it has corrected."""
    last, weight = judges[-1], 0.0
    for judge in judges:
        weight = judge.carry * weight + 1
    between = replace(last.merging, overlap=_OVERLAP_BETWEEN, inside=1, crowding=0)
    # With this carry, the judges together still count for as much.
    return [replace(last, merging=between), replace(last, carry=1 - 1 / weight)]


def _thorough_judges(judges: Sequence[Judge]) -> tuple[Judge, ...]:
    more = _looking_more(judges)
    more = [replace(each, merging=eased(each.merging, _JUDGE_EASING)) for each in more]
    return (*more[:-1], *_twice(more)) if more and _moves_boxes(more[-1]) else tuple(more)


def _gain_from_looks(judges: Sequence[Judge]) -> float:
    """Merging adds the odds of all looks, so more of them raise every score by about this."""

    def gain_of(stages: Sequence[Judge]) -> float:
        gain = 0.0
        for judge in stages:
            gain = judge.carry * gain + judge.merging.softness * math.log(len(judge.looks))
        return gain

    return gain_of(_thorough_judges(judges)) - gain_of(judges)


def thorough(model: Model) -> Model:
    """The model with twice the scales, lower thresholds, more looks, and one more judging."""
    labels = tuple(
        replace(
            label,
            judges=_thorough_judges(label.judges),
            midpoint=label.midpoint + _gain_from_looks(label.judges or model.judges),
        )
        for label in model.labels
    )
    if grey := model.grey_stages:
        screen, judges = _thorough_screen(grey.screen), _thorough_judges(grey.judges)
        midpoint = grey.midpoint + _gain_from_looks(grey.judges)
        grey = replace(grey, screen=screen, judges=judges, midpoint=midpoint)
    screen, judges = _thorough_screen(model.screen), _thorough_judges(model.judges)
    return replace(model, screen=screen, judges=judges, labels=labels, grey_stages=grey)
