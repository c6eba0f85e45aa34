"""Paths, encoded bytes, Pillow images and arrays, through one door."""

import os
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image
from PIL.JpegImagePlugin import JpegImageFile

from .. import _core
from ..errors import ArgumentError, ArgumentTypeError
from ..files import PathLike
from .arrays import clean_array
from .decoding import orientation_of, upright_pixels, upright_size
from .formats import Encoded, naming_damage, open_image
from .jpeg import draft, limit_scans
from .limits import check_size

ImageLike = PathLike | Encoded | Image.Image | NDArray[Any]
Shrink = Callable[[int, int], float]
"""From an image's upright width and height, the factor by which decoding may reduce it."""


class Picture(NamedTuple):
    pixels: NDArray[np.uint8]
    """C-contiguous and upright: (h, w), or (h, w, 3 or 4)."""
    blue_first: bool
    size: tuple[int, int]
    """Width and height of the upright image at full size."""
    scale: float
    """Full-size pixels per pixel of `pixels`."""


def load_image(source: ImageLike, channels: str = "rgb", shrink: Shrink | None = None) -> Picture:
    """Pixels for a scan. A file is decoded straight to grey; a clean array is not copied."""
    return _load(source, channels, shrink, colour=False)


def read_grey(source: ImageLike, shrink: Shrink | None = None) -> NDArray[np.uint8]:
    pixels, blue_first, _, _ = load_image(source, shrink=shrink)
    return pixels if pixels.ndim == 2 else _core.to_grey(pixels, blue_first)


def read_colour(
    source: ImageLike, channels: str = "rgb", shrink: Shrink | None = None
) -> Image.Image:
    """A new upright RGB image, free to draw on, with none of the source's metadata."""
    pixels, blue_first, (width, height), _ = _load(source, channels, shrink, colour=True)
    if pixels.size == 0:
        return Image.new("RGB", (width, height))
    if pixels.ndim == 2:
        return Image.fromarray(pixels).convert("RGB")
    layout = ("BGR" if blue_first else "RGB") + "X" * (pixels.shape[2] - 3)
    return Image.frombytes("RGB", pixels.shape[1::-1], pixels.data, "raw", layout)


def read_size(path: PathLike) -> tuple[int, int]:
    """Upright width and height, from the header alone."""
    with open_image(path, str(path)) as image:
        return upright_size(image, orientation_of(image))


def _load(source: ImageLike, channels: str, shrink: Shrink | None, colour: bool) -> Picture:
    if not isinstance(channels, str) or channels not in ("rgb", "bgr"):
        raise ArgumentError(f"channels must be 'rgb' or 'bgr', not {channels!r}")
    if isinstance(source, np.ndarray):
        return _from_array(source, channels == "bgr")
    if isinstance(source, Image.Image):
        name = str(getattr(source, "filename", "") or "the Pillow image")
        check_size(*source.size, name)
        with naming_damage(name):
            pixels = upright_pixels(source, orientation_of(source), name, colour=colour)
        return Picture(pixels, False, (pixels.shape[1], pixels.shape[0]), 1.0)
    if isinstance(source, Encoded):
        return _from_file(source, "the encoded image", shrink, colour)
    if isinstance(source, str | os.PathLike):
        return _from_file(source, os.fspath(source), shrink, colour)
    advice = "; pass its read()" if hasattr(source, "read") else ""
    raise ArgumentTypeError(
        "an image is a path, encoded bytes, a Pillow image or a NumPy array, "
        f"not {type(source).__name__}{advice}"
    )


def _from_array(array: NDArray[Any], blue_first: bool) -> Picture:
    if array.ndim == 3 and array.shape[2] == 3 and array.strides[2] < 0:
        # The usual bgr[..., ::-1] needs no copy.
        array, blue_first = array[..., ::-1], not blue_first
    pixels = clean_array(array, "the array")
    return Picture(pixels, blue_first, (pixels.shape[1], pixels.shape[0]), 1.0)


def _from_file(
    source: PathLike | Encoded, name: str, shrink: Shrink | None, colour: bool
) -> Picture:
    with open_image(source, name) as image:
        orientation = orientation_of(image)
        size = upright_size(image, orientation)
        scale = 1
        if isinstance(image, JpegImageFile):
            limit_scans(image, name)
            scale = draft(image, shrink(*size) if shrink else 1, colour)
        elif image.format == "TIFF":
            _allocate_tiff(image)
        return Picture(upright_pixels(image, orientation, name, colour=colour), False, size, scale)


def _allocate_tiff(tiff: Any) -> None:
    """Where the TIFF reader allocates for itself, it applies Pillow's lower limit on pixels."""
    stored_size = tiff.tag_v2[ExifTags.Base.ImageWidth], tiff.tag_v2[ExifTags.Base.ImageLength]
    tiff.im = Image.new(tiff.mode, stored_size).im
