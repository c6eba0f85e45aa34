"""The result of a detection: parallel arrays, and ways to look at them and pass them on."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .errors import ArgumentError, Error
from .images import ImageLike, read_colour

if TYPE_CHECKING:
    from PIL import Image

Floats = NDArray[np.float32]


class Detections:
    """The objects found in one image, best first. Slices like an array.

    Attributes:
        xyxy: (n, 4) left, top, right and bottom in the upright full-size image, before roll.
        scores: (n,) from 0 to 1.
        yaw: (n,) degrees; positive when the object looks to the image's right.
        roll: (n,) degrees clockwise about the box's centre, in (-180, 180].
        labels: (n,) names.
        source: The image as it was given, not a copy. Pickling keeps only a path.
        image_size: Width and height of the upright image.
        error: None, except where `detect_many` could not read the image.
    """

    __slots__ = ("channels", "image_size", "labels", "roll", "scores", "source", "xyxy", "yaw")
    error: Error | None = None

    def __init__(
        self,
        xyxy: Floats,
        scores: Floats,
        yaw: Floats,
        roll: Floats,
        labels: NDArray[np.str_],
        source: ImageLike | None = None,
        channels: str = "rgb",
        image_size: tuple[int, int] | None = None,
    ) -> None:
        self.xyxy = xyxy
        self.scores = scores
        self.yaw = yaw
        self.roll = roll
        self.labels = labels
        self.source = source
        self.channels = channels
        self.image_size = image_size

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, index: Any) -> Detections:
        """The rows that a number, slice, mask or list chooses. A number gives one row."""
        rows = np.atleast_1d(np.arange(len(self))[index])
        xyxy, scores, yaw, roll, labels = (column[rows] for column in self._columns())
        return Detections(
            xyxy, scores, yaw, roll, labels, self.source, self.channels, self.image_size
        )

    def __iter__(self) -> Iterator[Detections]:
        return (self[row] for row in range(len(self)))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Detections):
            return NotImplemented
        return all(map(np.array_equal, self._columns(), other._columns()))

    def __reduce__(self) -> tuple[Any, ...]:
        path = self.source if isinstance(self.source, str | os.PathLike) else None
        return Detections, (*self._columns(), path, self.channels, self.image_size)

    def __repr__(self) -> str:
        rows = "".join(f"\n  {record}" for record in self[:10].to_records())
        return f"<Detections: {len(self)}{rows}" + ("\n  ...>" if len(self) > 10 else ">")

    def _columns(self) -> tuple[NDArray[Any], ...]:
        return self.xyxy, self.scores, self.yaw, self.roll, self.labels

    def to_records(self) -> list[dict[str, Any]]:
        """One dictionary of plain values for each detection, as `--format jsonl` prints it."""
        rounded = (
            column.astype(float).round(digits).tolist()
            for column, digits in ((self.xyxy, 2), (self.scores, 6), (self.yaw, 2), (self.roll, 2))
        )
        return [
            {"xyxy": xyxy, "score": score, "yaw": yaw, "roll": roll, "label": label}
            for xyxy, score, yaw, roll, label in zip(*rounded, self.labels.tolist(), strict=True)
        ]

    def _image(self, image: ImageLike | None) -> Image.Image:
        source = self.source if image is None else image
        if source is None:
            raise ArgumentError("these detections do not hold their image; pass it as image=")
        return read_colour(source, self.channels)
