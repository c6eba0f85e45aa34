"""Doing a task. Each has a seed of its own, so its order and place do not change the result."""

import zlib
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ...model import View
from ...model.poses import symmetries
from ..config.classic import LayeredConfig
from ..config.plan import Plan, RegressorConfig
from ..data.boxes import HEIGHT, WIDTH
from ..data.head_pose import have_landmarks, landmark_frames
from ..data.negatives import Mined
from ..data.positives import Examples, Positives
from ..data.training_set import TrainingSet
from ..progress import Progress
from ..stages.judges import ClassifierTrainer, mine_candidates
from ..stages.labeller import train_labeller
from ..stages.layered import LayeredTrainer
from ..stages.layers import cascade_of
from ..stages.regressors import train_regressor
from ..stages.sampling import Labelled, Sampler
from ..stages.screens import ScreenTrainer
from .assembly import model_before
from .tasks import Checkpoint, Kind, Result, Task

_SHARP_FACE = 50
"""The landmarks of smaller faces are less exact, so those are drawn less often."""


def _worth_aligning(examples: Examples) -> np.ndarray:
    sizes = np.sqrt(examples.objects[:, WIDTH] * examples.objects[:, HEIGHT])
    return np.asarray(
        (have_landmarks(examples.objects) + 1e-30) * np.minimum(1, sizes / _SHARP_FACE)
    )


class Worker:
    def __init__(self, plan: Plan, training_sets: Sequence[TrainingSet]) -> None:
        self.plan, self.training_sets = plan, training_sets
        self._mined: dict[tuple[int, int, bool], Mined] = {}

    def _random(self, name: str) -> np.random.Generator:
        return np.random.default_rng([self.plan.seed, zlib.crc32(name.encode())])

    def do(self, task: Task, done: Checkpoint, progress: Progress) -> Result:
        data, random = self.training_sets[task.group], self._random(task.name)
        if task.patch is None:
            return self._view(task, data, random, progress)
        if task.refits in done.classifiers:
            # It is from an earlier format, and has no experts to refit.
            return done.classifiers[task.refits]
        mined = None
        if task.kind in (Kind.CLASSIFIER, Kind.REGRESSOR):
            mined = self._candidates(task, False, done, progress)
            if task.refits:
                mined = mined.joined(self._candidates(task, True, done, progress))
        sampler = Sampler(task.patch, data, mined, random)
        positives = data.all_positives if task.refits else data.positives
        group = self.plan.groups[task.group]
        start = done.regressors[task.refits] if task.refits else None
        if group.labeller and task.kind is Kind.LABELLER:
            return train_labeller(group.labeller, sampler, positives, start, progress)
        if mined is not None and task.kind is Kind.CLASSIFIER:
            judge = group.judges[task.index]
            trainer = ClassifierTrainer(judge, sampler, positives, mined)
            if start:
                return trainer.refitted(start, progress)
            held = self._candidates(task, True, done, progress) if judge.passed_share else None
            return trainer.train(held, progress)
        assert task.regressor is not None
        make = self._maker(task, task.regressor, sampler, positives, mined)
        return train_regressor(task.regressor, sampler, make, start, progress)

    def _view(
        self, task: Task, data: TrainingSet, random: np.random.Generator, progress: Progress
    ) -> View:
        group, screen = self.plan.groups[task.group], self.plan.screen
        view = View(task.group, task.pose, group.boxes[task.index], cascade_of([]))
        # Turned windows are only sure to be negatives where any rotation is the object.
        turn = any(abs(pose.roll) > 135 for pose in group.poses)
        mining, config = list(symmetries(group.mirror, turn)), group.screen
        if isinstance(config, LayeredConfig):
            return LayeredTrainer(screen, view, config, data, mining, random).train(progress)
        return ScreenTrainer(screen, view, config, data, mining, random).train(progress)

    def _maker(
        self,
        task: Task,
        config: RegressorConfig,
        sampler: Sampler,
        positives: Positives,
        mined: Mined | None,
    ) -> Callable[[], Labelled]:
        """What gives fresh samples to a judge's regressor, or to an aligner."""
        if mined is not None:
            real_share = self.plan.groups[task.group].judges[task.index].real_share
            origins = sampler.origins(positives, mined.positives, real_share)
            return partial(sampler.positives, origins, config.descent.samples, config.jitter)

        def make() -> Labelled:
            faces = positives.choose(config.descent.samples, sampler.random, _worth_aligning)
            frames = faces._replace(objects=landmark_frames(faces.objects))
            # The first aligner starts from a face's box, and the others from its landmarks.
            return sampler.around(frames, (frames if task.index else faces).objects, config.jitter)

        return make

    def _candidates(
        self, task: Task, held_out: bool, done: Checkpoint, progress: Progress
    ) -> Mined:
        """What the stages before the task's judge pass. That judge's tasks share them."""
        key = task.group, task.index, held_out
        if (mined := self._mined.get(key)) is None:
            mined = self._mined[key] = mine_candidates(
                model_before(task, self.plan, done),
                self.plan.groups[task.group].judges[task.index],
                self.training_sets[task.group],
                held_out,
                self._random(f"mining {key}"),
                progress.part(0.1 if held_out else 0.35),
            )
            self._mined = {
                other: each for other, each in self._mined.items() if other[0] == task.group
            }
        return mined
