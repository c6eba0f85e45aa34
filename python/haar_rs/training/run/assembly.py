"""Putting the results of tasks together as a model."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from ...model import GreyStages, Judge, Label, Model, Regression, Regressor, View
from ...model.channels import Bank
from ...model.poses import derivations
from ...model.strictness import raised
from ..config.classic import LayeredConfig
from ..config.plan import UNITS_PER_LOGIT, AlignerConfig, Group, LabellerConfig, Plan
from ..stages import layers
from ..stages.judges import assemble
from .tasks import Checkpoint, Kind, Task, tasks_of

_LARGEST_RISE = 4.0
"""In logits. The odds come from few held-out objects, so they are trusted only so far."""
_TEMPERATURE = 1.8
"""A labeller is this many times too sure of itself on photos that it has not seen."""


def views_from(view: View, group: Group, plan: Plan) -> Iterator[View]:
    """A trained view, and those that mirroring and turning it give."""
    config = group.screen
    derive = layers.derive if isinstance(config, LayeredConfig) else Bank(config.planes).derive
    for pose, symmetry in derivations(group.poses, group.mirror)[view.pose].items():
        cascade = derive(view.cascade, plan.screen.window.cells, symmetry)
        penalty = config.penalty_at(pose) if isinstance(config, LayeredConfig) else 0
        yield replace(view, pose=pose, cascade=cascade, offset=view.offset - penalty)


def regressions(config: AlignerConfig | LabellerConfig, regressor: Regressor) -> list[Regression]:
    """A stage for each of the config's passes."""
    patch = config.patch
    parts = patch.window, patch.box, patch.mirrors, regressor
    return [Regression(*parts, looks, patch.stretches) for looks in config.passes]


class _Parts:
    """One group's stages, from the results of some of its tasks."""

    def __init__(self, plan: Plan, number: int, tasks: Sequence[Task], done: Checkpoint) -> None:
        self.plan, self.group, self.done = plan, plan.groups[number], done
        # A refitted result takes the place of the one that it started from.
        self.tasks = {task.refits or task.name: task for task in tasks if task.group == number}

    def _names(self, kind: Kind, index: int | None = None) -> list[str]:
        own = (task for task in self.tasks.values() if task.kind is kind)
        return [task.name for task in own if index in (None, task.index)]

    def views(self, label: int | None) -> Iterator[View]:
        for name in self._names(Kind.VIEW):
            yield from views_from(
                replace(self.done.views[name], label=label), self.group, self.plan
            )

    def judges(self, is_finished: bool = True) -> Iterator[Judge]:
        done = self.done.classifiers | self.done.regressors
        for index, config in enumerate(self.group.judges):
            names = [*self._names(Kind.CLASSIFIER, index), *self._names(Kind.REGRESSOR, index)]
            if results := [done[name] for name in names]:
                yield from assemble(config, results, is_finished)

    def regressions(
        self, kind: Kind, configs: Sequence[AlignerConfig | LabellerConfig]
    ) -> Iterator[Regression]:
        for config, name in zip(configs, self._names(kind), strict=True):
            yield from regressions(config, self.done.regressors[name])


def model_before(task: Task, plan: Plan, done: Checkpoint) -> Model:
    """The stages of the task's group that come before its judge, as a model of one label."""
    tasks = [each for each in tasks_of(plan) if each.stage <= task.index]
    parts = _Parts(plan, task.group, tasks, done)
    screen = replace(plan.screen, views=tuple(parts.views(0)))
    return Model((Label("", tuple(parts.judges(is_finished=False))),), screen, plan.defaults)


def _least_passing(view: View) -> float:
    return view.offset + int(view.cascade.thresholds[-1]) / UNITS_PER_LOGIT


def _finished(views: Iterable[View], group: Group) -> Iterator[View]:
    """The judges have learnt from more views and windows than a search needs."""
    if isinstance(config := group.screen, LayeredConfig):
        yield from views
        return
    min_sizes = dict(zip(group.boxes, group.view_min_sizes, strict=False))
    for view in views:
        rise = max(config.thrift, min(config.least_logit - _least_passing(view), _LARGEST_RISE))
        cascade = raised(view.cascade, rise * UNITS_PER_LOGIT)
        stricter = replace(view, cascade=cascade, min_size=min_sizes.get(view.box, 0.0))
        if view.pose.yaw or not config.frontal_only_alone:
            yield stricter
        elif not view.pose.roll:
            yield replace(stricter, only_alone=True)


def _tempered(labeller: Regression) -> Regression:
    regressor = labeller.regressor
    outputs = (
        replace(each, unit=each.unit / _TEMPERATURE, offset=each.offset / _TEMPERATURE)
        for each in regressor.outputs
    )
    return replace(labeller, regressor=replace(regressor, outputs=tuple(outputs)))


def with_grey_stages(model: Model, grey: Model) -> Model:
    """A model that hands monochrome images to the stages of another. Both have one label."""
    [label] = grey.labels
    stages = GreyStages(grey.screen, label.judges, label.midpoint, label.slope)
    return replace(model, grey_stages=stages)


def model_of(plan: Plan, done: Checkpoint, on_all_data: bool) -> Model:
    """The whole model, not yet calibrated."""
    tasks = [task for task in tasks_of(plan) if on_all_data or not task.refits]
    model = Model(
        (), plan.screen, plan.defaults, reporting=plan.reporting, evens_exposure=plan.evens_exposure
    )
    labels: list[Label] = []
    views: list[View] = []
    for number, group in enumerate(plan.groups):
        parts, sizes = _Parts(plan, number, tasks, done), group.min_sizes or [0] * len(group.labels)
        own = [Label(name, min_size=size) for name, size in zip(group.labels, sizes, strict=True)]
        if group.log_sizes:
            own = [replace(a, log_sizes=b) for a, b in zip(own, group.log_sizes, strict=True)]
        views += _finished(parts.views(None if group.labeller else len(labels)), group)
        if group.labeller:
            [labeller] = parts.regressions(Kind.LABELLER, [group.labeller])
            model = replace(model, judges=tuple(parts.judges()), labeller=_tempered(labeller))
        else:
            aligners = tuple(parts.regressions(Kind.ALIGNER, group.aligners))
            own = [replace(own[0], judges=tuple(parts.judges()), aligners=aligners)]
        labels += own
    screen = replace(plan.screen, views=tuple(views))
    if plan.reporting.small_thrift:
        # That thrift is counted from the floor, so the floor must be where the scores begin.
        floor = min(_least_passing(view) for view in views if not view.only_alone)
        screen = replace(screen, merging=replace(screen.merging, floor=floor))
    return replace(model, labels=tuple(labels), screen=screen)
