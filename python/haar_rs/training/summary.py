"""A training run in words: what was chosen, why it ended, and what would help."""

import math
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np

from ..support.text import counted, some
from .calibration.fitting import Calibrated
from .config.classic import LayeredConfig
from .config.plan import Group, Plan
from .config.settings import Settings
from .data.boxes import LEAST_SIDE
from .data.splitting import Split
from .progress import OUT_OF_NEGATIVES, OUT_OF_TIME
from .run.tasks import Checkpoint

_FEW_BOXES, _FEW_PIXELS, _POOR_RECALL = 100, 1e6, 70


def _which(chosen: Collection[str], labels: Sequence[str]) -> str:
    return "" if len(chosen) == len(labels) else f" for {some(sorted(chosen))}"


def _group_choices(group: Group, settings: Settings) -> Iterator[str]:
    shapes = ", ".join(f"{width:.0f}x{height:.0f}" for width, height in group.boxes)
    yield f"{'windows' if len(group.boxes) > 1 else 'window'} {shapes} pixels (window)"
    if group.mirrored:
        yield f"mirror images count too{_which(group.mirrored, group.labels)} (mirror)"
    else:
        why = "" if settings.mirror is False else ", as the objects face one way"
        yield f"mirror images do not count{why} (mirror)"
    tilt = min(180, max(abs(pose.roll) + pose.roll_spread for pose in group.poses))
    lie = f"tilted up to {tilt:.0f} degrees"
    if group.turned:
        lie = f"objects lie any way up{_which(group.turned, group.labels)}"
    yield f"{lie}, in {counted(len(group.poses) * len(group.boxes), 'view')} (max_roll, views)"
    if isinstance(group.screen, LayeredConfig):
        yield from _classic_choices(group.screen)
        return
    jitter = group.judges[-1].jitter
    yield f"jitter of {jitter.shift:.1%} in place and {jitter.size:.0%} in size (jitter)"
    lengths = " and ".join(str(each.classifier.length) for each in group.judges)
    yield f"a screen of {group.screen.lengths[-1]} tables, then judges of {lengths} (length)"


def choices(plan: Plan, data: Split, settings: Settings) -> Iterator[str]:
    """Each choice, with the option that overrides it. Labels are named where they differ."""
    for lines in zip(*(_group_choices(group, settings) for group in plan.groups), strict=True):
        named = (f"{name}: {line}" for name, line in zip(plan.labels, lines, strict=True))
        yield from lines[:1] if len(set(lines)) == 1 else named
    yield f"reads {'colour' if plan.data.in_colour else 'grey'}"
    if plan.for_grey:
        yield "monochrome images get a screen and judges of their own"
    yield f"finds objects of {plan.defaults.min_size:g} pixels and up (min_size)"
    (photos, backgrounds), held = data.trained, sum(map(len, data.held))
    own = 0 if plan.data.tiles else sum(not photo.is_crop for photo in photos)
    sources = [counted(own, "labelled photo")] * bool(own)
    if data.model_labelled:
        sources.append(counted(len(data.model_labelled), "model-labelled photo"))
    if others := len(backgrounds) + len(data.stressed):
        sources.append(counted(others, "other image" if own else "background"))
    yield f"negatives from {' and '.join(sources)} (negatives_from_photos, backgrounds)"
    yield f"{counted(held, 'image')} held out, for the threshold and the figures (validation)"
    if plan.refits_on_all:
        yield "the tables are then refitted on all the images"
    yield f"reports scores from {plan.defaults.min_score:g} (min_score)"


def _classic_choices(config: LayeredConfig) -> Iterator[str]:
    recipe = config.recipe
    yield f"the published layered cascade, by {recipe.variant} AdaBoost (variant)"
    yield (
        f"each layer passes {100 * recipe.detection_rate:g}% of the objects and at most "
        f"{100 * recipe.false_alarm_rate:g}% of the negatives (detection_rate, false_alarm_rate)"
    )
    if config.first_rates:
        yield "the first layers and the turned views have rates of their own, unless these are set"
    target = recipe.overall_false_alarm_rate
    yield f"layers until {target:g} of the windows pass (overall_false_alarm_rate)"
    yield (
        f"Haar features of the family {recipe.family}, at least {recipe.min_feature_size} pixels "
        "each way (family, min_feature_size)"
    )
    if recipe.one_classifier:
        yield f"then one classifier of {recipe.one_classifier} in the layers' place (variant)"


def unused_boxes(plan: Plan, data: Split) -> Iterator[str]:
    counts = []
    for photo in data.photos:
        boxes = photo.boxes[np.isin(photo.labels, plan.labels)]
        counts.append((photo.name, np.sum((boxes[:, 2:] - boxes[:, :2]).min(axis=1) < LEAST_SIDE)))
    if total := int(sum(count for _, count in counts)):
        names = some((name for name, count in counts if count), most=5)
        yield f"Not learnt from: {counted(total, 'box')} under {LEAST_SIDE} pixels, in {names}"


def ending(done: Checkpoint, measuring: str) -> str:
    reasons = sorted({*done.remarks.values(), measuring} - {""})
    return "; ".join(reasons) or "every cascade reached its planned length"


def basis(data: Split, result: Calibrated) -> str:
    """Which images the figures are of."""
    is_staged = any(photo.is_crop for photo in data.photos)
    images = "images held out from training" if result.is_held_out else "the training images"
    return f"Measured on {images}{', with the crops set on backgrounds' * is_staged}"


def measurement(data: Split, result: Calibrated) -> list[str]:
    report = result.report
    if not report.true_boxes:
        alarms = counted(report.operating_point.false_alarms, "false alarm")
        return [f"{basis(data, result)}: {alarms} in {counted(len(report.matches), 'background')}"]
    return [f"{basis(data, result)}:", *(f"  {line}" for line in report.summary().split("\n"))]


def advice(
    plan: Plan, data: Split, done: Checkpoint, result: Calibrated, unread: Collection[str]
) -> Iterator[str]:
    if not result.is_held_out:
        yield (
            "No object was held out, so these figures are of the training images and flatter the "
            "model, and its threshold is a guess. Measure it on other photos with evaluate."
        )
    elif result.guessed:
        yield f"No box of {some(result.guessed)} was held out, so that threshold is a guess."
    if unread:
        yield f"{counted(len(unread), 'image')} could not be read, and had no part in the run."
    counts = {name: _box_count(data, [name]) for name in plan.labels}
    if few := [
        f"{counted(count, 'box')} of {name}" for name, count in counts.items() if count < _FEW_BOXES
    ]:
        yield f"With only {some(few)}, more boxes from other scenes will help most."
    scenes = [photo for photo in data.photos if not (plan.data.tiles or photo.is_crop)]
    pixels = sum(math.prod(photo.size) for photo in [*scenes, *data.backgrounds, *data.stressed])
    if pixels < _FEW_PIXELS or OUT_OF_NEGATIVES in done.remarks.values():
        yield (
            "There is little background to learn from, so expect false alarms in other scenes. "
            "Add photos without the object as backgrounds."
        )
    if OUT_OF_TIME in done.remarks.values():
        yield "A larger time budget would give a better model."
    report = result.report
    if (
        report.true_boxes
        and report.operating_point.recall < _POOR_RECALL
        and not plan.data.are_faces
    ):
        yield (
            "Many objects are missed. A cascade suits objects that keep their look: "
            "add photos of the ones that it misses, and check that every object has a box."
        )


def _box_count(data: Split, names: Sequence[str]) -> int:
    photos = [*data.photos, *data.partly_labelled, *data.model_labelled]
    return sum(int(np.isin(photo.labels, names).sum()) for photo in photos)


def card(
    plan: Plan, data: Split, result: Calibrated, chosen: Sequence[str], ended: str
) -> dict[str, Any]:
    """What the model records of its training. With no path and no time, runs compare equal."""
    is_measured = result.is_held_out and result.report.true_boxes
    return {
        "seed": plan.seed,
        "boxes": _box_count(data, plan.labels),
        "backgrounds": len(data.backgrounds) + len(data.stressed),
        "choices": list(chosen),
        "ended_because": ended,
        "held_out": result.report.summary().split("\n") if is_measured else [],
    }
