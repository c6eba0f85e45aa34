"""A trained model as plain data. docs/model-format.md explains each field."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .poses import Pose

NEVER = -32768
"""A threshold that rejects no window."""
HALO = 4
"""Cells on each side of a window that local normalisation reads."""

Look = tuple[float, float, float, float, float, float]
"""A change to a candidate's x, y, size, aspect, roll and yaw, in the regressors' units."""
AS_IT_IS: Look = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0)


LANDMARK_QUANTITIES = tuple(f"landmark {number} {axis}" for number in range(5) for axis in "xy")


@dataclass(frozen=True)
class Channel:
    """An input plane with one byte for each cell."""

    source: str
    """One of "luma", "cb", "cr", or "aspect" for how far the patch was stretched."""
    zoom: float = 1.0
    """The side of the area that it shows, in sides of the window."""


@dataclass(frozen=True, eq=False)
class Window:
    """A window's cells of 2x2 pixels, and the planes of bytes that features read."""

    cells: tuple[int, int]
    steps: NDArray[np.uint8]
    """A row for each plane after the inputs: an operation and four (plane, x, y)."""
    margin: int | None = None
    """Normalise by the cells inside this margin, or with None, locally."""
    channels: tuple[Channel, ...] = ()
    """The input planes that follow the four of grey pixels."""

    @property
    def patch_size(self) -> tuple[int, int]:
        """The width and height in pixels of the window and its halo."""
        halo = 2 * HALO if self.margin is None else 0
        return 2 * (self.cells[0] + halo), 2 * (self.cells[1] + halo)


@dataclass(frozen=True, eq=False)
class Cascade:
    features: NDArray[Any]
    """(tables, features of each, 8) bytes: (plane, x, y) twice, a bias and a shift.

    A classic cascade has 22 floats: four (x, y, width, height, weight), a centre and a scale.
    """
    bits: int
    """Each feature has 2 ** bits bins."""
    tables: NDArray[np.int8]
    layer_ends: NDArray[np.int32]
    thresholds: NDArray[np.int16]
    restarts: bool = False

    def __len__(self) -> int:
        return len(self.tables)


@dataclass(frozen=True)
class Merging:
    """Non-maximum suppression: when a candidate joins a stronger one, or is hidden by it."""

    overlap: float
    roll_gap: float = 180.0
    inside: float = 1.0
    softness: float = 1.0
    floor: float = -1e9
    crowding: float = 0.0


@dataclass(frozen=True, eq=False)
class View:
    label: int | None
    """With None, its candidates go to the stages that all labels share."""
    pose: Pose
    box: tuple[float, float]
    """The object's width and height in the window's pixels, before its roll."""
    cascade: Cascade
    offset: float = 0.0
    """Logits added to the score, so that scores mean the same in every view."""
    only_alone: bool = False
    """Whether it runs only in a search that needs no other view, since others cover its poses."""
    min_size: float = 0.0
    """Its objects' least shorter side, which applies when the labels' own sizes do."""


@dataclass(frozen=True, eq=False)
class Screen:
    window: Window
    views: tuple[View, ...]
    object_size: float
    scale_step: float
    overhang: float
    unit: float
    first_layers: int
    merging: Merging
    stride: int = 2
    """A level's pixels from one window to the next. It can be 1 only if `is_layered`."""
    later_scale_step: float | None = None
    """In place of `scale_step`, from the second level on."""
    leniency: float = 0.0
    """Logits added to each window's score for each doubling of the size, up to two."""
    small_thrift: float = 0.0
    """A window that is h halvings under the usual size loses h² times this many logits."""
    pool: int = 0
    """The windows in each square of this side give one candidate. With 0, each gives its own."""

    @property
    def is_layered(self) -> bool:
        """Whether the features are Haar features that are binned in integers."""
        return any(view.cascade.features.dtype == np.int16 for view in self.views)

    @property
    def is_classic(self) -> bool:
        """Whether the features are Haar features on integral images, as published."""
        return any(view.cascade.features.dtype != np.uint8 for view in self.views)


@dataclass(frozen=True, eq=False)
class Estimator:
    """A classifier: a cascade whose score, times `unit`, plus `offset`, is a logit."""

    cascade: Cascade
    unit: float
    offset: float = 0.0
    least_yaw: float = 0.0
    """A classifier is skipped when `max_yaw` is below this."""


@dataclass(frozen=True)
class Output:
    """An estimate of a quantity: the sum of its tables' entries, times `unit`, plus `offset`."""

    quantity: str
    unit: float
    offset: float = 0.0


@dataclass(frozen=True, eq=False)
class Regressor:
    """Tables for several outputs, which share their features."""

    features: NDArray[np.uint8]
    bits: int
    tables: NDArray[np.int8]
    """(outputs, tables, entries)."""
    outputs: tuple[Output, ...]

    @property
    def has_experts(self) -> bool:
        return any(output.quantity == "expert" for output in self.outputs)


@dataclass(frozen=True, eq=False)
class Judge:
    """A stage that rescores each candidate on a patch of its own, and corrects its box."""

    window: Window
    box: tuple[float, float]
    mirrors: bool
    classifiers: tuple[Estimator, ...]
    regressors: tuple[Regressor, ...]
    carry: float
    merging: Merging
    looks: tuple[Look, ...] = (AS_IT_IS,)
    stretches: bool = True
    """Whether a candidate of any shape is stretched to `box`. Otherwise only its area counts."""
    least_roll: float = 0.0
    """A candidate with a smaller roll is cut upright, which is much faster."""


@dataclass(frozen=True, eq=False)
class Regression:
    """A stage that describes objects and rejects none. Its patches are cut as a judge's are."""

    window: Window
    box: tuple[float, float]
    mirrors: bool
    regressor: Regressor
    looks: tuple[Look, ...] = (AS_IT_IS,)
    stretches: bool = True


@dataclass(frozen=True, eq=False)
class Label:
    name: str
    judges: tuple[Judge, ...] = ()
    midpoint: float = 0.0
    """The logit that is reported as a score of 0.5."""
    slope: float = 1.0
    aligners: tuple[Regression, ...] = ()
    """The stages that find the landmarks and the pose of each reported object."""
    min_size: float = 0.0
    """Its objects' least shorter side, which applies unless `detect` is given a `min_size`."""
    log_sizes: tuple[float, float] | None = None
    """The mean and the deviation of the logarithm of their sizes, which the labeller heeds."""


@dataclass(frozen=True)
class Defaults:
    """What `Detector.detect` uses for the options that it is not given."""

    min_size: float
    max_roll: float = 180.0
    min_score: float = 0.5
    min_size_share: float = 0.0
    """The default `min_size` is at least this share of the image's shorter side."""
    best_view_only: bool = False
    coarse_to_fine: bool = False
    best_view_past_roll: float | None = None
    """A `max_roll` above this turns `best_view_only` on, since it runs many more views."""

    def shortcuts(self, max_roll: float) -> tuple[bool, bool]:
        is_wide = self.best_view_past_roll is not None and max_roll > self.best_view_past_roll
        return self.best_view_only or is_wide, self.coarse_to_fine


@dataclass(frozen=True)
class Reporting:
    """How candidates become reported objects."""

    keeps_shape: bool = True
    """Whether a box under `min_size` grows as a whole, or only where it is too short."""
    most_outside: float = 0.5
    """The share of a box's side that may lie outside the image."""
    small_penalty: float = 0.0
    """An object that is h halvings under `usual_size` loses h times this many logits."""
    usual_size: float = 0.0
    """In pixels. With a `min_size_share`, it follows the image's size."""
    company: float = 0.0
    """The most logits that an object gains from a clear one of its size beside it."""
    small_thrift: float = 0.0
    """To go on to judge n, a lone candidate needs n·h² times this many logits more."""
    small_company: float = 0.0
    """What `company` grows by for each halving."""


@dataclass(frozen=True, eq=False)
class GreyStages:
    """What takes the place of the screen and of the one label's judges in monochrome images."""

    screen: Screen
    judges: tuple[Judge, ...]
    midpoint: float
    slope: float


@dataclass(frozen=True, eq=False)
class Model:
    labels: tuple[Label, ...]
    screen: Screen
    defaults: Defaults
    card: dict[str, Any] = field(default_factory=dict)
    """How the model was trained, as plain JSON values."""
    judges: tuple[Judge, ...] = ()
    """Those that all labels share."""
    labeller: Regression | None = None
    """Chooses the label of what the shared judges pass."""
    reporting: Reporting = Reporting()
    evens_exposure: bool = False
    """Whether a dark or flat image is stretched to the whole range of levels."""
    grey_stages: GreyStages | None = None

    @property
    def for_grey(self) -> "Model | None":
        """The model as it runs on monochrome images, if that differs."""
        if (grey := self.grey_stages) is None:
            return None
        own = (
            replace(label, judges=grey.judges, midpoint=grey.midpoint, slope=grey.slope)
            for label in self.labels
        )
        return replace(self, labels=tuple(own), screen=grey.screen, grey_stages=None)

    @property
    def all_judges(self) -> tuple[Judge, ...]:
        return (*self.judges, *(judge for label in self.labels for judge in label.judges))
