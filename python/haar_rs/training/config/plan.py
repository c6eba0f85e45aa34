"""Everything that decides a training run, as data."""

import math
from dataclasses import dataclass, replace

from ...model import AS_IT_IS, Defaults, Look, Merging, Reporting, Screen, Window
from ...model.channels import Bank, Box
from ...model.poses import Pose
from .augmentation import Augmentation, Jitter
from .classic import LayeredConfig

UNITS_PER_LOGIT = 16
"""The precision of a screen's tables."""


@dataclass(frozen=True)
class Fitting:
    """The form of the weak classifiers, and how hard to look for them. See training/fit.rs."""

    features: int
    bits: int
    scale: float
    shrinkage: float
    smoothing: float = 0.0
    prior: float = 2.0
    largest_entry: int = 127
    residual_limit: float | None = None
    lean: bool = False
    candidates: int = 400
    search_samples: int = 16384

    @property
    def work(self) -> float:
        """Roughly, the time to find one table, in fifths of the time to make a patch."""
        return self.features * self.candidates * self.search_samples / 1500


@dataclass(frozen=True)
class Descent:
    """How the tables of several outputs are trained. See stages/descent.py."""

    length: int
    search: Fitting
    """How its features are chosen."""
    rounds: int
    samples: int
    """Made anew in each round."""
    passes: int = 1
    """Over each round's samples."""
    rate: float = 4.0
    """About how far a typical sample moves its own values at first."""
    batch: int = 512
    smoothing: float = 0.5
    unit: float = 1 / 40
    """The value of one step in a finished table. Finer ones only make the file larger."""

    @property
    def work(self) -> float:
        return self.length * self.search.work + self.rounds * self.samples * (6 + self.passes)


@dataclass(frozen=True)
class ScreenConfig:
    planes: tuple[Box, ...]
    lengths: tuple[int, ...]
    """The cascade's length at each new mining of hard negatives."""
    samples: int
    """Positives, and as many negatives."""
    mining_pixels: float
    """The most to scan for one round's negatives."""
    loss: float
    """The share of positive windows that the thresholds may reject in all."""
    least_passed: float
    """The share of a round's negatives that its thresholds pass at least. With few objects,
    this keeps the thresholds from closing in on them."""
    augmentation: Augmentation
    candidates: int
    frontal_loss: float | None = None
    """The loss of the views at no yaw, where there are others."""
    frontal_only_alone: bool = False
    """Whether the finished model leaves frontal objects to the other views, when those run."""
    thrift: float = 0.0
    """Logits by which the finished model's thresholds are higher, as in a `Pass`."""
    least_logit: float = -math.inf
    """They rise further if they would pass windows whose log odds of an object are under this."""
    upright_share: float = 0.0
    """The share of positives that stay near the middle of a view's range of roll."""
    clear_size: float = 1.0
    """Smaller objects are drawn less often. A short cascade pays for blur with many windows."""
    reach: int = 2
    """How many cells past the object's box its features may lie."""
    warp: float = 0.0
    """The most that a positive is stretched or slanted."""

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

    def at(self, pose: Pose) -> "ScreenConfig":
        return self if pose.yaw else replace(self, loss=self.frontal_loss or self.loss)


@dataclass(frozen=True)
class PatchConfig:
    """What a stage after the screen sees of a candidate."""

    planes: tuple[Box, ...]
    box: tuple[float, float]
    cells: tuple[int, int]
    augmentation: Augmentation
    mirrors: bool = False
    stretches: bool = False
    least_roll: float = 0.0

    @property
    def window(self) -> Window:
        spare = (cells - side / 2 for cells, side in zip(self.cells, self.box, strict=True))
        return Bank(self.planes).window(self.cells, max(0, round(min(spare) / 2)))


@dataclass(frozen=True)
class RegressorConfig:
    quantities: tuple[str, ...]
    descent: Descent
    jitter: Jitter


@dataclass(frozen=True)
class Pass:
    """One use of a trained judge."""

    merging: Merging
    looks: tuple[Look, ...] = (AS_IT_IS,)
    carry: float = 0.0
    thrift: float = 0.0
    """Logits by which the finished model's floor is higher than that in training. The later
    judges have then learnt from more candidates than they get."""


@dataclass(frozen=True)
class JudgeConfig:
    patch: PatchConfig
    passes: tuple[Pass, ...]
    jitter: Jitter
    """That of the positives which are made from true boxes."""
    classifier: Descent
    negatives: int
    """The most to mine."""
    negative_weight: float
    """How many positives a negative counts for. More moves the effort to fewer false alarms."""
    mining_pixels: float
    regressors: tuple[RegressorConfig, ...]
    overlaps: tuple[float, float] = (0.3, 0.5)
    """A candidate is a negative under the first overlap, and a positive from the second."""
    least_to_correct: float = 1.0
    """Regressors also learn from candidates of this overlap, and so pull in badly placed ones."""
    real_share: float = 0.0
    """The share of the positives that are candidates of the earlier stages."""
    near_misses: int = 0
    """So many badly placed boxes on each object are added to the candidates."""
    rejects_wrong_rolls: bool = False
    """Whether a candidate that has an object the wrong way up is a negative."""
    size_bias: float = 0.0
    """Added to the logarithm of the size. A box that may be misplaced overlaps its object more if
    it is a little large."""
    passed_share: float | None = None
    """If given, the classifier's offset is set so that this share of held-out negatives scores
    over zero. Otherwise zero is where the two classes weigh the same."""
    giving_up: float = 100.0
    """A sample that is so many logits on the wrong side counts half, and beyond that ever less."""


@dataclass(frozen=True)
class LabellerConfig:
    patch: PatchConfig
    classifier: Descent
    jitter: Jitter
    passes: tuple[tuple[Look, ...]]


@dataclass(frozen=True)
class AlignerConfig:
    patch: PatchConfig
    regressor: RegressorConfig
    passes: tuple[tuple[Look, ...], ...] = ((AS_IT_IS,),)
    """The looks of each use of it."""


@dataclass(frozen=True)
class Group:
    """Labels that share their screen and their judges."""

    labels: tuple[str, ...]
    boxes: tuple[tuple[float, float], ...]
    """The shapes that objects have in the screen's window. Each has a view at each pose."""
    poses: tuple[Pose, ...]
    mirrored: frozenset[str]
    """The labels whose mirror image is the same kind of object."""
    screen: ScreenConfig | LayeredConfig
    judges: tuple[JudgeConfig, ...]
    turned: frozenset[str] = frozenset()
    """The labels whose objects lie any way up, so that a quarter turn gives another example."""
    labeller: LabellerConfig | None = None
    aligners: tuple[AlignerConfig, ...] = ()
    min_sizes: tuple[float, ...] = ()
    """Each label's own least size, if they have them."""
    log_sizes: tuple[tuple[float, float], ...] = ()
    view_min_sizes: tuple[float, ...] = ()
    """For each of `boxes`, the least size of the objects of that shape, if it is known."""

    @property
    def mirror(self) -> bool:
        return self.mirrored >= set(self.labels)


@dataclass(frozen=True)
class DataConfig:
    """How photos become scenes to mine, and images to cut the positives from."""

    sharp_size: float
    """A photo is halved only while its objects keep this shorter side."""
    context: float
    """The surroundings that an object's crop has on each side, in its sizes."""
    least_sizes: tuple[float, float]
    """Each scan of a scene starts from a random size in this range, in the scene's pixels."""
    most_shrink: int
    """The greatest factor by which a photo is reduced to become a scene."""
    scene_pixels: float
    """The most pixels of scenes to keep."""
    most_crops: int
    """The most objects to keep from the photos that are not kept as scenes."""
    held_out: float
    """The share of groups and backgrounds that is not trained on."""
    tiles: bool
    """Whether the photos only hold cut-out objects, and so have no negatives."""
    in_colour: bool = False
    are_faces: bool = False
    """Whether landmarks give the objects' poses."""
    ample_pixels: float = 0
    """Scenes of fewer pixels in all are also mined as turned copies."""


@dataclass(frozen=True)
class Plan:
    groups: tuple[Group, ...]
    """One group of any number of labels, or a group for each label."""
    screen: Screen
    """The window and its spacing, with no views yet."""
    data: DataConfig
    defaults: Defaults
    seed: int
    reporting: Reporting = Reporting()  # noqa: RUF009 (it is frozen)
    evens_exposure: bool = False
    refits_on_all: bool = False
    """Whether the tables are refitted on all the data, once the held-out part has served."""
    for_grey: "Plan | None" = None
    """A second run on the same photos in grey, which gives the stages for monochrome images. This
    run then leaves such photos out."""
    task_prefix: str = ""

    @property
    def runs(self) -> tuple["Plan", ...]:
        return (self, self.for_grey) if self.for_grey else (self,)

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(name for group in self.groups for name in group.labels)
