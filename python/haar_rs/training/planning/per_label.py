"""Plans in which each label has one shape and cascades of its own.

The published layered cascade is trained so. So were all models of format 1, and a run that began
then goes on with this plan, since its finished cascades fit no other.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...datasets import Photo
from ...errors import ArgumentError, DatasetError
from ...model import Defaults, Merging, Screen
from ...model.channels import Bank
from ...model.poses import Pose
from ...model.strictness import looks
from ..config.classic import LayeredConfig
from ..config.plan import UNITS_PER_LOGIT, Group, JudgeConfig, Pass, Plan
from ..config.settings import Settings
from ..data.boxes import Floats
from . import budgets, framing, objects
from .appearance import Appearance
from .common import AFTER_SCREEN, AT_THE_END, BETWEEN_JUDGES, JUDGE_PLANES, SCREEN_PLANES

_SCREEN_SIDE, _CLASSIC_SIDE, _JUDGE_SIDE = 17, 24, 26
"""The side of a square with the area that an object has in each kind of window."""
_LEAST_SIDE, _LONG_WINDOW_SIDE, _MOST_ASPECT, _MOST_STRETCH = 6, 48, 12, 2.5


def _aspect(sides: Floats, label: str, settings: Settings) -> float:
    # A box that exists, so that at least one is of this shape.
    aspect = float(np.quantile(sides[:, 0] / sides[:, 1], 0.5, method="lower"))
    if settings.window:
        aspect = settings.window[0] / settings.window[1]
    if framing.elongation(aspect) > _MOST_ASPECT:
        what = "window is" if settings.window else f"the boxes of {label!r} are"
        raise (ArgumentError if settings.window else DatasetError)(
            f"{what} over {_MOST_ASPECT} times as long as wide; label a shorter part of the object"
        )
    return aspect


def _object_size(aspects: Sequence[float], sides: Sequence[Floats], settings: Settings) -> float:
    """The shorter side of every label's box in the screen's window."""
    if settings.window:
        return min(settings.window)
    square_side = _CLASSIC_SIDE if settings.classic else _SCREEN_SIDE
    size = min(
        max(framing.shorter_side(aspect, square_side) for aspect in aspects),
        _LONG_WINDOW_SIDE // max(map(framing.elongation, aspects)),
        # Enlarging small objects shows nothing more, and slows every scan.
        *(round(float(np.median(each.min(axis=1)))) for each in sides),
    )
    return max(framing.LEAST_WINDOW_SIDE, size)


def _near_the_shape(sides: Floats, aspect: float, label: str) -> Floats:
    stretches = np.abs(np.log(sides[:, 0] / sides[:, 1] / aspect))
    if not len(near := sides[stretches <= math.log(_MOST_STRETCH)]):
        raise ArgumentError(f"no box of {label!r} is near the window's shape")
    return np.asarray(near)


def _judge(
    aspect: float, poses: Sequence[Pose], context: float, samples: int, settings: Settings
) -> JudgeConfig:
    """The last judge of the usual plan, with the window and the regressors that format 1 had."""
    box = framing.box_of(aspect, framing.shorter_side(aspect, _JUDGE_SIDE))
    across, down = (round(side / 2 + context * min(box)) for side in box)
    usual = objects.judges(aspect, poses, False, False, samples, settings)[-1]
    merging = usual.passes[-1].merging if any(pose.roll for pose in poses) else AT_THE_END
    [regressor] = usual.regressors
    descent = replace(regressor.descent, length=min(regressor.descent.length, 64), rounds=4)
    return replace(
        usual,
        patch=replace(
            usual.patch, planes=JUDGE_PLANES, box=box, cells=(across, down), stretches=False
        ),
        passes=(Pass(BETWEEN_JUDGES), Pass(merging, looks(0.02, 0.07, 0, 0), carry=0.3)),
        regressors=tuple(
            replace(regressor, quantities=(quantity,), descent=descent)
            for quantity in regressor.quantities
        ),
        overlaps=(0.3, 0.5),
    )


def per_label_plan(
    photos: Sequence[Photo], backgrounds: Sequence[Photo], labels: Sequence[str], settings: Settings
) -> Plan:
    classic = settings.classic and LayeredConfig(settings.classic)
    sides = [framing.sides_of(photos, label, _LEAST_SIDE) for label in labels]
    aspects = [_aspect(*each, settings) for each in zip(sides, labels, strict=True)]
    size = _object_size(aspects, sides, settings)
    sides = list(map(_near_the_shape, sides, aspects, labels))
    boxes = [framing.box_of(aspect, size) for aspect in aspects]
    poses = [
        framing.poses_of(photos, [label], aspect, settings)
        for label, aspect in zip(labels, aspects, strict=True)
    ]
    views = [(box, pose) for box, own in zip(boxes, poses, strict=True) for pose in own]
    framing.check_view_count(len(views))
    # A crop has no surroundings to learn from.
    are_crops = framing.are_crops(photos, labels)
    context = 0.0 if classic or are_crops else 0.2
    cells = framing.cells_around(views, 0.6 * context * size)
    screen = Screen(
        window=Bank(() if classic else SCREEN_PLANES).window(cells),
        views=(),
        object_size=size,
        scale_step=2 ** (1 / 4),
        overhang=0.2,
        unit=1 / UNITS_PER_LOGIT,
        first_layers=4,
        merging=Merging(0.3, inside=0.5, softness=10) if classic else AFTER_SCREEN,
    )
    mirrored = frozenset(labels if settings.mirror else ())
    if settings.mirror is None:
        mirrored = Appearance(photos, labels).mirrored()
    samples = budgets.sample_count(math.prod(screen.window.patch_size), settings)
    groups = tuple(
        Group(
            (label,),
            (box,),
            its_poses,
            mirrored & {label},
            classic or objects.screen_config(len(own), False, samples, settings),
            () if classic else (_judge(aspect, its_poses, context, samples, settings),),
        )
        for label, box, aspect, own, its_poses in zip(
            labels, boxes, aspects, sides, poses, strict=True
        )
    )
    min_size = min(budgets.least_size(own, size, are_crops, settings) for own in sides)
    longest = max(boxes, key=math.prod)
    data = budgets.data_config([*photos, *backgrounds], longest, min_size, False, settings)
    return Plan(groups, screen, data, Defaults(min_size, 180, settings.min_score), settings.seed)
