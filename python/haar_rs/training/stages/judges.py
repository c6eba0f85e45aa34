"""Training a judge's classifier on what the stages before it pass."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ... import _core
from ...model import Estimator, Judge, Model, Regressor
from ...model.strictness import eased
from ..config.plan import JudgeConfig
from ..data.boxes import SCORE, Floats
from ..data.negatives import Mined, Quota, Scan
from ..data.positives import Positives
from ..data.training_set import TrainingSet
from ..progress import OUT_OF_NEGATIVES, Progress
from .boosting import balancing_shift
from .descent import Descender, Lesson
from .losses import Experts, pooled
from .sampling import Hardness, Sampler

_MOST_HELD_OUT = 1 << 15
_LOOSENING = 1.5
"""Logits by which mining lowers the floors. What nearly passes is as good to learn from."""
_ALL_VIEWS = 0.15
"""The share of scans that run every view, and not only those that run by default."""
_LEAST_PASSING = 0.98
"""Whatever its share of negatives, a judge passes this share of the held-out positives."""


def _biased(regressor: Regressor, config: JudgeConfig) -> Regressor:
    outputs = (
        replace(output, offset=output.offset + config.size_bias * (output.quantity == "size"))
        for output in regressor.outputs
    )
    return replace(regressor, outputs=tuple(outputs))


def assemble(
    config: JudgeConfig, results: Sequence[Estimator | Regressor], is_finished: bool = False
) -> list[Judge]:
    """A judge for each of the config's passes. An `Estimator` is from an older checkpoint."""
    classifiers = tuple(each for each in results if isinstance(each, Estimator))
    regressors = tuple(_biased(each, config) for each in results if isinstance(each, Regressor))
    patch = config.patch
    parts = patch.window, patch.box, patch.mirrors, classifiers, regressors
    framing, judges = (patch.stretches, patch.least_roll), []
    for each in config.passes:
        merging = replace(each.merging, floor=each.merging.floor + each.thrift * is_finished)
        judges.append(Judge(*parts, each.carry, merging, each.looks, *framing))
    return judges


def _loosened(model: Model) -> Model:
    def looser(part: Judge) -> Judge:
        return replace(part, merging=eased(part.merging, _LOOSENING))

    merging = eased(model.screen.merging, _LOOSENING)
    labels = tuple(replace(each, judges=tuple(map(looser, each.judges))) for each in model.labels)
    return replace(model, labels=labels, screen=replace(model.screen, merging=merging))


def mine_candidates(
    model: Model,
    config: JudgeConfig,
    data: TrainingSet,
    held_out: bool,
    random: np.random.Generator,
    progress: Progress,
) -> Mined:
    """What a model passes in the training scenes or, at its true floors, in the held-out ones."""
    poses, max_roll = [view.pose for view in model.screen.views], model.defaults.max_roll
    usual = [number for number, pose in enumerate(poses) if pose.is_within(90, max_roll)]

    def scan_for(scene: int) -> Scan:
        views = list(range(len(poses))) if random.random() < _ALL_VIEWS else usual
        return (data.least_size(random), math.inf), views

    source = data.held_negatives if held_out else data.negatives
    share = min(0.2, len(source) / len(data.negatives)) if held_out else 1
    wanted = int(config.negatives * share)
    quota = Quota(
        wanted,
        max(100, wanted // len(source)),
        config.mining_pixels * share,
        (config.overlaps[0], min(config.overlaps[1], config.least_to_correct)),
        config.near_misses,
        config.rejects_wrong_rolls,
    )
    engine = _core.Engine(model if held_out else _loosened(model))
    return source.mine(engine, scan_for, quota, random, progress)


class ClassifierTrainer:
    def __init__(
        self, config: JudgeConfig, sampler: Sampler, positives: Positives, mined: Mined
    ) -> None:
        self.config, self.sampler, self.random = config, sampler, sampler.random
        self.negatives, matched = mined.negatives, mined.positives.overlapping(config.overlaps[1])
        self.origins = sampler.origins(positives, matched, config.real_share)
        self._hardness = Hardness(self.origins.weights), Hardness(np.ones(len(self.negatives)))

    def train(self, held_out: Mined | None, progress: Progress) -> Regressor:
        descender = self._descender(None)
        if not len(self.negatives):
            progress.remark = OUT_OF_NEGATIVES
            return descender.finished()
        descender.train(self._lesson, progress)
        if held_out is not None:
            descender.offsets -= self._level_to_pass(descender, held_out)
        return descender.finished()

    def refitted(self, classifier: Regressor, progress: Progress) -> Regressor:
        """The classifier with its tables fitted again. Its scores keep their meaning."""
        if not (len(self.negatives) and len(classifier.features)):
            return classifier
        descender = self._descender(classifier)
        lesson, scale = self._lesson(), self.config.classifier.search.scale
        scores = (pooled(descender.values(lesson.patches))[0] * scale).astype(np.int32)
        shift = balancing_shift(lesson.targets, lesson.importance, scores, scale) / scale
        descender.offsets += shift
        descender.train(self._lesson, progress, lesson)
        descender.offsets -= shift
        return descender.finished()

    def _descender(self, start: Regressor | None) -> Descender:
        config, loss = self.config.classifier, Experts(self.config.giving_up)
        return Descender(config, loss, self.sampler.booster, self.random, start)

    def _level_to_pass(self, descender: Descender, held_out: Mined) -> float:
        """The score that `passed_share` of the negatives reach."""
        config, sampler = self.config, self.sampler
        levels = []
        for source, share in [
            (held_out.negatives, config.passed_share or 1),
            (held_out.positives.overlapping(config.overlaps[1]), _LEAST_PASSING),
        ]:
            chosen = self.random.permutation(np.flatnonzero(np.isfinite(source.rows[:, SCORE])))
            if len(chosen := chosen[:_MOST_HELD_OUT]):
                cuts = sampler.as_detected(source.scenes[chosen], source.rows[chosen])
                scores, _ = pooled(descender.values(sampler.data.patches(cuts, sampler.shape)))
                carried = config.passes[0].carry * source.rows[chosen, SCORE]
                levels.append(float(np.quantile(scores + carried, 1 - share)))
        return min(levels, default=0)

    def _lesson(self) -> Lesson:
        """As many fresh patches of each class, of which the hard ones are cut more often."""
        config, sampler, count = self.config, self.sampler, self.config.classifier.samples // 2
        chosen, importance = zip(*(h.draw(count, self.random) for h in self._hardness), strict=True)
        positives = sampler.positive_cuts(self.origins, chosen[0], config.jitter)[0]
        negatives = sampler.negative_cuts(self.negatives, chosen[1], config.jitter)
        # Each batch then has as many of both.
        patches = sampler.augmented(positives.interleaved(negatives))

        def note(errors: Floats) -> None:
            for first, (hardness, own) in enumerate(zip(self._hardness, chosen, strict=True)):
                hardness.note(own, errors[first::2])

        weights = np.stack([importance[0], importance[1] * config.negative_weight], axis=1)
        return Lesson(patches, np.tile(np.array([1, -1], np.float32), count), weights.ravel(), note)
