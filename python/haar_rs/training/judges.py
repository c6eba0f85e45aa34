"""Training a judge: its classifier, on what the stages before it pass, and its regressors."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..model import AS_IT_IS, Look, Cascade, Estimator, Judge, Merging
from .boosting import (
    Bytes,
    Fitting,
    Floats,
    Grower,
    Samples,
    balancing_shift,
    draw,
    loss_weights,
    one_layer,
)
from .distortions import Distortions
from .material import Material
from .negatives import Mined
from .objects import HEIGHT, WIDTH, YAW, Errors, placements
from .planes import Bank, Box
from .positives import Jitter, Positives

_CHUNK = 1 << 15
"""Patches made at a time, which bounds memory and the wait for Ctrl-C."""


@dataclass(frozen=True)
class JudgeRecipe:
    planes: tuple[Box, ...]
    box: tuple[float, float]
    cells: tuple[int, int]
    mirrors: bool
    jitter: Jitter
    """How far off the candidates are that this judge gets."""
    distortions: Distortions
    fitting: Fitting
    rounds: int
    """How many times to make new samples."""
    tables_each_round: int
    samples: int
    """Made of each class in each round. The hardest third are kept."""
    candidates: int
    """Negatives to mine."""
    mining_pixels: float
    loss: float | None
    """The share of positives that the threshold rejects."""
    regressors: dict[str, int]
    """The tables for each quantity."""
    regression: Fitting
    merging: Merging
    carry: float = 0.0
    looks: tuple[Look, ...] = (AS_IT_IS,)
    yaws: tuple[tuple[float, float], ...] = ((-90, 90),)
    regression_jitter: Jitter | None = None


class JudgeTrainer:
    def __init__(
        self,
        recipe: JudgeRecipe,
        material: Material,
        mined: Mined,
        random: np.random.Generator,
        tick: Callable[[], None],
    ) -> None:
        self.recipe, self.material, self.mined = recipe, material, mined
        self.random, self.tick = random, tick
        bank = Bank(recipe.planes)
        margin = min(
            round((cells - side / 2) / 2)
            for cells, side in zip(recipe.cells, recipe.box, strict=True)
        )
        self.window = bank.window(recipe.cells, max(0, margin))
        self.grower = Grower(self.window, bank.taps(recipe.cells), material.threads)
        self.covers = np.empty((0, *self.window.patch_size[::-1]), np.uint8)
        self.covers = self._negatives(random.integers(len(mined), size=2000))

    def train(self) -> Judge:
        recipe = self.recipe
        classifiers = tuple(map(self.classifier, recipe.yaws))
        return Judge(
            self.window,
            recipe.box,
            recipe.mirrors,
            classifiers,
            self.regressors(),
            recipe.carry,
            recipe.merging,
            recipe.looks,
        )

    def _positives(
        self, source: Positives, count: int, jitter: Jitter, yaws: tuple[float, float] = (-90, 90)
    ) -> tuple[Bytes, dict[str, Floats]]:
        """Patches, and what each regressor should say of them."""
        recipe = self.recipe
        chosen, sides = source.choose(count, yaws, self.random)
        boxes = source.boxes[chosen]
        if recipe.mirrors and yaws == (-90, 90):
            believed = boxes[:, YAW] + jitter.yaw * self.random.standard_normal(count, np.float32)
            sides = np.where(believed < 0, np.float32(-1), np.float32(1))
        errors = jitter.draw(count, recipe.box, self.random)
        patches = source.patches(chosen, sides, errors, recipe.box, self.window.patch_size)
        aspect = np.log(boxes[:, WIDTH] / boxes[:, HEIGHT] * (recipe.box[1] / recipe.box[0])) / 2
        truth = vars(errors) | {
            "roll": errors.roll / 90,
            "yaw": sides * boxes[:, YAW] / 90,
            "aspect": aspect,
        }
        return self._distorted(patches), truth

    def _negatives(self, chosen: NDArray[np.integer]) -> Bytes:
        recipe, mined = self.recipe, self.mined[chosen]
        flips = (
            mined.candidates[:, YAW] if recipe.mirrors else self.random.standard_normal(len(mined))
        )
        sides = np.where(flips < 0, np.float32(-1), np.float32(1))
        errors = recipe.jitter.draw(len(mined), recipe.box, self.random)
        errors = Errors(*(error / 2 for error in vars(errors).values()))
        rows = placements(mined.candidates, sides, errors, recipe.box)
        patches = self.material.negatives.patches(mined.scenes, rows, self.window.patch_size)
        if STREAKS:
            half = len(patches) // 2
            for _ in range(2):
                Distortions(0, 0.05, 0, STREAKS, 0, (-0.3, -0.03), 0).apply(
                    patches[:half], recipe.box, self.covers, self.random, 2
                )
        return self._distorted(patches)

    def _distorted(self, patches: Bytes) -> Bytes:
        self.recipe.distortions.apply(
            patches, self.recipe.box, self.covers, self.random, self.material.threads
        )
        self.tick()
        return patches

    def _hardest(
        self, cascade: Cascade, shift: int, patches: Bytes, target: float, importance: Floats
    ) -> tuple[Samples, Floats]:
        """A third of the patches, drawn by weight, and the weights of them all."""
        targets, scores = (
            np.full(len(patches), target, np.float32),
            self.grower.score(cascade, patches),
        )
        weights = loss_weights(targets, (scores + shift) / np.float32(self.recipe.fitting.scale))
        kept, stands_for = draw(weights * importance, len(patches) // 3 + 1, self.random)
        return Samples(
            patches[kept], targets[kept], importance[kept] * stands_for, scores[kept]
        ), weights

    def classifier(self, yaws: tuple[float, float]) -> Estimator:
        recipe, fitting = self.recipe, self.recipe.fitting
        cascade, shift = fitting.empty_cascade(), 0
        # Each negative's weight when it was last seen, so that the hard ones are cut more often.
        hardness = np.full(len(self.mined), 0.5, np.float32)
        for number in range(recipe.rounds):
            count = recipe.samples * min(number + 2, 5) // 5
            # Rounds without a few negatives that once were easy would never see them turn hard.
            likelihood = np.sqrt(hardness) + np.sqrt(hardness).mean() / 2
            chances = likelihood.astype(float) / likelihood.sum(dtype=float)
            chosen = self.random.choice(len(chances), count, p=chances)
            importance = (1 / (chances[chosen] * len(chances))).astype(np.float32) * NEGATIVE_WEIGHT
            parts = []
            for first in range(0, count, _CHUNK):
                part = slice(first, first + _CHUNK)
                negatives, weights = self._hardest(
                    cascade, shift, self._negatives(chosen[part]), -1, importance[part]
                )
                hardness[chosen[part]] = weights
                positives, _ = self._positives(
                    self.material.positives, len(weights), recipe.jitter, yaws
                )
                parts += [
                    negatives,
                    self._hardest(cascade, shift, positives, 1, np.ones_like(weights))[0],
                ]
            samples = Samples.joined(parts)
            del parts
            cascade = self._grown(cascade, samples, fitting, recipe.tables_each_round)
            shift = balancing_shift(
                samples.targets, samples.importance, samples.scores, fitting.scale
            )
        if recipe.loss is not None:
            held_out, _ = self._positives(
                self.material.held_positives, min(recipe.samples, _CHUNK), recipe.jitter, yaws
            )
            cascade = one_layer(
                cascade, int(np.quantile(self.grower.score(cascade, held_out), recipe.loss))
            )
        return Estimator(cascade, 1 / fitting.scale, shift / fitting.scale)

    def regressors(self) -> dict[str, Estimator]:
        recipe, jitter = self.recipe, self.recipe.jitter
        if not recipe.regressors:
            return {}
        # Wider errors than usual teach the regressors to pull in a badly placed candidate.
        jitter = recipe.regression_jitter or Jitter(
            *(1.3 * deviation for deviation in vars(jitter).values())
        )
        counts = [_CHUNK] * (recipe.samples // 2 // _CHUNK) or [recipe.samples // 2]
        parts = [self._positives(self.material.positives, count, jitter) for count in counts]
        patches = np.concatenate([patches for patches, _ in parts])
        regressors = {}
        for name, length in recipe.regressors.items():
            targets = np.concatenate([truth[name] for _, truth in parts]).astype(np.float32)
            mean, spread = float(targets.mean()), max(float(targets.std()), 0.01)
            samples = Samples(
                patches,
                (targets - mean) / spread,
                np.ones_like(targets),
                np.zeros(len(targets), np.int32),
            )
            cascade = self._grown(
                recipe.regression.empty_cascade(), samples, recipe.regression, length
            )
            regressors[name] = Estimator(cascade, spread / recipe.regression.scale, mean)
            if DEBUG:
                held, truth = self._positives(self.material.held_positives, 10000, recipe.jitter)
                error = (
                    self.grower.score(cascade, held) * regressors[name].unit + mean - truth[name]
                )
                print(
                    name,
                    "before %.3f after %.3f"
                    % (np.abs(truth[name] - mean).mean(), np.abs(error).mean()),
                )
        return regressors

    def _grown(self, cascade: Cascade, samples: Samples, fitting: Fitting, count: int) -> Cascade:
        # The search gets a new draw of samples after about this many features.
        blocks = math.ceil(count * fitting.features / 96)
        for block in range(blocks):
            tables = count * (block + 1) // blocks - count * block // blocks
            cascade = self.grower.grow(cascade, samples, fitting, tables, self.random)
            self.tick()
        return cascade


NEGATIVE_WEIGHT = 1.0
DEBUG = True
STREAKS = 0.4
