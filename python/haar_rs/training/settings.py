"""The options of a training run, checked. None leaves a choice to the trainer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..checks import number, one_of, whole_number
from ..errors import ArgumentError, ArgumentTypeError
from ..poses import YAW_CUTS
from .recipes import ClassicRecipe

PRESETS = ("object", "faces")


@dataclass(frozen=True)
class Settings:
    """Each field is a keyword of `train`. docs/training.md explains them."""

    seed: int = 0
    preset: str = "object"
    window: tuple[float, float] | None = None
    min_size: float | None = None
    mirror: bool | None = None
    max_roll: float | None = None
    views: str | Sequence[float] | None = None
    jitter: float = 1.0
    validation: float | None = None
    negatives_from_photos: bool | None = None
    length: int | None = None
    min_score: float = 0.5
    memory_budget: float | None = None
    variant: str | ClassicRecipe | None = None

    def __post_init__(self) -> None:
        whole_number("seed", self.seed, 0)
        one_of("preset", self.preset, PRESETS)
        ranges = {
            "min_size": (4, 1e5),
            "max_roll": (0, 180),
            "jitter": (0, 3),
            "validation": (0, 0.9),
            "min_score": (0, 1),
            "memory_budget": (0.5, 1e6),
        }
        for name, limits in ranges.items():
            if (value := getattr(self, name)) is not None or name in ("jitter", "min_score"):
                object.__setattr__(self, name, number(name, value, *limits))
        if self.length is not None:
            whole_number("length", self.length, 16, 8192)
        for name in ("mirror", "negatives_from_photos"):
            if getattr(self, name) not in (None, True, False):
                raise ArgumentTypeError(f"{name} must be True, False or None")
        if self.window is not None:
            sides = _numbers("window", self.window, 8, 120)
            if len(sides) != 2:
                raise ArgumentError(f"window is a width and a height, not {self.window!r}")
            object.__setattr__(self, "window", sides)
        _ = self.yaw_cuts, self.classic

    @property
    def yaw_cuts(self) -> tuple[float, ...] | None:
        if isinstance(self.views, str):
            return YAW_CUTS[one_of("views", self.views, YAW_CUTS)]
        return None if self.views is None else _numbers("views", self.views, 0, 89)

    @property
    def classic(self) -> ClassicRecipe | None:
        if self.variant is None or isinstance(self.variant, ClassicRecipe):
            return self.variant
        return ClassicRecipe(one_of("variant", self.variant, ("discrete", "real", "improved")))


def _numbers(name: str, values: Any, least: float, most: float) -> tuple[float, ...]:
    if not isinstance(values, Sequence) or isinstance(values, str) or len(values) > 8:
        raise ArgumentTypeError(f"{name} must be a few numbers, not {values!r}")
    return tuple(number(name, value, least, most) for value in values)
