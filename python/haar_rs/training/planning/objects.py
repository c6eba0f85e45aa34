"""A plan for anyone's objects, chosen from their boxes. All labels share its stages."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...datasets import Photo
from ...errors import ArgumentError, DatasetError
from ...model import Defaults, Merging, Reporting, Screen
from ...model.channels import Bank
from ...model.poses import Pose
from ...model.strictness import looks
from ..config.augmentation import Augmentation, Jitter
from ..config.plan import (
    UNITS_PER_LOGIT,
    Descent,
    Group,
    JudgeConfig,
    LabellerConfig,
    Pass,
    PatchConfig,
    Plan,
    RegressorConfig,
    ScreenConfig,
)
from ..config.settings import Settings
from ..data.boxes import LEAST_SIDE, Floats
from . import budgets, framing
from .appearance import Appearance, have_colour
from .common import (
    ASPECT_PLANES,
    COLOUR_PLANES,
    JUDGE_PLANES,
    PAIR_TABLES,
    SCREEN_PLANES,
    as_regression,
    judge_planes,
)

_SCREEN_SIDE = 16
"""The side of a square with the area that the usual object has in the screen's window."""
_LEAST_SIZE, _LONGEST_SIDE, _MOST_ELONGATION = 10, 240, 30
"""A box's least shorter side in that window, unless it would then be too long."""
_SHAPE_STEP = 1.9
"""The ratio of one shape's aspect to the next one's."""
_SHARED_BY_SHAPES = 0.1
"""In logarithms of the aspect: how much further off than the nearest shape another may be."""
_RAREST_SHAPE = 0.03
"""A shape gets views if it has this share of some label's boxes."""
_ENOUGH_FOR_A_LONG_SCREEN, _ENOUGH_FOR_ODDS = 250, 100
"""Boxes. With fewer than the second, too few are held out to tell a window's odds."""
_AUGMENTATION = Augmentation(blurred=0.25, most_blur=0.05, covered=0.2, cut=0.08, greyed=0.02)


def _shapes(sides: Sequence[Floats], settings: Settings) -> list[float]:
    """Aspects that lie near nearly all of the boxes, the most usual one first."""
    if settings.window:
        return [settings.window[0] / settings.window[1]]
    aspects = [np.log(each[:, 0] / each[:, 1]) for each in sides]
    middle, step = float(np.median(np.concatenate(aspects))), math.log(_SHAPE_STEP)
    if (usual := framing.elongation(math.exp(middle))) > 1.5 * _MOST_ELONGATION:
        raise DatasetError(
            f"the boxes are about {usual:.0f} times as long as wide, and the limit is "
            f"{_MOST_ELONGATION}; label a shorter part of the object"
        )
    places = {0}
    for own in aspects:
        nearest, counts = np.unique(np.rint((own - middle) / step).astype(int), return_counts=True)
        places.update(nearest[counts >= max(3, _RAREST_SHAPE * len(own))].tolist())
        places.add(int(nearest[counts.argmax()]))
    limits = 1 / _MOST_ELONGATION, _MOST_ELONGATION
    wanted = (
        math.exp(middle + place * step) for place in sorted(places, key=lambda at: (abs(at), at))
    )
    return list(dict.fromkeys(float(np.clip(aspect, *limits)) for aspect in wanted))


def _least_of_each_shape(aspects: Sequence[float], sides: Sequence[Floats]) -> tuple[float, ...]:
    """The shorter side to search each shape from. The most usual shape is searched at any size."""
    every = np.concatenate(sides)
    misfits = np.abs(np.log(every[:, :1] / every[:, 1:]) - np.log(aspects))
    # A view also finds the boxes that are a little nearer to its neighbour.
    suited = misfits.min(axis=1) + _SHARED_BY_SHAPES >= misfits.T
    shorter = (every[own].min(axis=1) for own in suited[1:])
    return 0.0, *(round(budgets.least_to_expect(own), 1) if len(own) else 0.0 for own in shorter)


def _object_size(aspects: Sequence[float], sides: Sequence[Floats], settings: Settings) -> float:
    """The shorter side of every shape in the screen's window."""
    longest = _LONGEST_SIDE // max(map(framing.elongation, aspects))
    if settings.window:
        if longest < framing.LEAST_WINDOW_SIDE:
            raise ArgumentError(f"window is over {_MOST_ELONGATION} times as long as wide")
        return min(settings.window)
    # Enlarging small objects shows nothing more, and slows every scan.
    small = min(float(np.quantile(each.min(axis=1), 0.1)) for each in sides)
    size = min(framing.shorter_side(aspects[0], _SCREEN_SIDE), max(_LEAST_SIZE, round(1.2 * small)))
    return min(size, longest)


def screen_config(count: int, in_colour: bool, samples: int, settings: Settings) -> ScreenConfig:
    """A longer screen leaves the judges less to do, but learns a few objects by heart."""
    return ScreenConfig(
        planes=SCREEN_PLANES + COLOUR_PLANES * in_colour,
        lengths=(8, 16, 32, 64, 128)[: 4 if count < _ENOUGH_FOR_A_LONG_SCREEN else 5],
        samples=samples // 2,
        mining_pixels=3e7 * budgets.effort(settings) ** 2,
        loss=0.07,
        least_passed=0.15,
        augmentation=_AUGMENTATION,
        candidates=200,
        warp=0.1 * settings.jitter,
    )


def _patch(aspect: float, side: float, margin: float, in_colour: bool, wide: bool) -> PatchConfig:
    """Candidates are stretched to one shape, which goes half of the way to the usual object's."""
    shape = float(np.clip(aspect**0.5, 0.4, 2.5))
    box = round(side * shape**0.5), round(side / shape**0.5)
    across, down = (round(length / 2 + margin * side) for length in box)
    planes = judge_planes(JUDGE_PLANES if side > 20 else SCREEN_PLANES, in_colour, wide)
    return PatchConfig(planes + ASPECT_PLANES, box, (across, down), _AUGMENTATION, stretches=True)


def judges(
    aspect: float,
    poses: Sequence[Pose],
    in_colour: bool,
    has_surroundings: bool,
    samples: int,
    settings: Settings,
) -> tuple[JudgeConfig, ...]:
    """The first drops most candidates and frames the rest roughly. The second does so finely."""
    tilt, turns = poses[0].roll_spread, any(pose.roll for pose in poses)
    length, effort = settings.length or budgets.LENGTH, budgets.effort(settings)
    quantities = ["x", "y", "size", "aspect"]
    quantities += ["roll"] * bool(turns or settings.max_roll) + ["yaw"] * bool(settings.yaw_cuts)

    def jitter(shift: float, size: float, stretch: float, of_tilt: float) -> Jitter:
        varied = Jitter(shift, size, 0, 0, stretch, shear=0.05).times(settings.jitter)
        return replace(varied, roll=of_tilt * (tilt if "roll" in quantities else 2 * tilt))

    def regressors(tables: int, rounds: int, errors: Jitter) -> tuple[RegressorConfig, ...]:
        tables = max(48, round(tables * min(1, length / budgets.LENGTH)))
        descent = as_regression(classifier(tables, rounds), candidates=96, search_samples=4096)
        descent = replace(descent, smoothing=0.25, rate=0.5)
        return (RegressorConfig(tuple(quantities), descent, errors),)

    def classifier(tables: int, rounds: int) -> Descent:
        search = replace(PAIR_TABLES, shrinkage=0.2, candidates=140, search_samples=8192)
        return Descent(tables, search, rounds, samples // 2, passes=2, batch=256)

    rough = JudgeConfig(
        patch=_patch(aspect, 18, 0.25 * has_surroundings, in_colour, wide=False),
        passes=(Pass(Merging(overlap=0.6, roll_gap=20, floor=0), carry=0.2, thrift=1.5),),
        jitter=jitter(0.08, 0.13, 0.1, 0.6),
        classifier=classifier(max(1, length // 2), 10),
        negatives=12 * samples,
        negative_weight=3,
        mining_pixels=3300 * samples * effort,
        regressors=regressors(288, 8, jitter(0.13, 0.2, 0.15, 0.8)),
        overlaps=(0.25, 0.45),
        real_share=0.3,
        passed_share=0.15,
    )
    # An object that looks the same upside down is found twice, and the two rolls have no mean.
    final = Merging(
        0.45, 25 if turns else 180, inside=0.5 if turns else 1, softness=1.2, crowding=5
    )
    fine = replace(
        rough,
        patch=replace(
            _patch(aspect, 26, 0.2 * has_surroundings, in_colour, has_surroundings),
            augmentation=replace(_AUGMENTATION, covered=0.45, cut=0.13),
        ),
        passes=(
            # A box on a part of an object may be right at another size, so the looks differ much.
            Pass(Merging(0.7, roll_gap=20, floor=-2.5), looks(0.05, 0.18, 0, 0)[:3], carry=0.2),
            Pass(final, looks(0.04, 0.08, 0, 0)[:3], carry=0.5),
        ),
        jitter=replace(jitter(0.045, 0.06, 0.05, 0.75), shear=0.1 * settings.jitter),
        classifier=classifier(length, 20),
        negative_weight=10,
        regressors=regressors(1024, 13, jitter(0.055, 0.08, 0.07, 0.55)),
        overlaps=(0.55, 0.7),
        near_misses=20,
        passed_share=None,
    )
    return rough, fine


def _labeller(
    judge: JudgeConfig, patch: PatchConfig, count: int, turns: bool, settings: Settings
) -> LabellerConfig:
    length = round(min(1248, 288 + 96 * count) * budgets.effort(settings))
    # Boxes fit less well in new photos than in those that the judges learnt from.
    jitter = judge.jitter.times(1.4)
    # A turned object keeps its label, though its box would no longer fit it.
    jitter = replace(jitter, roll=jitter.roll * (2.5 if turns else 1))
    # Labels may differ in nothing but their colour.
    patch = replace(patch, augmentation=replace(_AUGMENTATION, greyed=0))
    classifier = replace(judge.classifier, length=length, rounds=22, smoothing=0.3)
    return LabellerConfig(patch, classifier, jitter, (looks(0.03, 0.05, 0, 0)[1:],))


def _log_sizes(sides: Floats) -> tuple[float, float]:
    """A label of few boxes is taken to vary more than they show."""
    logs = np.log(sides.prod(axis=1)) / 2
    return round(float(logs.mean()), 3), round(math.sqrt(logs.var() + 0.03 + 0.2 / len(logs)), 3)


def _symmetries(
    photos: Sequence[Photo], labels: Sequence[str], settings: Settings
) -> tuple[frozenset[str], frozenset[str]]:
    """The labels that may be mirrored, and those that may be turned."""
    appearance = Appearance(photos, labels)
    mirrored = frozenset(labels if settings.mirror else ())
    is_oriented = settings.yaw_cuts or settings.window or any(photo.rolls.any() for photo in photos)
    turned = (
        frozenset[str]() if is_oriented or settings.max_roll is not None else appearance.turned()
    )
    return appearance.mirrored() if settings.mirror is None else mirrored, turned


def object_plan(
    photos: Sequence[Photo], backgrounds: Sequence[Photo], labels: Sequence[str], settings: Settings
) -> Plan:
    sides = [framing.sides_of(photos, label, LEAST_SIDE) for label in labels]
    mirrored, turned = _symmetries(photos, labels, settings)
    both_ways = [
        np.concatenate([own, own[:, ::-1]]) if label in turned else own
        for label, own in zip(labels, sides, strict=True)
    ]
    aspects = _shapes(both_ways, settings)
    size = _object_size(aspects, sides, settings)
    boxes = tuple(framing.box_of(aspect, size) for aspect in aspects)
    poses = framing.poses_of(photos, labels, aspects[0], settings)
    views = [(box, pose) for box in boxes for pose in poses]
    framing.check_view_count(len(views))

    # A crop has no surroundings to learn from.
    are_crops = framing.are_crops(photos, labels)
    in_colour = have_colour(photos)
    cells = framing.cells_around(views, 0 if are_crops else 0.14 * size)
    samples = budgets.sample_count(
        math.prod(2 * side + 16 for side in max(boxes, key=math.prod)) / 4, settings
    )
    # One label has less to learn.
    samples = samples if labels[1:] else samples * 3 // 5
    count = sum(map(len, sides))
    config = screen_config(count, in_colour, samples, settings)
    if count >= _ENOUGH_FOR_ODDS and settings.validation != 0:
        config = replace(config, least_logit=-5)
    screen = Screen(
        window=Bank(config.planes).window(cells),
        views=(),
        object_size=size,
        scale_step=2 ** (1 / 2),
        overhang=0.3,
        unit=1 / UNITS_PER_LOGIT,
        first_layers=4,
        merging=Merging(overlap=0.5, roll_gap=45),
    )
    own_judges = judges(aspects[0], poses, in_colour, not are_crops, samples, settings)
    min_sizes = tuple(budgets.least_size(own, size, are_crops, settings) for own in sides)
    # Labels may differ in small details, so large objects are seen larger.
    usual = float(np.median(np.sqrt(np.concatenate(sides).prod(axis=1))))
    detail = _patch(
        aspects[0], np.clip(0.75 * usual, 26, 40), 0.06 * (not are_crops), in_colour, False
    )
    labeller = None
    if labels[1:]:
        labeller = _labeller(own_judges[-1], detail, len(labels), bool(turned), settings)
    group = Group(
        tuple(labels), boxes, poses, mirrored, config, own_judges, turned, labeller, (), min_sizes
    )
    # Crops are often enlarged, and say little of the sizes in photos.
    if labeller and not are_crops:
        group = replace(group, log_sizes=tuple(map(_log_sizes, sides)))
    if not are_crops and settings.min_size is None:
        group = replace(group, view_min_sizes=_least_of_each_shape(aspects, both_ways))
    small = min(float(np.quantile(own.min(axis=1), 0.1)) for own in sides) * (not are_crops)
    longest = max(boxes, key=math.prod)
    data = budgets.data_config(
        [*photos, *backgrounds], longest, min(min_sizes), in_colour, settings
    )
    return Plan(
        (group,),
        screen,
        data,
        Defaults(min(min_sizes), 180, settings.min_score, best_view_only=True),
        settings.seed,
        Reporting(keeps_shape=False, most_outside=0.6, small_penalty=4, usual_size=round(small)),
        evens_exposure=True,
        refits_on_all=data.held_out > 0,
    )
