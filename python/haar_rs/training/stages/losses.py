"""What outputs are trained to be: experts on one object, logits of labels, or quantities."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from ...model import Output
from ..data.boxes import Floats
from .boosting import loss_weights

Contest = tuple[Floats, Floats, Floats]
"""One output's problem, as boosting takes it: targets, importance and values so far."""
_EXPERTS = 8
_SHARE_OF_OTHERS = 0.1
"""What the experts' searches together count a sample for, beyond their parts in it."""
_BALANCING = 0.3
_LEAST_TYPICAL_SLOPE, _LARGEST_MOVE = 0.15, 8


class Loss(ABC):
    outputs: tuple[Output, ...]
    """The descent's values, times an output's unit, plus its offset, give its quantity."""
    seed_noise = 0.0

    @abstractmethod
    def moves(self, values: Floats, targets: np.ndarray, weights: Floats) -> tuple[Floats, Floats]:
        """How each sample's values should move, and how wrong they are, from 0 to 1."""

    @abstractmethod
    def contests(self, values: Floats, targets: np.ndarray) -> list[Contest]:
        """The problems to seek features for."""

    def offset_moves(self, moves: Floats) -> Floats:
        return np.asarray(moves.mean(axis=0))


def pooled(logits: Floats) -> tuple[Floats, Floats]:
    """The logarithm of each row's summed odds, and each column's share of them."""
    best = logits.max(axis=1)
    odds = np.exp(logits - best[:, None])
    total = odds.sum(axis=1)
    return best + np.log(total), odds / total[:, None]


def _normalised(slopes: Floats) -> Floats:
    """In units of a typical slope, so that a classifier goes on learning as its errors shrink."""
    sizes = np.abs(slopes).sum(axis=1, keepdims=True) + np.float32(1e-12)
    # Where the classes part cleanly the steps must shrink too, or logits would grow without end.
    typical = max(float((sizes**2).sum() / sizes.sum()), _LEAST_TYPICAL_SLOPE)
    return np.asarray(slopes * np.minimum(1 / typical, _LARGEST_MOVE / sizes))


class Experts(Loss):
    """Classifiers that add their odds. Each comes to know one look of the object, by itself.

    A target is 1 for an object and -1 for anything else.
    """

    outputs = (Output("expert", 1),) * _EXPERTS
    seed_noise = 0.1  # Experts that started alike would stay alike.

    def __init__(self, giving_up: float) -> None:
        self.giving_up = giving_up

    def _trust(self, signs: Floats, logits: Floats) -> Floats:
        # Some labels are wrong, and tables would learn those by heart.
        return loss_weights(-signs, logits + signs * self.giving_up)

    def moves(self, values: Floats, targets: np.ndarray, weights: Floats) -> tuple[Floats, Floats]:
        score, shares = pooled(values)
        errors = loss_weights(targets, score) * self._trust(targets, score)
        return _normalised((targets * errors * weights)[:, None] * shares), errors

    def offset_moves(self, moves: Floats) -> Floats:
        # An expert that has little work is raised. Left alone, it would never get more.
        work = np.abs(moves).sum(axis=0) + np.float32(1e-12)
        return np.asarray(moves.mean() + _BALANCING * (1 / _EXPERTS - work / work.sum()))

    def contests(self, values: Floats, targets: np.ndarray) -> list[Contest]:
        score, shares = pooled(values)
        parts = shares.T + _SHARE_OF_OTHERS / _EXPERTS if values.any() else shares.T[:1]
        return [(targets, self._trust(targets, score) * part, score) for part in parts]


class Labels(Loss):
    """A logit for each label. A target is the number of an output."""

    def __init__(self, count: int) -> None:
        self.outputs = (Output("label", 1),) * count

    def moves(self, values: Floats, targets: np.ndarray, weights: Floats) -> tuple[Floats, Floats]:
        slopes = (targets[:, None] == np.arange(len(self.outputs))) - pooled(values)[1]
        return _normalised(slopes * weights[:, None]), slopes.max(axis=1)

    def contests(self, values: Floats, targets: np.ndarray) -> list[Contest]:
        shares, alike = pooled(values)[1].clip(1e-6, 1 - 1e-6), np.ones(len(targets), np.float32)
        return [
            (np.where(targets == label, alike, -alike), alike, np.log(own / (1 - own)))
            for label, own in enumerate(shares.T)
        ]


class Quantities(Loss):
    """Huber's loss, in each quantity's standard deviations. An unknown target is not a number."""

    def __init__(self, outputs: Sequence[Output]) -> None:
        self.outputs = tuple(outputs)
        self._spreads, self._means = np.array([(o.unit, o.offset) for o in outputs], np.float32).T

    def moves(self, values: Floats, targets: np.ndarray, weights: Floats) -> tuple[Floats, Floats]:
        slopes = np.nan_to_num((targets - self._means) / self._spreads - values).clip(-1, 1)
        return slopes * weights[:, None], np.abs(slopes).max(axis=1)

    def contests(self, values: Floats, targets: np.ndarray) -> list[Contest]:
        wanted = ((targets - self._means) / self._spreads).T
        return [
            (np.nan_to_num(own).copy(), np.isfinite(own).astype(np.float32), so_far)
            for own, so_far in zip(wanted, values.T, strict=True)
        ]
