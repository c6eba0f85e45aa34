"""Boosting look-up tables: features are sought on a draw of the samples, and fitted on all."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ... import _core
from ...model import NEVER, Cascade, Window
from ..config.plan import Fitting
from ..data.boxes import Floats
from ..data.patches import Bytes

Scores = NDArray[np.int32]
State = tuple[Floats, Floats, Scores]
"""The samples' targets, importance and scores so far."""
REJECTED = np.iinfo(np.int32).min
"""The score of a patch that a layer rejects."""


def empty_cascade(fitting: Fitting) -> Cascade:
    features = np.empty((0, fitting.features, 8), np.uint8)
    tables = np.empty((0, 1 << fitting.features * fitting.bits), np.int8)
    return Cascade(features, fitting.bits, tables, np.empty(0, np.int32), np.empty(0, np.int16))


@dataclass
class Samples:
    """Patches with their targets (the sign is the class), importance and scores so far."""

    patches: Bytes
    targets: Floats
    importance: Floats
    scores: Scores

    def __len__(self) -> int:
        return len(self.scores)

    @property
    def state(self) -> State:
        return self.targets, self.importance, self.scores


def one_layer(cascade: Cascade) -> Cascade:
    ends = np.array([len(cascade)][: len(cascade)], np.int32)
    return replace(cascade, layer_ends=ends, thresholds=np.full(len(ends), NEVER, np.int16))


def loss_weights(targets: Floats, logits: NDArray[np.floating]) -> Floats:
    """How much each sample still has to teach: 1 / (1 + exp(margin))."""
    return np.asarray(1 / (1 + np.exp(np.clip(np.sign(targets) * logits, -30, 30))), np.float32)


def balancing_shift(targets: Floats, importance: Floats, scores: Scores, scale: float) -> int:
    """What to add to the scores so that the two classes weigh the same."""
    values, places = np.unique(scores >> 2, return_inverse=True)
    positive, negative = (
        np.bincount(places, importance * chosen, len(values))
        for chosen in (targets > 0, targets < 0)
    )
    low, high = -4 * int(values[-1]) - 20 * int(scale), -4 * int(values[0]) + 20 * int(scale)
    while high - low > 1:
        middle = (low + high) // 2
        wrong = 1 / (1 + np.exp(np.clip((4.0 * values + middle) / scale, -30, 30)))
        too_low = (positive * wrong).sum() > (negative * (1 - wrong)).sum()
        low, high = (middle, high) if too_low else (low, middle)
    return low


def draw(
    weights: Floats, count: int, random: np.random.Generator
) -> tuple[NDArray[np.intp], Floats]:
    """`count` different samples, the heavy ones likelier, and how many each stands for."""
    if count >= len(weights):
        return random.permutation(len(weights)), np.ones(len(weights), np.float32)
    # Priority sampling (Duffield, Lund and Thorup): its weighted sums are unbiased.
    weights = np.maximum(weights, np.float32(1e-20))
    priorities = weights / (1 - random.random(len(weights), np.float32))
    order = np.argpartition(-priorities, count)
    chosen = random.permutation(np.sort(order[:count]))
    return chosen, np.maximum(1, priorities[order[count]] / weights[chosen]).astype(np.float32)


def balanced(state: State, fitting: Fitting) -> State:
    """The state, with a classifier's scores shifted so that its classes weigh the same."""
    if fitting.residual_limit is not None:
        return state
    return state[0], state[1], state[2] + balancing_shift(*state, fitting.scale)


def hardness(state: State, fitting: Fitting) -> Floats:
    """How much each sample is worth drawing."""
    targets, importance, scores = state
    if fitting.residual_limit is not None:
        return importance
    return importance * loss_weights(targets, scores / np.float32(fitting.scale))


def _loss(state: State, fitting: Fitting) -> float:
    targets, importance, scores = state
    if (limit := fitting.residual_limit) is None:
        return float(hardness(state, fitting).mean())
    return float((importance * np.abs(targets - scores / fitting.scale).clip(0, limit)).mean())


def part_of(state: State, chosen: NDArray[np.intp], stands_for: Floats) -> State:
    return state[0][chosen], state[1][chosen] * stands_for, state[2][chosen]


class TableBooster:
    """Adds weak classifiers to cascades of one window."""

    def __init__(self, window: Window, taps: Bytes, threads: int) -> None:
        self.window, self.taps, self.threads = window, taps, threads
        self._pool = _core.Pool()

    def load(
        self, patches: Bytes, weights: Floats, fitting: Fitting, random: np.random.Generator
    ) -> tuple[NDArray[np.intp], Floats]:
        """Draw the samples for `search`. Returns them, and how many each stands for."""
        chosen, stands_for = draw(weights, fitting.search_samples, random)
        # The pool takes whole batches, so the last is filled up with samples of no importance.
        spare = -len(chosen) % 64
        chosen, stands_for = np.pad(chosen, (0, spare)), np.pad(stands_for, (0, spare))
        self._pool.fill(self.window, self.taps, patches[chosen], self.threads)
        return chosen, stands_for

    def search_for_all(
        self,
        patches: Bytes,
        states: Sequence[State],
        fitting: Fitting,
        count: int,
        random: np.random.Generator,
    ) -> Bytes:
        """Features for several outputs. Those with the most left to learn choose the most."""
        weights = np.sum([hardness(state, fitting) for state in states], axis=0)
        drawn = self.load(patches, weights, fitting, random)
        totals = np.cumsum([_loss(state, fitting) + 1e-9 for state in states])
        ends = np.floor(totals / totals[-1] * count + random.uniform(0.01, 0.99)).astype(int)
        found = [
            self.search(part_of(state, *drawn), fitting, share, random)
            for state, share in zip(states, np.diff(ends, prepend=0).tolist(), strict=True)
            if share
        ]
        return np.concatenate(found)[random.permutation(count)]

    def search(
        self, state: State, fitting: Fitting, count: int, random: np.random.Generator
    ) -> Bytes:
        """The features of `count` tables, for the loaded samples."""
        return self._pool.search(fitting, state, count, int(random.integers(1 << 62)), self.threads)

    def indices(self, features: Bytes, fitting: Fitting, patches: Bytes) -> Bytes:
        """For each table, each patch's index into it."""
        empty = empty_cascade(fitting)
        blank = np.zeros((len(features), empty.tables.shape[1]), np.int8)
        unfitted = one_layer(replace(empty, features=features, tables=blank))
        return _core.table_indices(self.window, unfitted, patches, self.threads)

    def score(self, cascade: Cascade, patches: Bytes) -> Scores:
        return _core.score_patches(self.window, cascade, patches, self.threads)

    def grow(
        self,
        cascade: Cascade,
        samples: Samples,
        fitting: Fitting,
        count: int,
        random: np.random.Generator,
    ) -> Cascade:
        """The cascade with `count` more tables, as one layer. Updates the samples' scores."""
        state = balanced(samples.state, fitting)
        drawn = self.load(samples.patches, hardness(state, fitting), fitting, random)
        features = self.search(part_of(state, *drawn), fitting, count, random)
        indices = self.indices(features, fitting, samples.patches)
        tables, scores = _core.fit_tables(fitting, state, indices)
        samples.scores += scores - state[2]
        return one_layer(
            replace(
                cascade,
                features=np.concatenate([cascade.features, features]),
                tables=np.concatenate([cascade.tables, tables]),
            )
        )
