"""Cutting training patches, with the core's code that cuts them in detection."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ... import _core
from ...model import Channel, Window
from .boxes import YAW, Floats, Size

Bytes = NDArray[np.uint8]


@dataclass(frozen=True)
class PatchShape:
    """A patch's width and height in pixels, the size of the object in it, and its channels."""

    pixels: tuple[int, int]
    box: Size
    channels: tuple[Channel, ...] = ()

    @staticmethod
    def of(window: Window, box: Size) -> "PatchShape":
        return PatchShape(window.patch_size, box, window.channels)

    def empty(self, count: int) -> Bytes:
        """Grey patches are rows of pixels. With channels, a patch is one run of bytes."""
        width, height = self.pixels
        length = width * height + len(self.channels) * (width // 2) * (height // 2)
        return np.empty((count, length) if self.channels else (count, height, width), np.uint8)


@dataclass(frozen=True, eq=False)
class Cuts:
    """Where patches are to be cut: a candidate's box in an image, mirrored if its side is -1."""

    images: NDArray[np.intp]
    boxes: Floats
    sides: Floats
    shears: Floats | float = 0.0

    def __len__(self) -> int:
        return len(self.images)

    def interleaved(self, other: "Cuts") -> "Cuts":
        """One of each in turn. Both have as many, and a shear for each."""
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Cuts(*(np.stack([a, b], axis=1).reshape(-1, *a.shape[1:]) for a, b in pairs))

    def patches(self, pyramids: Sequence[_core.Pyramid], shape: PatchShape, threads: int) -> Bytes:
        rows = np.empty((len(self), 7), np.float32)
        rows[:, :YAW], rows[:, 5], rows[:, 6] = self.boxes[:, :YAW], self.sides, self.shears
        patches = shape.empty(len(self))
        _core.cut_patches(shape, pyramids, self.images.astype(np.int64), rows, patches, threads)
        return patches
