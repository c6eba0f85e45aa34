"""Training the tables of several outputs: a judge's experts, corrections, landmarks or labels.

Boosting chooses the features, and gradient descent then fits all their tables together.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ... import _core
from ...model import Output, Regressor
from ..config.plan import Descent
from ..data.boxes import Floats
from ..data.patches import Bytes
from ..progress import Progress
from .boosting import TableBooster, balanced, empty_cascade
from .losses import Loss

_TOGETHER, _ENTRIES = 8, 64
"""The core's outputs in one call, and its entries in a table."""
_GROWING_SHARE, _MOST_SEARCHES = 0.25, 10
"""Features are added in the first rounds only, since late ones would hardly be fitted."""
_WARM_UP_STEPS, _SAMPLES_FOR_GAINS = 40, 1024
_LARGEST_SUM = 8000
"""Of a finished output's entries, on the samples. The scan adds them in 16 bits."""


class Lesson(NamedTuple):
    """Patches in random order, with what is true of each and how much each counts."""

    patches: Bytes
    targets: np.ndarray
    importance: Floats
    note: Callable[[Floats], object] = len
    """Is told how wrong the outputs were about each, from 0 to 1."""


def _grouped(values: Floats) -> Floats:
    """(groups, rows, outputs together), from (rows, outputs)."""
    groups = math.ceil(values.shape[1] / _TOGETHER)
    padded = np.zeros((len(values), groups * _TOGETHER), np.float32)
    padded[:, : values.shape[1]] = values
    return np.ascontiguousarray(padded.reshape(len(values), groups, _TOGETHER).swapaxes(0, 1))


class Descender:
    def __init__(
        self,
        config: Descent,
        loss: Loss,
        booster: TableBooster,
        random: np.random.Generator,
        start: Regressor | None = None,
    ) -> None:
        """With `start`, whose tables were trained on most of the same data, the run is short."""
        self.config, self.loss, self.booster, self.random = config, loss, booster, random
        self.features, outputs = empty_cascade(config.search).features, len(loss.outputs)
        self.offsets, entries = np.zeros(outputs, np.float32), np.empty((0, outputs), np.float32)
        self._reach, self._steps = 0.0, 0
        if start is not None:
            self.features, rounds = start.features, math.ceil(config.rounds / 3)
            self.config = replace(
                config, length=len(self.features), rounds=rounds, rate=config.rate / 2
            )
            own, usual = (
                np.array([(each.unit, each.offset) for each in part.outputs], np.float32).T
                for part in (start, loss)
            )
            self.offsets = (own[1] - usual[1]) / usual[0]
            entries = (
                start.tables.reshape(outputs, len(self.features) * _ENTRIES).T * own[0] / usual[0]
            )
        grouped = _grouped(entries)
        self.tables = grouped.reshape(len(grouped), len(self.features), _ENTRIES, _TOGETHER)

    def values(self, patches: Bytes) -> Floats:
        return self._values(self._indices(patches), 0, len(patches))

    def train(
        self, make: Callable[[], Lesson], progress: Progress, first: Lesson | None = None
    ) -> None:
        """`make` gives each round's samples, unless they are at hand for the first."""
        config, missing = self.config, self.config.length - len(self.features)
        growing = math.ceil(config.rounds * _GROWING_SHARE)
        searches = np.unique(np.linspace(0, growing - 1, _MOST_SEARCHES).round()).tolist()
        counts = np.diff(np.ceil(np.linspace(0, missing, len(searches) + 1)).astype(int))
        new_tables = dict(zip(searches, counts.tolist(), strict=True))
        for number in range(config.rounds if config.length else 0):
            lesson, first = first or make(), None
            if count := new_tables.get(number):
                self._grow(lesson, count)
            self._fit(lesson, number)
            if not progress.goes_on((number + 1) / config.rounds):
                break

    def finished(self) -> Regressor:
        entries = np.concatenate(list(self.tables.transpose(0, 3, 1, 2)))[: len(self.offsets)]
        largest = float(np.abs(entries).max(initial=0))
        unit = max(self.config.unit, largest / 127, self._reach / _LARGEST_SUM)
        outputs = (
            Output(usual.quantity, unit * usual.unit, usual.offset + offset * usual.unit)
            for usual, offset in zip(self.loss.outputs, self.offsets.tolist(), strict=True)
        )
        tables = np.ascontiguousarray(np.rint(entries / unit), np.int8)
        return Regressor(self.features, self.config.search.bits, tables, tuple(outputs))

    def _indices(self, patches: Bytes) -> Bytes:
        return self.booster.indices(self.features, self.config.search, patches)

    def _values(self, indices: Bytes, first: int, count: int) -> Floats:
        threads = self.booster.threads
        sums = [_core.sum_tables(each, indices, first, count, threads) for each in self.tables]
        return np.hstack(sums)[:, : len(self.offsets)] + self.offsets

    def _grow(self, lesson: Lesson, count: int) -> None:
        search, booster = self.config.search, self.booster
        contests = self.loss.contests(self.values(lesson.patches), lesson.targets)
        states = [
            balanced(
                (targets, lesson.importance * own, (values * search.scale).astype("i4")), search
            )
            for targets, own, values in contests
        ]
        found = booster.search_for_all(lesson.patches, states, search, count, self.random)
        noise = self.random.standard_normal((len(self.tables), count, _ENTRIES, _TOGETHER), "f4")
        noise *= self.loss.seed_noise / math.sqrt(count) * (not len(self.features))
        self.features = np.concatenate([self.features, found])
        self.tables = np.concatenate([self.tables, noise], axis=1)

    def _gains(self, indices: Bytes) -> Floats:
        """Rare bins take larger steps, and each step is shared among all the tables to come."""
        config, some, length = self.config, indices[:, :_SAMPLES_FOR_GAINS], len(indices)
        bins = some + _ENTRIES * np.arange(length)[:, None]
        counts = np.bincount(bins.ravel(), minlength=length * _ENTRIES).reshape(length, _ENTRIES)
        gains = (counts * _ENTRIES / some.shape[1] + 0.3) ** -0.25
        return np.asarray(gains / math.sqrt(config.length * (1 + 2 * config.smoothing)), np.float32)

    def _fit(self, lesson: Lesson, number: int) -> None:
        config, indices, total = self.config, self._indices(lesson.patches), len(lesson.patches)
        gains, errors = self._gains(indices), np.empty(total, np.float32)
        for step, first in enumerate(starts := [*range(0, total, config.batch)] * config.passes):
            part = slice(first, min(total, first + config.batch))
            values = self._values(indices, first, part.stop - first)
            self._reach = max(self._reach, float(np.abs(values - self.offsets).max()))
            moves, errors[part] = self.loss.moves(
                values, lesson.targets[part], lesson.importance[part]
            )
            self._steps += 1
            # The steps shrink to nothing, so that the tables settle.
            left = 1 - (number + step / len(starts)) / config.rounds
            pace = min(left, self._steps / _WARM_UP_STEPS)
            # All the tables would follow the mean move at once, and overshoot.
            self.offsets = self.offsets + self.loss.offset_moves(moves) * np.float32(left)
            moves = (moves - moves.mean(axis=0)) * np.float32(config.rate * pace)
            for tables, own in zip(self.tables, _grouped(moves), strict=True):
                threads = self.booster.threads
                _core.descend(tables, indices, first, own, gains, config.smoothing, threads)
        lesson.note(errors)
