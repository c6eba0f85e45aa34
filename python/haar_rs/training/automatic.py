"""A plan for anyone's objects, chosen from their boxes."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..datasets import Photo
from ..errors import ArgumentError, DatasetError
from ..model import Defaults, Merging, Screen
from ..poses import Pose, layout
from .distortions import Distortions
from .objects import LEAST_SIDE, are_usable, turned_size
from .parts import (
    AFTER_SCREEN,
    AT_THE_END,
    BETWEEN_JUDGES,
    JUDGE_PLANES,
    PAIR_TABLES,
    REGRESSION,
    SCREEN_PLANES,
    looks,
)
from .planes import Bank
from .positives import Jitter
from .recipes import UNITS_PER_LOGIT, Intake, JudgeRecipe, LabelPlan, Pass, Plan, ScreenRecipe
from .settings import Settings
from .symmetry import looks_the_same_mirrored

_SCREEN_SIDE, _CLASSIC_SIDE, _JUDGE_SIDE = 17, 24, 26
"""The side of a square with the area that an object has in each kind of window."""
_LEAST_WINDOW_SIDE, _MOST_ASPECT = 8, 12
_UPRIGHT_TILT = 6.0
"""The tilt that an upright view tolerates, in degrees."""
_DEFAULT_GIGABYTES = 3.0


def boxes_of(photos: Sequence[Photo], label: str) -> np.ndarray:
    return np.concatenate([photo.boxes[photo.labels == label] for photo in photos])


def _aspect(boxes: np.ndarray, label: str) -> float:
    sides = boxes[:, 2:] - boxes[:, :2]
    sides = sides[sides.min(axis=1) >= LEAST_SIDE]
    if not len(sides):
        raise DatasetError(
            f"every box of {label!r} is under {LEAST_SIDE} pixels, which is too small to learn from"
        )
    # A box that exists, so that at least one is of this shape.
    return float(np.quantile(sides[:, 0] / sides[:, 1], 0.5, method="lower"))


def _box(aspect: float, shorter: float) -> tuple[float, float]:
    return round(shorter * max(aspect, 1), 2), round(shorter / min(aspect, 1), 2)


def _shorter_side(aspect: float, square_side: float) -> float:
    return max(_LEAST_WINDOW_SIDE, round(square_side / math.sqrt(max(aspect, 1 / aspect))))


def _poses(settings: Settings, aspect: float) -> tuple[Pose, ...]:
    max_roll, cuts = settings.max_roll or 0, settings.yaw_cuts or ()
    if max_roll > 15:
        # A long object's ends move far as it turns, so its views are closer together.
        return tuple(layout(cuts, max_roll, 30 if max(aspect, 1 / aspect) < 2 else 15))
    tilt = max(max_roll, _UPRIGHT_TILT * settings.jitter / max(aspect, 1 / aspect) ** 0.5)
    return tuple(replace(pose, roll_spread=tilt) for pose in layout(cuts))


def _judge(
    aspect: float,
    poses: Sequence[Pose],
    count: int,
    context: float,
    settings: Settings,
    samples: int,
) -> JudgeRecipe:
    box = _box(aspect, _shorter_side(aspect, _JUDGE_SIDE))
    across, down = (round(side / 2 + context * min(box)) for side in box)
    tilt, turns = (
        poses[0].roll_spread,
        len({pose.roll for pose in poses}) > 1 or bool(settings.max_roll),
    )
    length = settings.length or (384 if count < 500 else 768)
    rounds = max(1, min(6, length // 64))
    jitter = Jitter(0.055 * settings.jitter, 0.08 * settings.jitter, 0.6 * tilt)
    regressors = ["x", "y", "size", "aspect", *["roll"] * turns, *["yaw"] * bool(settings.yaw_cuts)]
    return JudgeRecipe(
        planes=JUDGE_PLANES,
        box=box,
        cells=(across, down),
        passes=(Pass(BETWEEN_JUDGES), Pass(AT_THE_END, looks(0.02, 0.07, 0, 0), carry=0.3)),
        jitter=jitter,
        distortions=Distortions(blurred=0.3, most_blur=0.05, covered=0.25),
        fitting=replace(PAIR_TABLES, candidates=160, search_samples=8192),
        rounds=rounds,
        tables_each_round=length // rounds,
        samples=samples,
        negative_weight=3,
        mining_pixels=2e8,
        loss=None,
        regressors=tuple((name, 48) for name in regressors),
        regression=replace(REGRESSION, candidates=96, search_samples=4096),
        regression_jitter=Jitter(0.09, 0.13, 0.8 * tilt),
    )


def object_plan(photos: Sequence[Photo], labels: Sequence[str], settings: Settings) -> Plan:
    if settings.yaw_cuts is not None and not any("yaw" in photo.extras for photo in photos):
        raise ArgumentError("views split objects by yaw, but the data has no 'yaw' column")
    boxes = [boxes_of(photos, label) for label in labels]
    aspects = list(map(_aspect, boxes, labels))
    classic = settings.classic
    if settings.window:
        aspects, size = (
            [settings.window[0] / settings.window[1]] * len(labels),
            min(settings.window),
        )
    else:
        size = max(
            _shorter_side(aspect, _CLASSIC_SIDE if classic else _SCREEN_SIDE) for aspect in aspects
        )
    for label, aspect in zip(labels, aspects, strict=True):
        if max(aspect, 1 / aspect) > _MOST_ASPECT:
            raise DatasetError(
                f"the boxes of {label!r} are over {_MOST_ASPECT} times as long as they are wide"
            )
    size = min(size, 120 // max(max(aspect, 1 / aspect) for aspect in aspects))

    # A crop has no surroundings to learn from.
    context = 0.0 if classic or all(photo.is_crop for photo in photos) else 0.2
    gigabytes = settings.memory_budget or _DEFAULT_GIGABYTES
    samples = int(min(1, gigabytes / 1.5) * 30_000)
    screen_recipe = ScreenRecipe(
        planes=SCREEN_PLANES,
        lengths=(8, 16, 32, 64),
        samples=samples * 2 // 3,
        mining_pixels=5e7,
        loss=0.06,
        least_passed=0.2,
        distortions=Distortions(blurred=0.2, most_blur=0.05, covered=0.2),
        candidates=300,
    )
    plans, smallest = [], math.inf
    for label, own, aspect in zip(labels, boxes, aspects, strict=True):
        box, poses = _box(aspect, size), _poses(settings, aspect)
        own = own[are_usable(own, box)]
        if not len(own):
            raise ArgumentError(f"no box of {label!r} is near the window's shape")
        smallest = min(smallest, float((own[:, 2:] - own[:, :2]).min()))
        mirror = (
            looks_the_same_mirrored(photos, label) if settings.mirror is None else settings.mirror
        )
        judges = () if classic else (_judge(aspect, poses, len(own), context, settings, samples),)
        plans.append(LabelPlan(label, box, poses, mirror, classic or screen_recipe, judges))

    spans = np.array(
        [turned_size(plan.box, pose.roll) for plan in plans for pose in plan.poses]
    ).max(axis=0)
    across, down = np.ceil(spans / 2 + context * size * 0.6 - 1e-6).astype(int).tolist()
    if any(pose.roll for plan in plans for pose in plan.poses):
        across = down = max(across, down)
    screen = Screen(
        window=Bank(() if classic else SCREEN_PLANES).window((across, down)),
        views=(),
        object_size=size,
        scale_step=2 ** (1 / 4),
        overhang=0.2,
        unit=1 / UNITS_PER_LOGIT,
        first_layers=4,
        merging=Merging(0.3, inside=0.5, softness=4) if classic else AFTER_SCREEN,
    )
    min_size = settings.min_size or max(size * 0.75, math.floor(0.7 * smallest))
    if min_size < size / 2:
        raise ArgumentError(f"min_size must be at least {size / 2:g} for this window")
    # Scenes keep enough pixels for the judge to see the smallest negatives sharply.
    shrink = 2 ** max(0, int(math.log2(min_size / (1.5 * size))))
    intake = Intake(
        crop_size=max(size, *(min(judge.box) * 1.2 for plan in plans for judge in plan.judges), 0),
        context=0.6,
        least_size=min(min_size / shrink, 1.25 * size),
        scene_shrink=shrink,
        scene_pixels=gigabytes * 2e8,
        most_objects=int(gigabytes * 6000 / len(labels)) + 1,
        held_out=0.15 if settings.validation is None else settings.validation,
        tiles=settings.negatives_from_photos is False,
    )
    return Plan(
        tuple(plans), screen, intake, Defaults(min_size, 180, settings.min_score), settings.seed
    )
