"""A Pillow image of any mode and orientation, as an upright array."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from .. import _core
from .arrays import clean_array, strips

_DEEP_MODES = ("I", "I;16", "I;16L", "I;16B", "I;16N", "F")
_GREY_MODES = ("1", "L", "LA", *_DEEP_MODES)

# EXIF orientation: are rows and columns swapped, then the step along stored rows and columns.
_STORAGE = {
    1: (False, 1, 1),
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, -1, 1),
    7: (True, -1, -1),
    8: (True, 1, -1),
}


def orientation_of(image: Image.Image) -> int:
    if image.format == "TIFF":
        return 1  # Pillow turns a TIFF itself, and reports the upright size.
    try:
        # The base class reads only the header, where PNG's own method would decode the image.
        value = Image.Image.getexif(image).get(ExifTags.Base.Orientation)
    except Exception:
        return 1  # Viewers show a photo whose EXIF is damaged as it is stored.
    return int(value) if value in _STORAGE else 1


def upright_size(image: Image.Image, orientation: int) -> tuple[int, int]:
    swapped, _, _ = _STORAGE[orientation]
    return (image.height, image.width) if swapped else image.size


def upright_pixels(
    image: Image.Image, orientation: int, name: str, *, colour: bool
) -> NDArray[np.uint8]:
    """Grey (h, w), or RGB (h, w, 3) if `colour` is asked for and the image has any."""
    image.load()
    colour = colour and image.mode not in _GREY_MODES
    width, height = upright_size(image, orientation)
    depth = np.asarray(Image.new(image.mode, (1, 1))).dtype if image.mode in _DEEP_MODES else "u1"
    upright = np.empty((height, width, 3) if colour else (height, width), depth)
    swapped, row_step, column_step = _STORAGE[orientation]
    stored = (upright.swapaxes(0, 1) if swapped else upright)[::row_step, ::column_step]
    for rows in strips(*image.size):
        stored[rows] = _strip_pixels(image.crop((0, rows.start, image.width, rows.stop)), colour)
    return clean_array(upright, name)


def _strip_pixels(strip: Image.Image, colour: bool) -> NDArray[Any]:
    strip.info.pop("transparency", None)  # Alpha is ignored, and converting it away would warn.
    if strip.mode in _GREY_MODES:
        return np.asarray(strip.convert("L") if strip.mode in ("1", "LA") else strip)
    rgb = np.asarray(strip if strip.mode == "RGB" else strip.convert("RGB"))
    # The core's weights, not Pillow's, so that a file and its array give the same result.
    return rgb if colour else _core.to_grey(rgb, False)
