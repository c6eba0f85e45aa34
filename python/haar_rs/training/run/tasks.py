"""A run as independent tasks, which are what is checkpointed and what workers are given."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import Enum

from ...model import Estimator, Regressor, View
from ...model.poses import Pose, derivations
from ...support.text import counted
from ..config.classic import LayeredConfig
from ..config.plan import Group, PatchConfig, Plan, RegressorConfig

Result = View | Estimator | Regressor


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """The finished tasks of the run that `fingerprint` identifies, by their names."""

    fingerprint: str
    views: dict[str, View] = field(default_factory=dict)
    classifiers: dict[str, Estimator] = field(default_factory=dict)
    """Those of earlier versions. Today's classifiers are regressors whose outputs are experts."""
    regressors: dict[str, Regressor] = field(default_factory=dict)
    remarks: dict[str, str] = field(default_factory=dict)
    """Why each task ended early, or nothing."""
    frames: dict[str, int] = field(default_factory=dict)
    """A checksum of the window that each task's features refer to."""
    began_in_format: int = 2

    def with_result(self, name: str, result: Result, remark: str, frame: int) -> "Checkpoint":
        done = replace(
            self, remarks=self.remarks | {name: remark}, frames=self.frames | {name: frame}
        )
        if isinstance(result, View):
            return replace(done, views=self.views | {name: result})
        if isinstance(result, Estimator):
            return replace(done, classifiers=self.classifiers | {name: result})
        return replace(done, regressors=self.regressors | {name: result})


class Kind(Enum):
    VIEW = "view"
    CLASSIFIER = "classifier"
    REGRESSOR = "regressor"
    LABELLER = "labeller"
    ALIGNER = "aligner"


_VERBS = {
    Kind.VIEW: "spot",
    Kind.CLASSIFIER: "judge",
    Kind.REGRESSOR: "frame",
    Kind.LABELLER: "tell apart",
    Kind.ALIGNER: "find the landmarks of",
}


@dataclass(frozen=True)
class Task:
    name: str
    kind: Kind
    group: int
    stage: int
    """A task needs only the results of earlier stages. The screen is 0, and the judges follow."""
    work: float
    """Its rough share of the time."""
    index: int = 0
    """Which of the group's boxes, judges or aligners it is for."""
    pose: Pose = Pose()  # noqa: RUF009 (it is frozen)
    patch: PatchConfig | None = None
    regressor: RegressorConfig | None = None
    refits: str | None = None
    """The name of the task whose tables it fits again, on all the data."""

    def result_in(self, done: Checkpoint) -> Result:
        if self.kind is Kind.VIEW:
            return done.views[self.name]
        if self.kind is Kind.CLASSIFIER and self.name in done.classifiers:
            return done.classifiers[self.name]
        return done.regressors[self.name]


def _views(prefix: str, number: int, group: Group) -> Iterator[Task]:
    config, work = group.screen, 1e8
    if not isinstance(config, LayeredConfig):
        work = 40 * config.samples * len(config.lengths) + config.lengths[-1] * config.fitting.work
    for index in range(len(group.boxes)):
        for pose in derivations(group.poses, group.mirror):
            name = f"{prefix}group {number}, view at yaw {pose.yaw:g} and roll {pose.roll:g}"
            yield Task(
                name + f", shape {index}" * bool(index), Kind.VIEW, number, 0, work, index, pose
            )


def _after_the_screen(prefix: str, number: int, group: Group) -> Iterator[Task]:
    for index, judge in enumerate(group.judges):
        work = judge.classifier.work + judge.mining_pixels / 100
        name = f"{prefix}group {number}, judge {index + 1}"
        task = Task(f"{name}, classifier", Kind.CLASSIFIER, number, index + 1, work, index)
        yield (task := replace(task, patch=judge.patch))
        for config in judge.regressors:
            own = f"{name}, {' '.join(config.quantities)} regressor"
            work = config.descent.work
            yield replace(task, name=own, kind=Kind.REGRESSOR, work=work, regressor=config)
    last, name = len(group.judges), f"{prefix}group {number}"
    if labeller := group.labeller:
        work, patch = labeller.classifier.work, labeller.patch
        yield Task(f"{name}, labeller 1", Kind.LABELLER, number, last, work, patch=patch)
    for index, aligner in enumerate(group.aligners):
        work = aligner.regressor.descent.work
        task = Task(f"{name}, aligner {index + 1}", Kind.ALIGNER, number, last, work, index)
        yield replace(task, patch=aligner.patch, regressor=aligner.regressor)


def tasks_of(plan: Plan) -> Iterator[Task]:
    for number, group in enumerate(plan.groups):
        yield from _views(plan.task_prefix, number, group)
        yield from (tasks := list(_after_the_screen(plan.task_prefix, number, group)))
        for task in tasks * plan.refits_on_all:
            name, stage = f"{task.name}, on all the data", len(group.judges) + 1
            yield replace(task, name=name, stage=stage, work=task.work / 5, refits=task.name)


def task_in_words(task: Task, plan: Plan) -> str:
    if task.refits:
        return "Refitting on all the images"
    labels = plan.groups[task.group].labels
    what = labels[0] if len(labels) == 1 else counted(len(labels), "label")
    what += " in grey" * bool(plan.task_prefix)
    alike = [
        each
        for each in tasks_of(plan)
        if (each.kind, each.group, each.refits) == (task.kind, task.group, None)
    ]
    step = f", step {alike.index(task) + 1} of {len(alike)}" * (len(alike) > 1)
    return f"Learning to {_VERBS[task.kind]} {what}{step}"
