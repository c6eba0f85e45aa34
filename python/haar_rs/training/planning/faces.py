"""The plan of the bundled face model."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...datasets import Photo
from ...model import AS_IT_IS, LANDMARK_QUANTITIES, Defaults, Merging, Reporting, Screen
from ...model.channels import Bank
from ...model.poses import Pose, layout
from ..config.augmentation import Augmentation, Jitter
from ..config.plan import (
    UNITS_PER_LOGIT,
    AlignerConfig,
    DataConfig,
    Descent,
    Group,
    JudgeConfig,
    Pass,
    PatchConfig,
    Plan,
    RegressorConfig,
    ScreenConfig,
)
from ..config.settings import Settings
from ..data.boxes import LEAST_SIDE, Size
from . import framing
from .appearance import are_mostly_in_colour, have_colour
from .common import (
    AFTER_SCREEN,
    COLOUR_PLANES,
    FAR_PLANES,
    JUDGE_PLANES,
    LINE_PLANES,
    PAIR_TABLES,
    SCREEN_PLANES,
    as_regression,
    judge_planes,
)

_PLANES = SCREEN_PLANES + LINE_PLANES
_SCREEN_SIDE = 14
"""Sizes of faces in windows are given as the side of a square of the same area."""
_FRONTAL = Pose(yaw_spread=25, roll_spread=20)
_FOR_EACH_FACE = 40
"""The most samples a round for each face, so that a small set trains quickly."""
_LEAST_WITH_LANDMARKS = 20
# Real photos bring their own blur and covers, so the augmentation is light.
_AUGMENTATION = Augmentation(
    blurred=0.12,
    covered=0.14,
    masked=0.04,
    cut=0.09,
    cropped=0.1,
    cut_depth=(-0.3, 0.5),
    toned=0.6,
    sharpened=0.2,
    noisy=0.25,
    most_noise=5,
    sketched=0.005,
    tinted=0.5,
    greyed=0.04,
    swapped=0.1,
)
_IN_GREY = replace(_AUGMENTATION, sketched=0.07, framed=0.02)
_SEARCH = replace(PAIR_TABLES, shrinkage=0.2, smoothing=0.6, prior=30, candidates=200)
_MOST_A_ROUND, _SAMPLES = 65536, 200_000
_LENGTH_IN_GREY = 0.7
"""Of that in colour. There are fewer features to choose from, and the file must stay small."""
_LOOKS = (0.025, 0.025, 0.1, 0.0, 0.0, 0.0), (-0.025, -0.025, -0.1, 0.0, 0.0, 0.0)
_LAST_LOOKS = (0.03, -0.03, 0.14, 0.0, 0.0, 0.0), (-0.03, 0.03, -0.14, 0.0, 0.0, 0.0)
_AT_THE_END = Merging(0.4, softness=2.5, floor=-6.5, crowding=4)
_BOX = ("x", "y", "size", "aspect")
_PLACE = ("x", "y", "size", "roll", "yaw")

SCREEN = ScreenConfig(
    planes=_PLANES,
    lengths=(8, 16, 32, 64, 128, 256),
    samples=110_000,
    mining_pixels=5e8,
    loss=0.3,
    least_passed=0.02,
    augmentation=replace(
        _AUGMENTATION, blurred=0.05, covered=0.03, cut=0.07, cropped=0.04, sketched=0.005
    ),
    candidates=1200,
    frontal_loss=0.2,
    upright_share=0.6,
    clear_size=26,
)


def _between_judges(overlap: float) -> Merging:
    return Merging(overlap, roll_gap=20, softness=2, floor=0)


class _Strictness(NamedTuple):
    """How the time is shared among the stages. None of it needs the tables trained again."""

    scale_step: float
    thrift: float
    small_thrift: float
    softness: float
    passes: tuple[Pass, Pass, Pass, Pass]


_STRICTNESS_IN_COLOUR = _Strictness(
    scale_step=2**0.65,
    thrift=1 / 16,
    small_thrift=0.18,
    softness=1.8,
    passes=(
        Pass(_between_judges(0.8), carry=0.3, thrift=1.6),
        Pass(_between_judges(0.8), carry=0.5, thrift=1.1),
        Pass(_between_judges(0.8), _LOOKS, carry=0.52, thrift=0.7),
        Pass(_AT_THE_END, carry=0.8, thrift=1.5),
    ),
)
# In grey a look costs less and tells less, so there are more of them, and higher floors.
_STRICTNESS_IN_GREY = _Strictness(
    scale_step=2**0.6,
    thrift=-0.8,
    small_thrift=0.21,
    softness=1.3,
    passes=(
        Pass(_between_judges(0.74), carry=0.4, thrift=2.6),
        Pass(_between_judges(0.8), _LOOKS, carry=0.5, thrift=3.6),
        Pass(_between_judges(0.8), _LOOKS, carry=0.45, thrift=4.8),
        Pass(_AT_THE_END, _LAST_LOOKS, carry=0.7, thrift=5),
    ),
)


def _strictness(data: DataConfig) -> _Strictness:
    return _STRICTNESS_IN_COLOUR if data.in_colour else _STRICTNESS_IN_GREY


def _box(side: float, aspect: float) -> Size:
    return round(side * math.sqrt(aspect), 1), round(side / math.sqrt(aspect), 1)


def _descent(length: float, samples: int) -> Descent:
    rounds = max(8, samples // _MOST_A_ROUND)
    # Finer entries would not fit the wheel.
    return Descent(round(length), _SEARCH, rounds, samples // rounds, unit=1 / 32)


def _regressor(
    quantities: tuple[str, ...], length: float, samples: int, jitter: Jitter
) -> RegressorConfig:
    descent = as_regression(_descent(length, samples), candidates=200, search_samples=12288)
    return RegressorConfig(quantities, descent, jitter)


def _judges(
    aspect: float, data: DataConfig, mirrors: bool, samples: int
) -> tuple[JudgeConfig, ...]:
    """Each sees more than the one before it, of fewer and better placed candidates."""
    share, augmentation = (1, _AUGMENTATION) if data.in_colour else (_LENGTH_IN_GREY, _IN_GREY)

    passes = _strictness(data).passes

    def patch(side: float, cells: tuple[int, int], zooms: int, least_roll: float) -> PatchConfig:
        zooms *= not data.tiles
        planes = judge_planes(_PLANES, data.in_colour, zooms > 0) + FAR_PLANES * (zooms > 1)
        box = _box(side, aspect)
        return PatchConfig(planes, box, cells, augmentation, mirrors, least_roll=least_roll)

    def correcting(length: int, jitter: Jitter) -> RegressorConfig:
        return _regressor((*_PLACE, "aspect"), share * length, 9 * samples, jitter)

    sorting = JudgeConfig(
        patch=patch(19, (14, 14), zooms=0, least_roll=0),
        passes=(passes[0],),
        jitter=Jitter(shift=0.07, size=0.15, roll=18, yaw=25, stretch=0.03),
        classifier=_descent(share * 1792, 26 * samples),
        negatives=12 * samples,
        negative_weight=5,
        mining_pixels=4e9,
        regressors=(correcting(768, Jitter(0.09, 0.2, 24, 35, 0.03)),),
        overlaps=(0.2, 0.42),
        least_to_correct=0.33,
        real_share=0.55,
        rejects_wrong_rolls=True,
        passed_share=0.24,
        giving_up=4,
    )
    placing = replace(
        sorting,
        patch=patch(23, (17, 18), zooms=1, least_roll=13),
        passes=(passes[1],),
        jitter=Jitter(shift=0.05, size=0.09, roll=10, yaw=15, stretch=0.05, shear=0.05),
        classifier=_descent(share * 1920, 28 * samples),
        negative_weight=10,
        mining_pixels=4.5e9,
        regressors=(correcting(1152, Jitter(0.075, 0.15, 16, 30, 0.03)),),
        overlaps=(0.33, 0.5),
        real_share=0.7,
    )
    checking = replace(
        placing,
        patch=patch(28, (20, 21), zooms=1, least_roll=9),
        passes=(passes[2],),
        jitter=Jitter(shift=0.04, size=0.07, roll=7, yaw=12, stretch=0.05, shear=0.05),
        classifier=_descent(share * 2304, 30 * samples),
        mining_pixels=5.5e9,
        regressors=(correcting(1280, Jitter(0.06, 0.11, 10, 20, 0.03)),),
        overlaps=(0.42, 0.54),
        passed_share=0.5,
    )
    # It sees the head, the neck and the body, which tell a face from an ear or a fist.
    deciding = replace(
        checking,
        patch=patch(24, (22, 23), zooms=2, least_roll=6.5),
        passes=(passes[3],),
        jitter=Jitter(shift=0.03, size=0.05, roll=6, yaw=12, stretch=0.05, shear=0.05),
        classifier=_descent(share * 3072, 36 * samples),
        regressors=(_regressor(_BOX, share * 2048, 16 * samples, Jitter(0.04, 0.07, 7, 15, 0.03)),),
        size_bias=0.04,
        passed_share=None,
    )
    return sorting, placing, checking, deciding


def _aligners(samples: int) -> tuple[AlignerConfig, ...]:
    """The first moves a frame onto the landmarks, and the second finds them in that frame."""
    augmentation = replace(_AUGMENTATION, blurred=0.2, cut=0.04, sketched=0)
    coarse = AlignerConfig(
        PatchConfig(SCREEN_PLANES, (26, 26), (18, 18), augmentation, mirrors=True),
        _regressor(_PLACE, 768, 6 * samples, Jitter(0.06, 0.1, 11, 22, 0.02)),
    )
    quantities = (*_PLACE, "pitch", *LANDMARK_QUANTITIES)
    fine = AlignerConfig(
        PatchConfig(JUDGE_PLANES, (32, 32), (20, 20), augmentation, mirrors=True),
        _regressor(quantities, 1024, 8 * samples, Jitter(0.035, 0.06, 5, 12, 0.02)),
        passes=((AS_IT_IS,), (AS_IT_IS,)),
    )
    return coarse, fine


def _poses(yaw_cuts: Sequence[float] | None, max_roll: float, knows_yaw: bool) -> tuple[Pose, ...]:
    """One of the papers' layouts, or left, right and frontal views for each quarter turn."""
    if yaw_cuts is not None:
        return tuple(layout(yaw_cuts, max_roll))
    turns = layout((), max_roll, roll_step=90)
    if not knows_yaw:
        return tuple(turns)
    frontal = (replace(_FRONTAL, roll=turn.roll) for turn in turns)
    return (*layout((0,), max_roll, roll_step=90), *frontal)


def face_data_config(photos: Sequence[Photo], settings: Settings) -> DataConfig:
    from_photos = settings.negatives_from_photos
    return DataConfig(
        sharp_size=30,
        context=1.3,
        least_sizes=(11.5, 28),
        most_shrink=4,
        scene_pixels=6.6e9,
        most_crops=200_000,
        held_out=1 / 14 if settings.validation is None else settings.validation,
        # Faces that come with a fitted yaw were picked out of their photos, and others were not.
        tiles=framing.has_yaw(photos) if from_photos is None else not from_photos,
        in_colour=have_colour(photos),
        are_faces=True,
    )


def face_plan(photos: Sequence[Photo], name: str, settings: Settings) -> Plan:
    """Tables that have learnt to lean on colour do poorly without it, so grey gets its own."""
    data = face_data_config(photos, settings)
    plan = _plan(photos, name, settings, data)
    # The run in colour leaves monochrome images out, so it needs enough whole photos besides.
    if data.tiles or framing.are_crops(photos, [name]) or not are_mostly_in_colour(photos):
        return plan
    grey = _plan(photos, name, settings, replace(data, in_colour=False))
    groups = (replace(grey.groups[0], aligners=()),)
    return replace(plan, for_grey=replace(grey, groups=groups, task_prefix="in grey, "))


def _plan(photos: Sequence[Photo], name: str, settings: Settings, data: DataConfig) -> Plan:
    sides = framing.sides_of(photos, name, LEAST_SIDE)
    aspect = round(float(np.clip(np.median(sides[:, 0] / sides[:, 1]), 0.7, 1)), 2)
    has_landmarks = framing.count_with_landmarks(photos) >= _LEAST_WITH_LANDMARKS
    knows_yaw = has_landmarks or framing.has_yaw(photos)
    max_roll = 180 if settings.max_roll is None else settings.max_roll
    effort = float(np.clip(_FOR_EACH_FACE * len(sides) / _SAMPLES, 0.01, 1))
    samples, box = int(_SAMPLES * effort), _box(_SCREEN_SIDE, aspect)
    # A tile shows little around its face.
    reach, planes = 2 if data.tiles else 3, _PLANES + COLOUR_PLANES * data.in_colour
    strictness = _strictness(data)
    config = replace(
        SCREEN,
        planes=planes,
        samples=int(SCREEN.samples * effort),
        reach=reach,
        frontal_only_alone=knows_yaw and settings.yaw_cuts is None,
        thrift=strictness.thrift,
    )
    if not data.in_colour:
        augmentation = replace(config.augmentation, sketched=0.08, framed=0.01)
        config = replace(config, augmentation=augmentation)
    group = Group(
        labels=(name,),
        boxes=(box,),
        poses=_poses(settings.yaw_cuts, max_roll, knows_yaw),
        mirrored=frozenset([name]),
        screen=config,
        judges=_judges(aspect, data, knows_yaw, samples),
        aligners=_aligners(samples) if has_landmarks else (),
    )
    screen = Screen(
        window=Bank(planes).window((9 + reach,) * 2),
        views=(),
        object_size=min(box),
        scale_step=strictness.scale_step,
        overhang=0.45,
        unit=1 / UNITS_PER_LOGIT,
        first_layers=8,
        merging=replace(AFTER_SCREEN, overlap=0.46, softness=strictness.softness),
        later_scale_step=2**0.72,
        leniency=0.4,
        small_thrift=strictness.small_thrift,
        pool=3,
    )
    defaults = Defaults(settings.min_size or 24, min(45, max_roll), settings.min_score, 1 / 80)
    defaults = replace(defaults, best_view_past_roll=45)
    reporting = Reporting(
        keeps_shape=False,
        most_outside=0.7,
        small_penalty=10,
        usual_size=48,
        company=3,
        small_company=3.8,
        small_thrift=0.8,
    )
    return Plan(
        (group,),
        screen,
        data,
        defaults,
        settings.seed,
        reporting,
        evens_exposure=True,
    )
