"""The positives: each labelled object as a small image, from which jittered patches are cut."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .. import _core
from ..datasets import Photo
from .boosting import Bytes, Floats

X, Y, WIDTH, HEIGHT, ROLL, YAW, SCORE, LABEL = range(8)
"""The columns of an array of boxes or candidates. X and Y are the centre."""


def cut_patches(
    pyramids: Sequence[_core.Pyramid],
    images: NDArray[np.integer],
    placements: NDArray[np.floating],
    size: tuple[int, int],
    threads: int,
) -> Bytes:
    """A patch for each row (x, y, step across, step down, roll). A negative step mirrors."""
    patches = np.empty((len(images), size[1], size[0]), np.uint8)
    rows = np.ascontiguousarray(placements, np.float32)
    _core.cut_patches(pyramids, images.astype(np.int64), rows, patches, threads)
    return patches


@dataclass(frozen=True)
class Errors:
    """How far objects are from the middle of their patches, as a judge's regressors see it."""

    x: Floats
    y: Floats
    size: Floats
    roll: Floats


def placements(
    boxes: Floats, sides: NDArray[np.floating], errors: Errors, box: tuple[float, float]
) -> NDArray[np.floating]:
    """Patches in which each box, mirrored where its side is -1, has about the size `box`."""
    step = np.sqrt(boxes[:, WIDTH] * boxes[:, HEIGHT] / (box[0] * box[1])) / np.exp(errors.size)
    roll = boxes[:, ROLL] - sides * errors.roll
    sin, cos = np.sin(np.radians(roll)), np.cos(np.radians(roll))
    across, down = sides * errors.x * box[0] * step, errors.y * box[1] * step
    x, y = boxes[:, X] - (across * cos - down * sin), boxes[:, Y] - (across * sin + down * cos)
    return np.stack([x, y, sides * step, step, roll], axis=1)


@dataclass(frozen=True, eq=False)
class Objects:
    crops: list[Bytes]
    boxes: Floats
    """Rows of X to YAW, in each crop's pixels."""
    groups: NDArray[np.int64]
    """Objects of one group, such as a photo or a person, stay on one side of any split."""

    def __len__(self) -> int:
        return len(self.crops)

    def __getitem__(self, chosen: NDArray[np.bool_]) -> "Objects":
        crops = [self.crops[index] for index in np.flatnonzero(chosen)]
        return replace(self, crops=crops, boxes=self.boxes[chosen], groups=self.groups[chosen])

    @staticmethod
    def joined(parts: Sequence["Objects"]) -> "Objects":
        crops = [crop for part in parts for crop in part.crops]
        boxes = np.concatenate([part.boxes for part in parts])
        return Objects(crops, boxes, np.concatenate([part.groups for part in parts]))


def objects_in(photo: Photo, grey: Bytes, label: str, size: float, context: float) -> Objects:
    """A photo's objects, with `context` times their size on each side, at `size` or up to twice it."""
    chosen = photo.labels == label
    corners = photo.boxes[chosen] * (grey.shape[1] / photo.size[0])
    boxes = np.zeros((len(corners), 6), np.float32)
    boxes[:, :2], boxes[:, 2:4] = (
        (corners[:, :2] + corners[:, 2:]) / 2,
        corners[:, 2:] - corners[:, :2],
    )
    boxes[:, ROLL] = photo.rolls[chosen]
    if "yaw" in photo.extras:
        boxes[:, YAW] = np.nan_to_num(photo.extras["yaw"][chosen].astype(float)).clip(-90, 90)
    crops = []
    for box, (x, y, width, height, roll, _) in zip(boxes, boxes.tolist(), strict=True):
        sin, cos = abs(math.sin(math.radians(roll))), abs(math.cos(math.radians(roll)))
        margin = context * math.sqrt(width * height)
        across, down = (
            (width * cos + height * sin) / 2 + margin,
            (width * sin + height * cos) / 2 + margin,
        )
        left, top = (
            min(max(0, round(x - across)), grey.shape[1] - 1),
            min(max(0, round(y - down)), grey.shape[0] - 1),
        )
        crop = grey[top : max(top + 1, round(y + down)), left : max(left + 1, round(x + across))]
        # Halving gives the pixels that a scan's pyramid would.
        factor = 2 ** max(0, int(math.log2(min(width, height) / size)))
        crops.append(
            np.asarray(Image.fromarray(crop).reduce(factor)) if factor > 1 else crop.copy()
        )
        box[:4] = np.array([x - left, y - top, width, height]) / factor
    names = (
        photo.extras["group"][chosen].tolist()
        if "group" in photo.extras
        else [photo.name] * len(crops)
    )
    return Objects(
        crops, boxes, np.array([zlib.crc32(str(name).encode()) for name in names], np.int64)
    )
