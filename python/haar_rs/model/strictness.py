"""Trading a trained model's time against its accuracy, without training it again."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .schema import AS_IT_IS, NEVER, Cascade, Judge, Look, Merging, Model, Screen

_SCREEN_EASING, _JUDGE_EASING = 1.0, 2.0
"""Logits by which a thorough search lowers the thresholds and the floors."""
_FINEST_STEP = 1.02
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


def _looks_of(judges: Sequence[Judge]) -> list[tuple[Look, ...]]:
    """The first of several judges sees too many candidates to look again."""
    more = [max(judge.looks, _LOOKS, key=len) for judge in judges]
    return [judges[0].looks, *more[1:]] if len(judges) > 1 else more


def _thorough_judges(judges: Sequence[Judge]) -> tuple[Judge, ...]:
    return tuple(
        replace(judge, looks=own, merging=eased(judge.merging, _JUDGE_EASING))
        for judge, own in zip(judges, _looks_of(judges), strict=True)
    )


def _gain_from_looks(judges: Sequence[Judge]) -> float:
    """Merging adds the odds of all looks, so more of them raise every score by about this."""
    gain = 0.0
    for judge, own in zip(judges, _looks_of(judges), strict=True):
        gain = judge.carry * gain + judge.merging.softness * math.log(len(own) / len(judge.looks))
    return gain


def thorough(model: Model) -> Model:
    """The model with twice the scales, lower thresholds, and more looks at each candidate."""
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
