"""A training run in words: what was chosen, why it ended, and what would help."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..evaluation import Report
from ..text import counted, some
from .material import Split
from .objects import LEAST_SIDE, MOST_STRETCH, are_usable
from .pieces import Checkpoint
from .recipes import ClassicRecipe, Plan
from .settings import Settings

_FEW_BOXES = 100


def choices(plan: Plan, data: Split, settings: Settings) -> Iterator[str]:
    """Each choice, with the option that overrides it."""
    for label in plan.labels:
        recipe, name = label.screen, f"{label.name}: " * (len(plan.labels) > 1)
        yield f"{name}window {label.box[0]:.0f}x{label.box[1]:.0f} pixels (window)"
        yield f"{name}{'mirrored copies too' if label.mirror else 'not mirrored, as the objects face one way' if settings.mirror is None else 'not mirrored'} (mirror)"
        tilt = min(180, max(abs(pose.roll) + pose.roll_spread for pose in label.poses))
        yield f"{name}{counted(len(label.poses), 'view')}, tilted up to {tilt:.0f} degrees (max_roll, views)"
        if isinstance(recipe, ClassicRecipe):
            yield from (name + line for line in _classic_choices(recipe))
            continue
        jitter, lengths = (
            label.judges[-1].jitter,
            [judge.rounds * judge.tables_each_round for judge in label.judges],
        )
        yield f"{name}jitter of {jitter.shift:.1%} in place and {jitter.size:.0%} in size (jitter)"
        yield f"{name}{recipe.lengths[-1]} tables screen, then {' and '.join(map(str, lengths))} judge (length)"
    yield f"objects of {plan.defaults.min_size:g} pixels and up (min_size)"
    own = 0 if plan.intake.tiles else sum(not photo.is_crop for photo in data.photos)
    yield (
        f"negatives from the unlabelled parts of {counted(own, 'photo')} and from "
        f"{counted(len(data.backgrounds), 'background')} (negatives_from_photos, backgrounds)"
    )
    yield f"{plan.intake.held_out:.0%} of the images held out from training (validation)"
    yield f"threshold set on those images, and reported as a score of {plan.defaults.min_score:g} (min_score)"


def _classic_choices(recipe: ClassicRecipe) -> Iterator[str]:
    yield f"the published layered cascade, by {recipe.variant} AdaBoost (variant)"
    yield (
        f"each layer passes {100 * recipe.detection_rate:g}% of the objects and at most "
        f"{100 * recipe.false_alarm_rate:g}% of the negatives (detection_rate, false_alarm_rate)"
    )
    target = recipe.overall_false_alarm_rate
    yield f"layers until {target:g} of the windows pass (overall_false_alarm_rate)"
    yield (
        f"Haar features of the family {recipe.family}, at least {recipe.min_feature_size} pixels "
        "each way (family, min_feature_size)"
    )
    if recipe.one_classifier:
        yield f"then one classifier of {recipe.one_classifier} in the layers' place (variant)"


def unused_boxes(plan: Plan, data: Split) -> Iterator[str]:
    for label in plan.labels:
        counts = [
            (photo.name, np.sum((photo.labels == label.name) & ~are_usable(photo.boxes, label.box)))
            for photo in data.photos
        ]
        if total := int(sum(count for _, count in counts)):
            yield (
                f"{counted(total, 'box')} of {label.name} not learnt from, being under {LEAST_SIDE} pixels or over "
                f"{MOST_STRETCH} times off the usual shape, in {some(name for name, count in counts if count)}"
            )


def ending(done: Checkpoint) -> str:
    reasons = sorted(set(done.remarks.values()) - {""})
    return "; ".join(reasons) or "every cascade reached its planned length"


def advice(plan: Plan, data: Split, report: Report | None) -> Iterator[str]:
    for label in plan.labels:
        count = sum(int(np.sum(photo.labels == label.name)) for photo in data.photos)
        if count < _FEW_BOXES:
            yield f"With only {counted(count, 'box')} of {label.name}, more boxes from other scenes will help most."
    if not data.held_groups:
        yield "No object was held out, so the thresholds are guesses and the model is unmeasured."
    elif report and report.true_boxes and report.recall_at(len(report.matches)) < 70:
        yield (
            "Many held-out objects are missed. A cascade suits rigid objects seen from one side: "
            "give other sides labels of their own, set max_roll if they turn, and check that "
            "every object in the photos has a box."
        )


def card(
    plan: Plan, data: Split, done: Checkpoint, report: Report | None, chosen: Sequence[str]
) -> dict[str, Any]:
    """What the model records of its training. It holds no path and no time, so runs compare equal."""
    names = [label.name for label in plan.labels]
    return {
        "seed": plan.seed,
        "boxes": sum(int(np.isin(photo.labels, names).sum()) for photo in data.photos),
        "backgrounds": len(data.backgrounds),
        "choices": list(chosen),
        "ended_because": ending(done),
        "held_out": report.summary().split("\n") if report and report.true_boxes else [],
    }
