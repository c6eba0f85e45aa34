"""Everything that decides a training run, as data."""

from dataclasses import dataclass

from ..model import AS_IT_IS, Defaults, Look, Merging, Screen
from ..poses import Pose
from .boosting import Fitting
from .distortions import Distortions
from .planes import Box
from .positives import Jitter

ANY_YAW = (-90.0, 90.0)
UNITS_PER_LOGIT = 16
"""The precision of a screen's tables."""


@dataclass(frozen=True)
class ScreenRecipe:
    planes: tuple[Box, ...]
    lengths: tuple[int, ...]
    """The cascade's length at each new mining of negatives."""
    samples: int
    """Positives, and as many negatives."""
    mining_pixels: float
    """The most to scan for one round's negatives."""
    loss: float
    """The share of positive windows that the thresholds may reject in all."""
    least_passed: float
    """The share of a round's negatives that its thresholds pass at least. With few objects,
    this keeps the thresholds from closing in on them."""
    distortions: Distortions
    candidates: int

    @property
    def fitting(self) -> Fitting:
        return Fitting(
            features=1,
            bits=4,
            scale=UNITS_PER_LOGIT,
            shrinkage=0.6,
            smoothing=0.1,
            largest_entry=31,
            lean=True,
            candidates=self.candidates,
            search_samples=min(16384, self.samples // 2),
        )


@dataclass(frozen=True)
class Pass:
    """One use of a trained judge."""

    merging: Merging
    looks: tuple[Look, ...] = (AS_IT_IS,)
    carry: float = 0.0


@dataclass(frozen=True)
class JudgeRecipe:
    planes: tuple[Box, ...]
    box: tuple[float, float]
    cells: tuple[int, int]
    passes: tuple[Pass, ...]
    jitter: Jitter
    """How far off the candidates are that this judge gets."""
    distortions: Distortions
    fitting: Fitting
    rounds: int
    """How many times to make new samples."""
    tables_each_round: int
    samples: int
    """Made of each class in each round. The hardest third are kept."""
    negative_weight: float
    """How many positives a negative counts for. More moves the effort to fewer false alarms."""
    mining_pixels: float
    loss: float | None
    """The share of positives that the threshold rejects, if there is one."""
    regressors: tuple[tuple[str, int], ...]
    """Each quantity, with its number of tables."""
    regression: Fitting
    regression_jitter: Jitter
    """Wider than `jitter`, so that a badly placed candidate is pulled in."""
    mirrors: bool = False
    yaws: tuple[tuple[float, float], ...] = (ANY_YAW,)
    """A classifier is trained for each range."""
    refits: int = 0
    """If not 0, each round also fits the earlier tables again, and so many more rounds do only that."""
    distorted_negatives: float = 1.0
    """The share of negatives that may get distortions. Photos bring plenty of their own."""
    streaks: float = 0.0
    """The share of negatives whose edges are streaked, as those of padded training tiles are."""


@dataclass(frozen=True)
class ClassicRecipe:
    """The published layered cascade, which takes the place of the screen and the judges."""

    variant: str = "real"


@dataclass(frozen=True)
class LabelPlan:
    name: str
    box: tuple[float, float]
    """The object's size in the screen's window."""
    poses: tuple[Pose, ...]
    mirror: bool
    """Whether the object's mirror image is the same kind of object."""
    screen: ScreenRecipe | ClassicRecipe
    judges: tuple[JudgeRecipe, ...]


@dataclass(frozen=True)
class Intake:
    """How photos become objects and scenes."""

    crop_size: float
    """Objects are kept at this shorter side or up to twice it."""
    context: float
    """The surroundings kept on each side of an object, in its sizes."""
    least_size: float
    """The smallest negative, in the pixels of a scene."""
    scene_shrink: int
    """Photos are reduced by this factor to become scenes."""
    scene_pixels: float
    """The most pixels of scenes to keep."""
    most_objects: int
    held_out: float
    """The share of groups and backgrounds that is not trained on."""
    tiles: bool
    """Whether the photos only hold cut-out objects, and so have no negatives."""


@dataclass(frozen=True)
class Plan:
    labels: tuple[LabelPlan, ...]
    screen: Screen
    """The window and its spacing, with no views yet."""
    intake: Intake
    defaults: Defaults
    seed: int
