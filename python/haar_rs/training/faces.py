"""The recipe of the bundled face model."""

from dataclasses import replace

from ..model import Defaults, Screen
from ..poses import ROLL_STEP, layout
from .distortions import Distortions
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

SCREEN = ScreenRecipe(
    planes=SCREEN_PLANES,
    lengths=(8, 16, 32, 64, 128, 256),
    samples=100_000,
    mining_pixels=4e8,
    loss=0.15,
    least_passed=0.02,
    distortions=Distortions(blurred=0.2, most_blur=0.05, covered=0.08, cut=0.04),
    candidates=1000,
)
SORTING_JUDGE = JudgeRecipe(
    planes=JUDGE_PLANES,
    box=(20, 20),
    cells=(14, 14),
    passes=(Pass(BETWEEN_JUDGES),),
    jitter=Jitter(shift=0.065, size=0.12, roll=16, yaw=25),
    distortions=Distortions(),
    fitting=PAIR_TABLES,
    rounds=6,
    tables_each_round=192,
    samples=160_000,
    negative_weight=5,
    mining_pixels=1.2e9,
    loss=0.025,
    regressors=(("x", 256), ("y", 256), ("size", 384), ("roll", 384), ("yaw", 256)),
    regression=REGRESSION,
    regression_jitter=Jitter(shift=0.09, size=0.18, roll=22, yaw=35),
    mirrors=True,
    streaks=0.3,
)
ALIGNING_JUDGE = replace(
    SORTING_JUDGE,
    box=(26, 26),
    cells=(19, 19),
    jitter=Jitter(shift=0.045, size=0.08, roll=8, yaw=15),
    negative_weight=10,
    mining_pixels=2e9,
    loss=0.02,
    regression_jitter=Jitter(shift=0.07, size=0.14, roll=14, yaw=30),
)
DECIDING_JUDGE = replace(
    ALIGNING_JUDGE,
    box=(28, 28),
    cells=(20, 20),
    passes=(Pass(AT_THE_END, looks(shift=0.03, size=0.09, roll=6, yaw=20), carry=0.3),),
    jitter=Jitter(shift=0.028, size=0.045, roll=5, yaw=10),
    rounds=8,
    tables_each_round=128,
    samples=100_000,
    mining_pixels=4e9,
    loss=None,
    yaws=((-25, 25), (15, 58), (45, 90)),
    regressors=(("x", 128), ("y", 128), ("size", 128), ("roll", 192), ("yaw", 256)),
    regression_jitter=Jitter(shift=0.04, size=0.08, roll=8, yaw=15),
)


def face_plan(name: str, settings: Settings) -> Plan:
    """Left and right for each quarter turn, unless the settings name one of the papers' layouts."""
    cuts = settings.yaw_cuts
    max_roll = 180 if settings.max_roll is None else settings.max_roll
    poses = layout((0,), max_roll, 90) if cuts is None else layout(cuts, max_roll, ROLL_STEP)
    # Each of many views may lose more, since a face is near several.
    recipe = SCREEN if cuts is None else replace(SCREEN, lengths=SCREEN.lengths[:-1], loss=0.25)
    label = LabelPlan(
        name, (16, 16), tuple(poses), True, recipe, (SORTING_JUDGE, ALIGNING_JUDGE, DECIDING_JUDGE)
    )
    screen = Screen(
        window=Bank(SCREEN_PLANES).window((12, 12)),
        views=(),
        object_size=16,
        scale_step=2 ** (1 / 3),
        overhang=0.2,
        unit=1 / UNITS_PER_LOGIT,
        first_layers=4,
        merging=AFTER_SCREEN,
    )
    intake = Intake(
        crop_size=32,
        context=14 / 36,
        least_size=24,
        scene_shrink=1,
        scene_pixels=1e9,
        most_objects=200_000,
        held_out=1 / 12 if settings.validation is None else settings.validation,
        tiles=not settings.negatives_from_photos,
    )
    defaults = Defaults(
        settings.min_size or 24, min(45, max_roll), settings.min_score, grows_above=1920 * 1080
    )
    return Plan((label,), screen, intake, defaults, settings.seed)
