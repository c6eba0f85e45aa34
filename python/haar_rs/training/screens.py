"""Training one view of the screen: boost, set thresholds, mine new negatives, and repeat."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..model import Cascade, Defaults, Label, Model, Pose, Screen, View
from ..poses import symmetries
from .boosting import REJECTED, Bytes, Fitting, Grower, Samples, balancing_shift
from .distortions import Distortions
from .material import Material
from .negatives import Mined, Negatives, Scan
from .objects import ROLL, WIDTH, YAW, Errors, X, Y
from .planes import Bank, Box
from .positives import Positives

UNITS_PER_LOGIT = 16
_YAW_OVERLAP = 6.0
"""Neighbouring views share this many degrees, since the labels are no more exact."""


@dataclass(frozen=True)
class ScreenRecipe:
    planes: tuple[Box, ...]
    lengths: tuple[int, ...]
    """The cascade's length at each new mining of negatives."""
    samples: int
    """Positives, and as many negatives."""
    mining_pixels: float
    """The most to scan for one round's negatives."""
    loss: float
    """The share of positive windows that the thresholds reject in all."""
    distortions: Distortions
    fitting: Fitting = Fitting(
        1,
        4,
        UNITS_PER_LOGIT,
        0.6,
        smoothing=0.25,
        largest_entry=31,
        lean=True,
        candidates=1200,
        search_samples=8192,
    )


def layer_ends(length: int) -> NDArray[np.int32]:
    """Short layers first, where most vectors of windows stop, and longer ones later."""
    ends = [8]
    while ends[-1] < length:
        ends.append(ends[-1] + max(4, 2 ** int(math.log2(ends[-1])) // 4))
    return np.minimum(ends, length).astype(np.int32)


def with_thresholds(cascade: Cascade, indices: Bytes, loss_by: Callable[[int], float]) -> Cascade:
    """Layers that, after t tables, have rejected `loss_by(t)` of the positives with `indices`."""
    ends = layer_ends(len(cascade))
    entries = np.take_along_axis(cascade.tables, indices, axis=1)
    scores = entries.cumsum(axis=0, dtype=np.int16)[ends - 1]
    alive, thresholds = np.ones(scores.shape[1], bool), []
    for end, row in zip(ends.tolist(), scores, strict=True):
        spare = max(0, int(loss_by(end) * len(alive)) - int(np.count_nonzero(~alive)))
        thresholds.append(np.partition(row[alive], spare)[spare])
        alive &= row >= thresholds[-1]
    return replace(cascade, layer_ends=ends, thresholds=np.array(thresholds, np.int16))


class ViewTrainer:
    """Trains `view`, whose cascade is still empty, for the window and spacing of `screen`."""

    def __init__(
        self,
        screen: Screen,
        view: View,
        recipe: ScreenRecipe,
        material: Material,
        random: np.random.Generator,
        tick: Callable[[], None],
    ) -> None:
        self.screen, self.view, self.recipe, self.material = screen, view, recipe, material
        self.random, self.tick = random, tick
        self.bank = Bank(recipe.planes)
        self.grower = Grower(
            screen.window, self.bank.taps(screen.window.cells, self._inset()), material.threads
        )
        spread = view.pose.yaw_spread + _YAW_OVERLAP
        self.yaws = view.pose.yaw - spread, view.pose.yaw + spread

    def _inset(self) -> tuple[int, int]:
        """Cells of the window that are further than one from the view's turned box."""
        sin, cos = (abs(turn(math.radians(self.view.pose.roll))) for turn in (math.sin, math.cos))
        (width, height), (columns, rows) = self.view.box, self.screen.window.cells
        spare = columns - (width * cos + height * sin) / 2, rows - (width * sin + height * cos) / 2
        return max(0, int(spare[0] / 2) - 2), max(0, int(spare[1] / 2) - 2)

    def train(self) -> View:
        recipe, material, cascade = self.recipe, self.material, self.view.cascade
        negatives = self._negatives(material.negatives, cascade, recipe.samples, rate=1.0)
        patches, covers = self._cut(material.negatives, negatives), None
        covers = patches[:2000].copy()
        held_out = self._positives(material.held_positives, recipe.samples // 3, covers)
        for length in recipe.lengths:
            positives = self._positives(material.positives, recipe.samples, covers)
            samples = self._passing(cascade, positives, patches)
            while len(cascade) < length:
                count = min(16, length - len(cascade))
                fitting = recipe.fitting
                if len(cascade) < 32:
                    # Every window pays for the first features, so they are worth a longer search.
                    fitting = replace(fitting, candidates=4 * fitting.candidates)
                cascade = self.grower.grow(cascade, samples, fitting, count, self.random)
                self.tick()
            indices = _core.table_indices(self.screen.window, cascade, held_out, material.threads)
            cascade = with_thresholds(cascade, indices, self._loss_by)
            if length == recipe.lengths[-1]:
                break
            old = patches[self.grower.score(cascade, patches) != REJECTED]
            rate = 4.0 / length**1.5
            negatives = self._negatives(
                material.negatives, cascade, recipe.samples - len(old) // 2, rate
            )
            patches = np.concatenate([old, self._cut(material.negatives, negatives)])
            if len(patches) < recipe.samples // 200:
                break
        return replace(self.view, cascade=cascade, offset=self._offset(cascade, held_out))

    def _loss_by(self, tables: int) -> float:
        return self.recipe.loss * math.log(tables / 3) / math.log(self.recipe.lengths[-1] / 3)

    def _positives(self, source: Positives, count: int, covers: Bytes) -> Bytes:
        """Objects as the nearest window of the nearest level and view sees them."""
        pose, box = self.view.pose, self.view.box
        x, y, size, roll = self.random.uniform(-1, 1, (4, count)).astype(np.float32)
        size *= math.log(self.screen.scale_step) / 2
        errors = Errors(x / box[0], y / box[1], size, pose.roll + roll * pose.roll_spread)
        chosen = source.choose(count, self.yaws, self.random)
        patches = source.patches(*chosen, errors, box, self.screen.window.patch_size)
        self.recipe.distortions.apply(patches, box, covers, self.random, self.material.threads)
        self.tick()
        return patches

    def _passing(self, cascade: Cascade, positives: Bytes, negatives: Bytes) -> Samples:
        patches = np.concatenate([positives, negatives])
        targets = np.repeat(np.float32([1, -1]), [len(positives), len(negatives)])
        samples = Samples(
            patches, targets, np.ones_like(targets), self.grower.score(cascade, patches)
        )
        return samples[samples.scores != REJECTED]

    def _negatives(self, source: Negatives, cascade: Cascade, wanted: int, rate: float) -> Mined:
        """Windows that the cascade passes, of which there are about `rate`, in any orientation."""
        cells = self.screen.window.cells
        # The poses only record how each copy was mirrored and turned.
        views = [
            replace(
                self.view,
                pose=symmetry.of(Pose(yaw=1)),
                cascade=self.bank.derive(cascade, cells, symmetry),
            )
            for symmetry in symmetries(
                turn=cells[0] == cells[1] and self.view.box[0] == self.view.box[1]
            )
        ]
        engine = _core.Engine(
            Model((Label(""),), replace(self.screen, views=tuple(views)), Defaults(0))
        )
        least = self.material.least_size

        def scan_for(scene: int) -> Scan:
            if rate > 0.02:
                # A weak cascade passes so much that one level of one view is plenty.
                room = max(1.0, float(source.sizes[scene].min()) / least)
                size = least * room ** self.random.triangular(0, 0, 1) * max(1.0, rate * 2)
                return (size, size), [int(self.random.integers(2))]
            others = self.random.permutation(range(2, len(views)))[:2].tolist()
            return (least * self.random.uniform(0.9, 1.2), math.inf), [0, 1, *others]

        return source.mine(
            engine,
            scan_for,
            screen_only=True,
            wanted=wanted,
            most_each=max(1, wanted // min(len(source), 1000)),
            most_pixels=self.recipe.mining_pixels,
            random=self.random,
            tick=self.tick,
        )

    def _cut(self, source: Negatives, mined: Mined) -> Bytes:
        x, y, width, roll, side = mined.candidates[:, [X, Y, WIDTH, ROLL, YAW]].T
        step = width / self.view.box[0]
        rows = np.stack([x, y, side * step, step, roll], axis=1)
        return source.patches(mined.scenes, rows, self.screen.window.patch_size)

    def _offset(self, cascade: Cascade, held_out: Bytes) -> float:
        """Logits that make a score the log odds of an object, on photos that the view has not seen."""
        source = self.material.held_negatives
        mined = self._negatives(source, cascade, self.recipe.samples // 10, rate=0.0)
        samples = self._passing(cascade, held_out, self._cut(source, mined))
        shift = -int(cascade.thresholds[-1])
        if np.count_nonzero(samples.targets < 0) >= 20:
            # Each class weighs 1 in all, so the shifted score is a likelihood ratio among survivors.
            counts = np.where(
                samples.targets > 0, np.sum(samples.targets > 0), np.sum(samples.targets < 0)
            )
            shift = balancing_shift(samples.targets, 1 / counts, samples.scores, UNITS_PER_LOGIT)
        pose = self.view.pose
        share = self.material.positives.share_within(
            (pose.yaw - pose.yaw_spread, pose.yaw + pose.yaw_spread)
        )
        false_alarms_per_megapixel = (mined.found + 20) / mined.pixels * 1e6
        return shift / UNITS_PER_LOGIT + math.log(
            1000 * max(share, 0.1) / false_alarms_per_megapixel
        )
