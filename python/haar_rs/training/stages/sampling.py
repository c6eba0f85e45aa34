"""The patches that the stages after the screen learn from."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...model.channels import Bank
from ..config.augmentation import Jitter
from ..config.plan import PatchConfig
from ..data.augmentation import augment, jittered, with_plain_covers
from ..data.boxes import (
    LABEL,
    ROLL,
    VIEW,
    WEIGHT,
    YAW,
    Floats,
    quarter_turned,
    regression_targets,
    reshaped,
)
from ..data.negatives import Candidates, Mined
from ..data.patches import Bytes, Cuts, PatchShape
from ..data.positives import Examples, Positives, draw_evenly
from ..data.training_set import TrainingSet
from .boosting import TableBooster

_COVERS = 2000
_JITTER_OF_CANDIDATES = 0.4
"""Real candidates have errors of their own, so they get only this share of the jitter."""


class Origins(NamedTuple):
    """What positives are cut around: true boxes, and then the candidates that match some."""

    examples: Examples
    boxes: Floats
    weights: NDArray[np.floating]
    true_boxes: int


class Hardness:
    """Draws from some samples by their weights, and more often those that were last hard."""

    def __init__(self, weights: NDArray[np.floating]) -> None:
        self._weights, self._errors = weights, np.full(len(weights), 0.15, np.float32)

    def draw(self, count: int, random: np.random.Generator) -> tuple[NDArray[np.intp], Floats]:
        """The samples, and the importance that undoes the preference."""
        # Easy ones keep some chance, or one that turns hard would never be seen again.
        roots = np.sqrt(self._errors)
        preferences = 0.3 + 0.7 * roots / (np.average(roots, weights=self._weights) + 1e-9)
        chosen = draw_evenly(self._weights * preferences, count, random)
        return chosen, (1 / preferences[chosen]).astype(np.float32)

    def note(self, chosen: NDArray[np.intp], errors: Floats) -> None:
        # One patch of a sample says only so much of the next.
        self._errors[chosen] = 0.35 * self._errors[chosen] + 0.65 * errors


class Labelled(NamedTuple):
    """Patches of objects, with what is true of each."""

    patches: Bytes
    objects: Floats
    targets: dict[str, Floats]


class Sampler:
    def __init__(
        self,
        config: PatchConfig,
        data: TrainingSet,
        mined: Mined | None,
        random: np.random.Generator,
    ) -> None:
        self.config, self.data, self.random = config, data, random
        window = config.window
        self.shape = PatchShape.of(window, config.box)
        self.booster = TableBooster(window, Bank(config.planes).taps(config.cells), data.threads)
        self.covers = self.shape.empty(0)
        if mined is not None and len(mined.negatives):
            chosen = random.integers(len(mined.negatives), size=_COVERS)
            cuts = self.negative_cuts(mined.negatives, chosen, Jitter(0, 0, 0))
            self.covers = with_plain_covers(data.patches(cuts, self.shape), self.shape, random)

    def origins(self, source: Positives, real: Candidates | None, real_share: float) -> Origins:
        """True boxes, and for `real_share` of the weight, the earlier stages' candidates."""
        true, weights = source.variants, source.weights / source.weights.sum()
        if not real:
            return Origins(true, true.objects[:, : VIEW + 1], weights, len(weights))
        # A few candidates would be learnt by heart.
        share, own = real_share * min(1, len(real) / len(source)), real.objects[:, WEIGHT]
        matched = real.scenes, real.objects, np.ones(len(real), np.float32)
        return Origins(
            Examples(*(np.concatenate([own, matched[at]]) for at, own in enumerate(true))),
            np.concatenate([true.objects[:, : VIEW + 1], real.rows]),
            np.concatenate([weights * (1 - share), own * (share / own.sum())]),
            len(weights),
        )

    def positive_cuts(
        self, origins: Origins, chosen: NDArray[np.intp], jitter: Jitter
    ) -> tuple[Cuts, Floats]:
        """Where to cut, and the objects there."""
        (images, objects, sides), boxes = origins.examples.some(chosen), origins.boxes[chosen]
        is_real, symmetries = chosen >= origins.true_boxes, self.data.symmetries
        turns = symmetries.turns(objects[:, LABEL], self.random) * is_real
        sides = np.where(is_real, symmetries.sides(objects[:, LABEL], self.random), sides)
        boxes = quarter_turned(boxes, turns)
        boxes[is_real] = self._jittered(boxes[is_real], jitter.times(_JITTER_OF_CANDIDATES))
        boxes[~is_real] = self._jittered(boxes[~is_real], jitter)
        return self._cuts(images, boxes, sides, jitter), quarter_turned(objects, turns)

    def positives(self, origins: Origins, count: int, jitter: Jitter) -> Labelled:
        chosen = draw_evenly(origins.weights, count, self.random)
        return self._labelled(*self.positive_cuts(origins, chosen, jitter))

    def around(self, examples: Examples, starts: Floats, jitter: Jitter) -> Labelled:
        """Patches near the boxes `starts`, which need not be the objects' own."""
        cuts = self._cuts(examples.images, self._jittered(starts, jitter), examples.sides, jitter)
        return self._labelled(cuts, examples.objects)

    def _labelled(self, cuts: Cuts, objects: Floats) -> Labelled:
        targets = regression_targets(cuts.boxes, cuts.sides, objects)
        return Labelled(self.augmented(cuts), objects, targets)

    def negative_cuts(self, source: Candidates, chosen: NDArray[np.intp], jitter: Jitter) -> Cuts:
        # Negatives get the symmetries of some label, so that none becomes a sign of an object.
        labels = self.random.choice(self.data.positives.objects[:, LABEL], len(chosen))
        turns = self.data.symmetries.turns(labels, self.random)
        # Much jitter would turn a near miss into a hit.
        slight = Jitter(jitter.shift / 4, jitter.size / 4, jitter.roll / 2, 0, jitter.stretch / 4)
        boxes = self._jittered(quarter_turned(source.rows[chosen], turns), slight)
        sides = self.data.symmetries.sides(labels, self.random)
        return self._cuts(source.scenes[chosen], boxes, sides, jitter)

    def as_detected(self, images: NDArray[np.intp], rows: Floats) -> Cuts:
        """The patches that detection would cut of some candidates."""
        still = Jitter(0, 0, 0)
        return self._cuts(
            images, self._jittered(rows, still), np.ones(len(rows), np.float32), still
        )

    def _jittered(self, rows: Floats, jitter: Jitter) -> Floats:
        boxes = rows[:, : VIEW + 1]
        if not self.config.stretches:
            boxes = reshaped(boxes, math.log(self.config.box[0] / self.config.box[1]))
        boxes = jittered(boxes, jitter, self.random)
        boxes[np.abs(boxes[:, ROLL]) < self.config.least_roll, ROLL] = 0
        errors = jitter.yaw * self.random.standard_normal(len(boxes), np.float32)
        boxes[:, YAW] = np.nan_to_num(boxes[:, YAW]) + errors
        return boxes

    def _cuts(self, images: NDArray[np.intp], boxes: Floats, sides: Floats, jitter: Jitter) -> Cuts:
        if self.config.mirrors:
            sides = np.where(boxes[:, YAW] < 0, np.float32(-1), np.float32(1))
        slants = jitter.shear * self.random.standard_normal(len(boxes), np.float32)
        return Cuts(images, boxes, sides, slants * np.minimum(1, boxes[:, 2] / boxes[:, 3]))

    def augmented(self, cuts: Cuts) -> Bytes:
        patches, config = self.data.patches(cuts, self.shape), self.config.augmentation
        augment(patches, self.shape, config, self.covers, self.random, self.data.threads)
        return patches
