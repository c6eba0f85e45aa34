"""Moves boxes from the image as it was labelled to the image as it is now, upright."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..images.decoding import orientation_of
from ..images.formats import open_image
from .entries import Entry
from .photo import Photo
from .remarks import Remarks

# Resizing rounds each side to whole pixels.
ASPECT_TOLERANCE = 0.01

# The EXIF orientations that swap width and height: whether x and y then run backwards.
_REVERSED = {5: (False, False), 6: (True, False), 7: (True, True), 8: (False, True)}

Floats = NDArray[np.float64]


def to_upright_pixels(
    boxes: Floats, rolls: Floats, entry: Entry, image: Photo, remarks: Remarks
) -> tuple[Floats, Floats] | None:
    """The boxes and rolls on the upright image, or None if the recorded size rules it out."""
    size = np.array(image.size, float)
    drawn_on = np.array(entry.recorded_size or size, float)
    if entry.in_fractions:
        boxes = boxes * np.tile(drawn_on, 2)
    if (drawn_on == size).all():
        return boxes, rolls
    sizes = "{}: recorded as {:g}x{:g}, but {}x{}".format(entry.where, *drawn_on, *image.size)

    is_sideways = not _same_shape(drawn_on, size) and _same_shape(drawn_on[::-1], size)
    if is_sideways and (reverse := _REVERSED.get(_orientation(image))):
        remarks.note("boxes drawn without EXIF's turn were turned with the image", entry.where)
        drawn_on = drawn_on[::-1]
        corners = boxes.reshape(-1, 2, 2)[:, :, ::-1]
        boxes = np.sort(np.where(reverse, drawn_on - corners, corners), axis=1).reshape(-1, 4)
        rolls = -rolls if reverse[0] == reverse[1] else rolls
        if (drawn_on == size).all():
            return boxes, rolls

    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    if not _same_shape(drawn_on, size) or (centres > drawn_on).any():
        remarks.skip("image is not of the size that was labelled", sizes)
        return None
    remarks.note("boxes were scaled to a resized image", sizes)
    return boxes * np.tile(size / drawn_on, 2), rolls


def _same_shape(first: Floats, second: Floats) -> bool:
    with np.errstate(all="ignore"):
        scales = first / second
        return bool(abs(scales[0] / scales[1] - 1) <= ASPECT_TOLERANCE)


def _orientation(image: Photo) -> int:
    if not isinstance(image.source, Path):
        return 1
    with open_image(image.source, image.name) as file:
        return orientation_of(file)
