"""The detector: a model, its options and their defaults."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .detection.backends import Found, OpenCvFinder, OwnFinder, Query
from .detection.results import Detections
from .errors import ArgumentError, ArgumentTypeError, ModelError
from .images import ImageLike, load_image, pin
from .model import storage
from .support.checks import number, switch, thread_count, whole_number
from .support.files import PathLike, read_limited, write_whole

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from numpy.typing import NDArray

    from .model import Model

FACE_MODEL = Path(__file__).with_name("faces.haar")
_SMALL_IMAGE, _LARGE_IMAGE, _MOST_GROWTH = 1024, 1080, 3
"""In pixels: a longer side under the first makes an image small, and a shorter side over the
second makes it large."""
_PENALTY_IF_EXPECTED = 0.65
"""Not all of it goes, since there are many more small windows than large ones to be wrong in."""
# What XML starts with, after any byte-order mark or white space; and what gzip starts with.
_XML_STARTS, _BEFORE_XML = (b"<", b"\x1f\x8b"), b"\xef\xbb\xbf \t\r\n"


class Detector:
    """Finds objects in images. Immutable, picklable, and safe to share between threads.

    Get one from `Detector.faces()`, `Detector.load(path)` or `haar_rs.train`, or build one from
    the bytes of a model file, with a `name` for error messages.
    """

    __slots__ = ("_content", "_finder", "_name", "_names")

    def __init__(self, content: bytes, name: str = "the model") -> None:
        if not isinstance(content, bytes):
            raise ArgumentError("use Detector.faces(), or Detector.load(path) for a model file")
        is_xml = content.lstrip(_BEFORE_XML).startswith(_XML_STARTS)
        self._finder = OpenCvFinder(content, name) if is_xml else OwnFinder(content, name)
        self._content, self._name = content, name
        self._names = np.array(self._finder.labels, np.str_)

    @staticmethod
    @cache
    def faces() -> Detector:
        """The bundled face model."""
        return Detector.load(FACE_MODEL)

    @staticmethod
    def load(path: PathLike) -> Detector:
        """Read a model that `save` wrote, or one of OpenCV's XML cascades."""
        return Detector(read_limited(path, storage.MOST_BYTES, ModelError), str(path))

    @staticmethod
    def from_model(model: Model) -> Detector:
        return Detector(storage.encode(model))

    def save(self, path: PathLike) -> None:
        """Write the model. If that fails, any earlier file at `path` stays whole."""
        write_whole(path, self._content)

    def __reduce__(self) -> tuple[Any, ...]:
        return Detector, (self._content, self._name)

    def __repr__(self) -> str:
        return f"<Detector of {', '.join(map(repr, self.labels))}>"

    @property
    def labels(self) -> tuple[str, ...]:
        return self._finder.labels

    @property
    def min_score(self) -> float:
        """The score below which `detect` reports nothing, unless it is given another."""
        return self._finder.defaults.min_score

    @property
    def uses_colour(self) -> bool:
        """Whether the model reads colour. It accepts grey images either way."""
        return self._finder.uses_colour

    @property
    def model(self) -> Model | None:
        """A copy of the model as plain data, or None for an OpenCV cascade."""
        own = self._finder.model
        return own and storage.decode(self._content, type(own), self._name)

    def info(self) -> dict[str, Any]:
        """What the model is and how it was trained, as plain JSON values."""
        from copy import deepcopy

        return deepcopy(self._finder.info())

    def first_features(self, label: str, count: int) -> list[list[tuple[float, ...]]]:
        """The first features' rectangles as (x0, y0, x1, y1, weight), in fractions of the box."""
        from .model.first_features import first_features

        if label not in self.labels:
            raise ArgumentError(f"the model has no label {label!r}; it has {self.labels}")
        model, count = self._finder.model, whole_number("count", count, 0)
        return first_features(model, self.labels.index(label), count) if model else []

    def detect(
        self,
        image: ImageLike,
        *,
        min_size: float | None = None,
        max_size: float | None = None,
        max_yaw: float | None = None,
        max_roll: float | None = None,
        min_score: float | None = None,
        thorough: bool = False,
        expect_small: bool = False,
        channels: str = "rgb",
        threads: int | None = None,
        pose_estimation: bool | None = None,
        multi_resolution: bool | None = None,
        near: Detections | None = None,
    ) -> Detections:
        """Find the objects in one image, best first.

        Args:
            image: A path, encoded bytes, a Pillow image or a NumPy array.
            min_size: The least shorter side of a box, in pixels. For faces it is 24, or 1/80 of the
                image's shorter side if that is more. Doubling it makes a scan about three times
                as fast.
            max_size: The greatest shorter side of a box. By default, the whole image.
            max_yaw: How far a face may be turned, in degrees; 20 is frontal only. Default: 90.
            max_roll: How far it may be tilted; 180 is any rotation. For faces, 45 by default.
            min_score: From 0, for all that the cascade passes, to 1. Default: `self.min_score`.
            thorough: Whether to spend many times as long, to find more of the hard objects.
            expect_small: Whether the objects may well be small, as in crowds and surveillance.
                Otherwise a small one needs far more evidence than a large one.
            channels: "rgb" or "bgr", for arrays.
            threads: By default, all usable cores. The result does not depend on it.
            pose_estimation: Whether only the most confident view finishes with each window.
            multi_resolution: Whether a coarse grid is searched first. Both are shortcuts of
                Wu's, and the model says whether they are on by default.
            near: Earlier detections, such as the last frame's. Their places are judged even if
                the first stage passes nothing there.
        """
        finder, defaults = self._finder, self._finder.defaults
        if min_size is not None:
            min_size = number("min_size", min_size, finder.least_size)
        greatest = math.inf if max_size is None else number("max_size", max_size, finder.least_size)
        if min_size is not None and min_size > greatest:
            raise ArgumentError(f"min_size ({min_size:g}) is above max_size ({greatest:g})")
        max_roll = defaults.max_roll if max_roll is None else number("max_roll", max_roll, 0, 360)
        best_view_only, coarse_to_fine = defaults.shortcuts(max_roll)
        query = Query(
            (0.0, greatest),
            90.0 if max_yaw is None else number("max_yaw", max_yaw, 0, 180),
            max_roll,
            defaults.min_score if min_score is None else number("min_score", min_score, 0, 1),
            thread_count(threads),
            (
                switch("pose_estimation", pose_estimation, best_view_only),
                switch("multi_resolution", multi_resolution, coarse_to_fine),
            ),
            near=None if near is None else self._places(near),
            thorough=switch("thorough", thorough, False),
            penalty_share=_PENALTY_IF_EXPECTED
            if switch("expect_small", expect_small, False)
            else 1.0,
        )
        return self._search(image, channels, min_size, query)[0]

    def _places(self, near: Detections) -> NDArray[np.float32]:
        if not isinstance(near, Detections):
            raise ArgumentTypeError(f"near must be Detections, not {type(near).__name__}")
        matches = near.labels[:, None] == self._names
        rows = np.column_stack([near.xyxy, near.roll, near.yaw, matches.argmax(axis=1)])
        return np.asarray(rows[matches.any(axis=1)], np.float32)

    def _search(
        self, image: ImageLike, channels: str, min_size: float | None, query: Query
    ) -> tuple[Detections, Found]:
        """Decode the image and search it. The query's least size is set here."""
        finder, defaults, greatest = self._finder, self._finder.defaults, query.sizes[1]

        def least(width: int, height: int) -> float:
            grown = defaults.min_size_share * min(width, height)
            # A low max_size asks for small objects, so the default leaves it an octave.
            usual = max(defaults.min_size, min(grown, greatest / 2))
            return min_size or min(usual, greatest)

        # A size that the caller asks for is seen at full sharpness; the default's margin is not.
        sharp_size = finder.sharp_size * (1 if min_size or not defaults.min_size_share else 0.75)
        pinned = pin(image)
        picture = load_image(
            image, channels, lambda *size: least(*size) / sharp_size, finder.uses_colour
        )
        is_default = min_size is None and greatest == math.inf
        found = finder.find(
            picture,
            query._replace(
                sizes=(least(*picture.size), greatest),
                own_sizes=is_default,
                usual_size=self._usual_size(picture.size, is_default),
            ),
        )
        labels, source = self._names[found.label_numbers], (image, channels, picture.size)
        return Detections(*found[:4], labels, *source, found.landmarks, found.pitch, pinned), found

    def _usual_size(self, size: tuple[int, int], has_default_sizes: bool) -> float:
        """The size under which an object needs more evidence."""
        usual = self._finder.usual_size
        if not self._finder.defaults.min_size_share:
            # It is that of the training boxes, and a caller who gives a size may know better.
            return usual * has_default_sizes
        # A larger image has more room for small false alarms.
        growth = min(max(1, min(size) / _LARGE_IMAGE), _MOST_GROWTH) if has_default_sizes else 1
        return usual * min(1, max(size) / _SMALL_IMAGE) * math.sqrt(growth)

    def detect_with_logits(self, image: ImageLike) -> tuple[Detections, NDArray[np.float32]]:
        """All that the cascade passes, and the evidence for each before it became a score.

        This is what calibration reads. It runs on one thread, with the model's default options.
        """
        defaults = self._finder.defaults
        shortcuts = defaults.shortcuts(defaults.max_roll)
        query = Query((0.0, math.inf), 90.0, defaults.max_roll, 0.0, 1, shortcuts)
        detections, found = self._search(image, "rgb", None, query)
        if found.logits is None:
            raise ArgumentError("an OpenCV cascade has no logits")
        return detections, found.logits

    def detect_many(
        self,
        images: PathLike | Iterable[ImageLike],
        executor: Executor | None = None,
        **options: Any,
    ) -> Iterator[Detections]:
        """Detect in a folder, a glob or any iterable of images, lazily and in order.

        `executor` is any `concurrent.futures` executor or a Dask client, and `options` are those
        of `detect`. An image that cannot be read gives an `Unreadable`, whose `error` says why.
        """
        from .batch import detect_many

        return detect_many(self, images, executor, **options)


def detect_faces(image: ImageLike, **options: Any) -> Detections:
    """Find faces with the bundled model. The options are those of `Detector.detect`."""
    return Detector.faces().detect(image, **options)
