"""A decoded photo as scenes to mine, or as crops around its objects."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from PIL import Image

from ... import _core
from ...datasets import Photo
from ...detection.landmarks import LANDMARK_COLUMNS
from ...images import load_image
from ..config.plan import Plan
from .boxes import (
    HEIGHT,
    IGNORED,
    LABEL,
    LANDMARKS,
    LEAST_SIDE,
    ROLL,
    WEIGHT,
    WIDTH,
    YAW,
    Floats,
    X,
    Y,
    box_rows,
    rescaled,
    turned_size,
)
from .head_pose import add_poses
from .patches import Bytes

_TURNS = ((False, True, True), (True, True, False), (True, False, True), (False, True, False))
"""Whether each further copy is transposed, then mirrored, and then flipped."""
MOST_COPIES = 1 + len(_TURNS)
_TILE_REACH = 0.88
"""How far a face's tile is taken to reach from its centre, in sizes of the face."""
_LEAST_FACE, _CLEAR_FACE = 9, 21
"""Faces under the second size show less and less, so they are drawn less often."""


@dataclass(frozen=True, eq=False)
class Scene:
    pyramid: _core.Pyramid
    objects: Floats
    """True objects and ignored regions, in the pyramid's pixels. Only those of some weight are
    learnt from."""
    gives_negatives: bool = True


def numbers_in(photo: Photo, column: str) -> Floats:
    """A column's value for each box, or not a number."""
    values = photo.extras.get(column)
    if values is None or values.dtype.kind not in "iuf":
        return np.full(len(photo.boxes), np.nan, np.float32)
    return values.astype(np.float32)


def objects_of(photo: Photo, plan: Plan) -> Floats:
    """A photo's boxes and then its ignored regions. Other labels than the plan's come last."""
    numbers = {name: number for number, name in enumerate(plan.labels)}
    objects, ignored = box_rows(photo.boxes), box_rows(photo.ignored)
    objects[:, LABEL] = [numbers.get(name, len(numbers)) for name in photo.labels.tolist()]
    objects[:, ROLL], objects[:, YAW] = photo.rolls, numbers_in(photo, "yaw").clip(-90, 90)
    is_large = objects[:, WIDTH:ROLL].min(axis=1) >= LEAST_SIDE
    objects[:, WEIGHT] = is_large & (objects[:, LABEL] < len(numbers))
    ignored[:, [LABEL, WEIGHT]] = IGNORED, 0
    if plan.data.are_faces and len(objects):
        objects[:, LANDMARKS] = np.stack([numbers_in(photo, n) for n in LANDMARK_COLUMNS], axis=1)
        add_poses(objects)
        sizes = np.sqrt(objects[:, WIDTH] * objects[:, HEIGHT])
        objects[:, WEIGHT] *= np.minimum(1, sizes / _CLEAR_FACE) ** 2 * (sizes >= _LEAST_FACE)
        # The faces of one crowd are much alike.
        objects[:, WEIGHT] *= 1 if plan.data.tiles else len(objects) ** -0.2
    return np.concatenate([objects, ignored])


def halvings_within(factor: float) -> int:
    """The greatest power of two up to `factor`. Halving gives the pixels that a pyramid would."""
    return int(2 ** int(math.log2(max(1, factor))))


def reduced(pixels: Bytes, factor: int) -> Bytes:
    factor = min(factor, *pixels.shape[:2])
    return pixels if factor <= 1 else np.asarray(Image.fromarray(pixels).reduce(factor))


def _pyramid(pixels: Bytes, evens_exposure: bool) -> _core.Pyramid:
    return _core.Pyramid(load_image(np.ascontiguousarray(pixels)), True, evens_exposure)


def _turned(
    pixels: Bytes, rows: Floats, transposed: bool, mirrored: bool, flipped: bool
) -> tuple[Bytes, Floats]:
    rows = rows.copy()
    if transposed:
        pixels, rows[:, :4] = pixels.swapaxes(0, 1), rows[:, [Y, X, HEIGHT, WIDTH]]
    if mirrored:
        pixels, rows[:, X] = pixels[:, ::-1], pixels.shape[1] - rows[:, X]
    if flipped:
        pixels, rows[:, Y] = pixels[::-1], pixels.shape[0] - rows[:, Y]
    return pixels, rows


def scenes_of(
    pixels: Bytes, objects: Floats, copies: int, gives_negatives: bool, plan: Plan
) -> Iterator[Scene]:
    """The image as it is, and then copies that are turned to give more negatives."""
    yield Scene(_pyramid(pixels, plan.evens_exposure), objects, gives_negatives)
    if copies > 1:
        # Turned, any object may be one of the wanted kind, as a 6 becomes a 9.
        ignored = objects.copy()
        ignored[:, [LABEL, WEIGHT]] = IGNORED, 0
        for row in ignored:
            row[WIDTH:ROLL] = turned_size((row[WIDTH], row[HEIGHT]), row[ROLL])
        for turn in _TURNS[: copies - 1]:
            turned, rows = _turned(pixels, ignored, *turn)
            yield Scene(_pyramid(turned, plan.evens_exposure), rows)


def crop_around(pixels: Bytes, row: Floats, is_tile: bool, plan: Plan) -> Scene:
    """An object with its surroundings. `row` is a single true object."""
    x, y, width, height, roll = row[0, :YAW].tolist()
    spans = []
    for centre, side, length in zip(
        (x, y), turned_size((width, height), roll), pixels.shape[1::-1], strict=True
    ):
        reach = side / 2 + plan.data.context * max(side, math.sqrt(width * height))
        if is_tile and plan.data.are_faces:
            reach = _TILE_REACH * math.sqrt(width * height)
        start = min(max(0, round(centre - reach)), length - 1)
        spans.append(slice(start, max(start + 1, round(centre + reach))))
    factor = halvings_within(min(width, height) / plan.data.sharp_size)
    crop = reduced(pixels[spans[1], spans[0]], factor)
    # Past its edge a tile is reflected. Streaks there would be a sign that no photo gives.
    pad = round(min(width, height) / factor / 3) * is_tile
    crop = np.pad(crop, [(pad, pad), (pad, pad), (0, 0)][: crop.ndim], "reflect")
    origin = spans[0].start - pad * factor, spans[1].start - pad * factor
    return Scene(_pyramid(crop, False), rescaled(row, 1 / factor, origin), gives_negatives=False)
