"""How much of the data a run on anyone's objects keeps, and how many samples it makes."""

import math
from collections.abc import Sequence

import numpy as np

from ...datasets import Photo
from ...errors import ArgumentError
from ..config.plan import DataConfig
from ..config.settings import DEFAULT_GIGABYTES, Settings
from ..data.boxes import Floats
from ..data.scenes import halvings_within

LENGTH = 768
"""The usual number of tables in the last judge."""
_SAMPLES = 30_000
_AMPLE_PIXELS = 3e7
_CROP_CONTEXT = 0.6
_FEW_BOXES = 50
_FOR_SAMPLES, _FOR_SCENES, _FOR_CROPS = 0.25, 0.25, 0.15
"""The shares of the memory budget. Python and the photos being decoded take the rest."""


def effort(settings: Settings) -> float:
    """A judge that is far shorter than usual needs fewer samples, so the whole run is quicker."""
    return min(1.0, max(0.1, 2 * (settings.length or LENGTH) / LENGTH))


def _bytes(settings: Settings) -> float:
    return 1e9 * (settings.memory_budget or DEFAULT_GIGABYTES)


def sample_count(patch_pixels: float, settings: Settings) -> int:
    """A sample takes several copies of its patch, and a byte for each box that is searched."""
    each = 8 * max(patch_pixels, 1500)
    return int(min(_SAMPLES * effort(settings), _FOR_SAMPLES * _bytes(settings) / each))


def least_to_expect(sizes: Floats) -> float:
    """The fewer sizes have been seen, the further under them a new one may be."""
    return float(sizes.min()) * (0.9 - 0.2 * min(1, _FEW_BOXES / len(sizes)))


def least_size(sides: Floats, size: float, are_crops: bool, settings: Settings) -> float:
    """The default `min_size` for boxes of `sides`, whose shorter side is `size` in the screen."""
    if settings.min_size is not None:
        if settings.min_size < size / 2:
            raise ArgumentError(f"min_size must be at least {size / 2:g} for this window")
        return settings.min_size
    shorter = sides.min(axis=1)
    # Enlarging a photo is slow, so a few stray small boxes do not ask for much of it.
    least = np.clip(0.8 * np.quantile(shorter, 0.05), size / 2, 0.75 * size)
    # Crops are often enlarged, and say little of the sizes in photos.
    wanted = min(least_to_expect(shorter), 3 * size if are_crops else math.inf)
    return float(max(math.floor(wanted), math.floor(least), size / 2))


def data_config(
    photos: Sequence[Photo],
    box: tuple[float, float],
    min_size: float,
    in_colour: bool,
    settings: Settings,
) -> DataConfig:
    """`photos` include the backgrounds, and `box` is the longest shape in the screen's window."""
    size, sharp_size = min(box), max(min(box), 30)
    pixels = sum(math.prod(photo.size) for photo in photos if not photo.is_crop)
    # Scenes keep enough pixels for the judge to see the smallest negatives sharply, and are not
    # reduced at all where there are few.
    shrink = halvings_within(min(min_size / (1.5 * size), math.sqrt(4 * pixels / _AMPLE_PIXELS)))
    bytes_a_pixel = 2 if in_colour else 4 / 3
    # A crop is up to twice the sharp size.
    crop_pixels = math.prod(box) * (2 * sharp_size / size * (1 + 2 * _CROP_CONTEXT)) ** 2
    least = min(min_size / shrink, 1.5 * size)
    return DataConfig(
        sharp_size=sharp_size,
        context=_CROP_CONTEXT,
        least_sizes=(least * 0.85, least * 1.25),
        most_shrink=shrink,
        scene_pixels=_FOR_SCENES * _bytes(settings) / bytes_a_pixel,
        most_crops=int(_FOR_CROPS * _bytes(settings) / crop_pixels / bytes_a_pixel) + 1,
        held_out=0.15 if settings.validation is None else settings.validation,
        tiles=settings.negatives_from_photos is False,
        in_colour=in_colour,
        ample_pixels=_AMPLE_PIXELS,
    )
