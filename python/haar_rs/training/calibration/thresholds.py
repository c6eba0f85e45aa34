"""Where a default threshold goes, given the logits of the objects and of the false alarms."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_LEAST_SPREAD = 1.0
_UNSEEN_LOOKALIKES = 0.5
"""False alarms added to those seen, since a few photos lack some of the things that look alike."""
_FLATTERY = 0.2
"""The share of a typical logit that an object owes to having been trained on."""
_MOST_SMOOTHED = 4000
Logits = NDArray[np.float64]


@dataclass(frozen=True)
class Evidence:
    """What a scan found, each best first."""

    objects: Logits
    false_alarms: Logits
    boxes: int
    """How many objects there were to find."""
    was_trained_on: bool = False
    unwanted: float = -math.inf
    """The level of the false alarms in backgrounds that were added to train them away."""


def counted_threshold(false_alarms: Logits, allowed: int) -> float:
    """Just above the first false alarm that is one too many."""
    if not len(false_alarms):
        return 0.0
    edges = np.concatenate([[false_alarms[0] + 2], false_alarms, [false_alarms[-1] - 6]])
    above, below = edges[min(allowed, len(false_alarms)) :][:2]
    return float(below + (above - below) / 3)


def _count_above(logits: Logits, levels: Logits, blur: float) -> Logits:
    """Each logit is blurred, so that it stands for unseen ones near it."""
    some = logits[:: 1 + len(logits) // _MOST_SMOOTHED]
    shares = (1 + np.tanh((some - levels[:, None]) / (2 * blur))) / 2
    return np.asarray(shares.sum(axis=1) * len(logits) / max(1, len(some)))


def best_threshold(evidence: Evidence) -> float:
    """The level with the best F1.

    Held-out photos are few, so the counts are smoothed. Fewer objects are smoothed more.
    """
    objects = evidence.objects
    if evidence.was_trained_on:
        objects = objects - (_FLATTERY + 0.7 / len(objects) ** 2) * np.median(np.abs(objects))
    alarms = evidence.false_alarms[: 10 * len(objects) + 100]
    usual = float(np.median(objects))
    spread = math.sqrt((objects.var() * len(objects) + 2 * (0.3 * usual) ** 2) / (len(objects) + 2))
    blur = 0.35 * max(_LEAST_SPREAD, spread) * len(objects) ** -0.2
    lowest = min(objects.min(), alarms.max(initial=0)) - 2 * _LEAST_SPREAD
    levels = np.linspace(lowest, np.quantile(objects, 0.75) - _LEAST_SPREAD, 400)
    found, wrong = _count_above(objects, levels, blur), _count_above(alarms, levels, blur)
    wrong += _UNSEEN_LOOKALIKES * np.clip((usual - levels) / (usual - lowest), 0, 1) ** 2
    costs = wrong + (max(evidence.boxes, len(objects)) - found)
    best = float(levels[(costs / found).argmin()])
    if (worst := alarms[0] if len(alarms) else 0) < objects.min():
        # Where nothing lies between the two, unseen objects get half of the gap.
        best = min(best, float(worst + objects.min()) / 2)
    # The user's own false alarms go too, unless that would lose more than the weakest objects.
    return max(best, min(evidence.unwanted + _LEAST_SPREAD, float(np.quantile(objects, 0.1))))
