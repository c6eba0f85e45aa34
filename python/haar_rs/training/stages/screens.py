"""Training one view of the screen: boost, set thresholds, mine new negatives, and repeat."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ... import _core
from ...errors import DatasetError
from ...model import NEVER, Cascade, Screen, View
from ...model.channels import Bank, extent
from ...model.poses import Symmetry
from ..config.plan import UNITS_PER_LOGIT, ScreenConfig
from ..data.augmentation import augment
from ..data.boxes import turned_size
from ..data.patches import Bytes, PatchShape
from ..data.positives import Positives
from ..data.training_set import TrainingSet
from ..progress import OUT_OF_NEGATIVES, Progress
from .boosting import REJECTED, Samples, TableBooster, balancing_shift, empty_cascade
from .windows import Windows

_FIRST_TABLES = 32
"""Nearly every window pays for these, so they are worth a longer search."""


def _layer_ends(start: int, end: int) -> list[int]:
    """Short layers first, where most vectors of windows stop, and longer ones later."""
    ends = [start]
    while ends[-1] < end:
        ends.append(min(end, ends[-1] + max(8, 2 ** ends[-1].bit_length() // 8)))
    return ends[1:]


def _are_on_box(taps: Bytes, bank: Bank, cells: tuple[int, int], view: View) -> NDArray[np.bool_]:
    """A turned oblong leaves the window's corners far outside what is kept around an object."""
    extents = np.array([extent(formula) for formula in bank.formulas])[taps[:, 0]]
    x, y = (2.0 * taps[:, 1:3] + (extents[:, :2] + extents[:, 2:] + 1) / 2 - cells).T
    sin, cos = math.sin(math.radians(view.pose.roll)), math.cos(math.radians(view.pose.roll))
    along, across = np.abs(x * cos + y * sin), np.abs(y * cos - x * sin)
    return np.asarray((along <= view.box[0] / 2 + 2) & (across <= view.box[1] / 2 + 2))


class ScreenTrainer:
    """Trains `view`, whose cascade is ignored, for the window and spacing of `screen`."""

    def __init__(
        self,
        screen: Screen,
        view: View,
        config: ScreenConfig,
        data: TrainingSet,
        symmetries: Sequence[Symmetry],
        random: np.random.Generator,
    ) -> None:
        self.view, self.data, self.random = view, data, random
        self.config = config.at(view.pose)
        bank, cells = Bank(config.planes), screen.window.cells
        # The window is shared with larger boxes, but a view's features stay near its own.
        spans = zip(cells, turned_size(view.box, view.pose.roll), strict=True)
        across, down = (max(0, int((whole - side / 2) / 2) - config.reach) for whole, side in spans)
        inset, self.corner = (across, down), (0, 0)
        if not any(each.quarter_turns for each in symmetries):
            # Then it can learn in a window of just that size, which is faster.
            cells, inset, self.corner = (cells[0] - 2 * across, cells[1] - 2 * down), (0, 0), inset
        window, taps = bank.window(cells), bank.taps(cells, inset)
        if view.pose.roll % 90 and view.box[0] != view.box[1]:
            taps = taps[_are_on_box(taps, bank, cells, view)]
        self.booster = TableBooster(window, taps, data.threads)
        self.shape = PatchShape.of(window, view.box)
        own = replace(screen, window=window)
        self.windows = Windows(own, view, data, self.shape, bank.derive, symmetries, random)

    def train(self, progress: Progress) -> View:
        config, data = self.config, self.data
        cascade = empty_cascade(config.fitting)
        negatives = self._mine(cascade, config.samples, progress)
        if not len(negatives):
            raise DatasetError(
                "the photos have no room for negatives beside their objects; add backgrounds"
            )
        covers = negatives[:2000].copy()
        held_out = self._positives(data.held_positives, config.samples // 3, covers)
        for number, length in enumerate(config.lengths, 1):
            grown = self._grown(cascade, length, negatives, covers)
            cascade = self._with_layers(cascade, grown, held_out, negatives)
            if not progress.goes_on(number / len(config.lengths)) or number == len(config.lengths):
                break
            old = negatives[self.booster.score(cascade, negatives) != REJECTED][-config.samples :]
            negatives = np.concatenate(
                [old, self._mine(cascade, config.samples - len(old) // 2, progress)]
            )
            del old
            if len(negatives) < config.samples // 200:
                progress.remark = OUT_OF_NEGATIVES
                break
        offset, features = self._offset(cascade, held_out, progress), cascade.features.copy()
        features[..., [1, 2, 4, 5]] += np.array(self.corner * 2, np.uint8)
        return replace(self.view, cascade=replace(cascade, features=features), offset=offset)

    def _grown(self, cascade: Cascade, length: int, negatives: Bytes, covers: Bytes) -> Cascade:
        config = self.config
        positives = self._positives(self.data.positives, config.samples, covers)
        samples = self._passing(cascade, positives, negatives)
        del positives
        while len(cascade) < length:
            effort = config.candidates * (4 if len(cascade) < _FIRST_TABLES else 1)
            fitting = replace(config.fitting, candidates=effort)
            count = min(8 if len(cascade) < _FIRST_TABLES else 16, length - len(cascade))
            cascade = self.booster.grow(cascade, samples, fitting, count, self.random)
        return cascade

    def _mine(self, cascade: Cascade, wanted: int, progress: Progress) -> Bytes:
        rate = 4 / max(1, len(cascade)) ** 1.5
        config, part = self.config, progress.part(0.25)
        patches, _ = self.windows.negatives(
            self.data.negatives, cascade, wanted, config.mining_pixels, rate, part
        )
        if self.shape.channels:
            # Otherwise a tint, or having no colour at all, would be a sign of an object.
            colours = config.augmentation.of_colour_only()
            augment(
                patches, self.shape, colours, patches[:0].copy(), self.random, self.data.threads
            )
        return patches

    def _positives(self, source: Positives, count: int, covers: Bytes) -> Bytes:
        config = self.config
        patches = self.windows.positives(
            source, count, config.upright_share, config.warp, config.clear_size
        )
        augment(patches, self.shape, config.augmentation, covers, self.random, self.data.threads)
        return patches

    def _passing(self, cascade: Cascade, positives: Bytes, negatives: Bytes) -> Samples:
        """The patches are large, so only those that pass are copied, and only once."""
        scores = [self.booster.score(cascade, each) for each in (positives, negatives)]
        kept = [np.flatnonzero(each != REJECTED) for each in scores]
        patches = self.shape.empty(sum(map(len, kept)))
        for source, rows, out in zip(
            (positives, negatives), kept, np.split(patches, [len(kept[0])]), strict=True
        ):
            source.take(rows, axis=0, out=out, mode="clip")
        targets = np.repeat(np.array([1, -1], np.float32), list(map(len, kept)))
        passing = np.concatenate(scores)
        return Samples(patches, targets, np.ones_like(targets), passing[passing != REJECTED])

    def _running_scores(self, cascade: Cascade, patches: Bytes) -> NDArray[np.int16]:
        indices = _core.table_indices(self.booster.window, cascade, patches, self.data.threads)
        return np.take_along_axis(cascade.tables, indices, axis=1).cumsum(axis=0, dtype=np.int16)

    def _with_layers(
        self, before: Cascade, grown: Cascade, held_out: Bytes, negatives: Bytes
    ) -> Cascade:
        """The grown cascade with the earlier layers, and new ones over its new tables."""
        config, ends = self.config, _layer_ends(len(before), len(grown))
        scores = self._running_scores(grown, held_out)
        negative_scores = self._running_scores(
            grown, negatives[:: 1 + len(negatives) // 4096].copy()
        )
        alive, thresholds = self.booster.score(before, held_out) != REJECTED, []
        for number, end in enumerate(ends, 1):
            # Each doubling of the length may lose the same share of the positives.
            loss = config.loss * math.log(end / 3) / math.log(config.lengths[-1] / 3)
            spare = max(0, int(loss * len(alive)) - int(np.count_nonzero(~alive)))
            strictest = np.quantile(
                negative_scores[end - 1], 1 - config.least_passed ** (number / len(ends))
            )
            limit = np.partition(scores[end - 1, alive], spare)[spare]
            thresholds.append(max(NEVER, min(int(limit), int(strictest))))
            alive &= scores[end - 1] >= thresholds[-1]
        return replace(
            grown,
            layer_ends=np.array([*before.layer_ends, *ends], np.int32),
            thresholds=np.array([*before.thresholds, *thresholds], np.int16),
        )

    def _offset(self, cascade: Cascade, held_out: Bytes, progress: Progress) -> float:
        """Logits that make a score the log odds of an object, on the held-out photos."""
        config = self.config
        negatives, mined = self.windows.negatives(
            self.data.held_negatives,
            cascade,
            config.samples // 10,
            config.mining_pixels / 4,
            rate=0,
            progress=progress.part(1),
        )
        samples = self._passing(cascade, held_out, negatives)
        counts = np.bincount(samples.targets > 0, minlength=2)
        shift = -int(cascade.thresholds[-1])
        if counts.min() >= 20:
            # Each class weighs 1 in all, so the shifted score is the survivors' likelihood ratio.
            importance = (1 / counts[(samples.targets > 0).astype(int)]).astype(np.float32)
            shift = balancing_shift(samples.targets, importance, samples.scores, UNITS_PER_LOGIT)
        share = self.windows.share_of(self.data.positives)
        false_alarms_per_megapixel = (mined.found + 20) / mined.pixels * 1e6
        return shift / UNITS_PER_LOGIT + math.log(
            1000 * max(share, 0.1) / false_alarms_per_megapixel
        )
