"""The two kinds of model behind a `Detector`: haar_rs's own, and OpenCV's XML cascades."""

from functools import cached_property, lru_cache, partial
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..errors import ArgumentError, ModelError
from ..images import Picture
from ..model import Defaults, Model, View, storage
from ..model.poses import needed
from ..model.strictness import thorough
from ..support.checks import number
from ..support.limits import LONGEST_LABEL

MOST_LABELS = 1024

Floats = NDArray[np.float32]


class Query(NamedTuple):
    sizes: tuple[float, float]
    max_yaw: float
    max_roll: float
    min_score: float
    threads: int
    shortcuts: tuple[bool, bool] = (False, False)
    """Pose estimation, and multi-resolution search."""
    own_sizes: bool = False
    """Whether the labels' and the views' own least sizes apply."""
    usual_size: float = 0.0
    """Objects that are smaller than this need more evidence."""
    near: Floats | None = None
    """Places to judge in any case, as rows of left, top, right, bottom, roll, yaw and label."""
    thorough: bool = False
    penalty_share: float = 1.0
    """How much of the model's penalty on small objects applies."""


class Found(NamedTuple):
    xyxy: Floats
    scores: Floats
    yaw: Floats
    roll: Floats
    label_numbers: NDArray[np.intp]
    landmarks: Floats | None = None
    pitch: Floats | None = None
    logits: Floats | None = None
    """The evidence before calibration."""


def _views_within(model: Model, max_yaw: float, max_roll: float) -> bytes:
    """For each view, whether to run it."""
    views = model.screen.views
    wanted: set[View] = set()
    for label in {view.label for view in views}:
        own = [view for view in views if view.label == label]
        chosen = list(compress(own, needed([view.pose for view in own], max_yaw, max_roll)))
        wanted.update([view for view in chosen if not view.only_alone] or chosen)
    return bytes(view in wanted for view in views)


def _check(model: Model) -> None:
    """What the core does not read, and so does not check."""
    names, defaults = [label.name for label in model.labels], model.defaults
    if not len(set(names)) == len(names) <= MOST_LABELS:
        raise ArgumentError(f"it has two labels of one name, or more than {MOST_LABELS}")
    if any(len(name) > LONGEST_LABEL for name in names):
        raise ArgumentError(f"a label's name has more than {LONGEST_LABEL} characters")
    if grey := model.grey_stages:
        own, other = ([(v.label, v.pose) for v in each.screen.views] for each in (model, grey))
        if len(names) > 1 or own != other or grey.screen.object_size != model.screen.object_size:
            raise ArgumentError("its grey stages are not for its one label and its views")
    number("its default min_size", defaults.min_size, model.screen.object_size / 2)
    number("its default max_roll", defaults.max_roll, 0, 360)
    number("its default min_score", defaults.min_score, 0, 1)
    number("its default share of the image", defaults.min_size_share, 0, 1)


class OwnFinder:
    def __init__(self, content: bytes, name: str) -> None:
        self.model = model = storage.decode(content, Model, name)
        try:
            self._engine = _core.Engine(model)
            _check(model)
        except (ValueError, TypeError, OverflowError) as fault:
            raise ModelError(f"{name}: the model is not sound: {fault}") from None
        self.labels, self.defaults = tuple(label.name for label in model.labels), model.defaults
        self.least_size = model.screen.object_size / 2
        self.usual_size = model.reporting.usual_size
        judged = (min(judge.box) for judge in model.all_judges)
        self.sharp_size = max([model.screen.object_size, *(min(size, 24) for size in judged)])
        self.uses_colour, self._version = self._engine.uses_colour, storage.version_of(content)
        self._views_within = lru_cache(64)(partial(_views_within, model))

    @cached_property
    def _thorough_engine(self) -> _core.Engine:
        return _core.Engine(thorough(self.model))

    def find(self, picture: Picture, query: Query) -> Found:
        engine = self._thorough_engine if query.thorough else self._engine
        views = self._views_within(query.max_yaw, query.max_roll)
        return Found(*engine.detect(picture, query, views))

    def info(self) -> dict[str, Any]:
        screen = self.model.screen
        return {
            "format": f"haar_rs model, version {self._version}",
            "labels": list(self.labels),
            "views": len(screen.views),
            "window": [2 * cells for cells in screen.window.cells],
            "screen_tables": max((len(view.cascade) for view in screen.views), default=0),
            "judge_tables": [
                sum(len(each.cascade) for each in judge.classifiers)
                + sum(len(each.features) for each in judge.regressors if each.has_experts)
                for judge in self.model.all_judges
            ],
            "colour": self.uses_colour,
            "landmarks": any(label.aligners for label in self.model.labels),
            "min_size": self.defaults.min_size,
            "max_roll": self.defaults.max_roll,
            "min_score": self.defaults.min_score,
            "training": self.model.card,
        }


class OpenCvFinder:
    model = None
    labels = ("object",)
    least_size, usual_size = 1.0, 0.0
    uses_colour = False

    def __init__(self, content: bytes, name: str) -> None:
        from .xml_cascade import CascadeEngine

        self._engine = CascadeEngine(content, name)
        self.sharp_size = float(min(self._engine.window_size))
        self.defaults = Defaults(self.sharp_size, min_score=self._engine.default_min_score)
        self.info = self._engine.info

    def find(self, picture: Picture, query: Query) -> Found:
        pixels, blue_first, size, scale = picture[:4]
        least, greatest = (limit / scale for limit in query.sizes)
        xyxy, scores = self._engine.find(pixels, blue_first, least, greatest, query.threads)
        kept = scores >= np.float32(query.min_score)
        xyxy = np.minimum(xyxy[kept] * np.float32(scale), np.array(size * 2, np.float32))
        upright = np.zeros(len(xyxy), np.float32)
        return Found(xyxy, scores[kept], upright, upright.copy(), np.zeros(len(xyxy), np.intp))
