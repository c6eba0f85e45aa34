"""Whether an object's mirror image looks like the same kind of object."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from PIL import Image

from ..datasets import Photo
from ..errors import FileError, ImageError

_MOST_PHOTOS, _MOST_BOXES, _SIDE = 48, 240, 12
_MOST_FURTHER = 1.25
"""How much further from its nearest fellow a mirrored object may be than an unmirrored one."""


def looks_the_same_mirrored(photos: Sequence[Photo], label: str) -> bool:
    """False where the objects all face one way, as arrows and lettering do."""
    chosen = [photo for photo in photos if label in photo.labels]
    thumbnails = []
    for photo in chosen[:: 1 + len(chosen) // _MOST_PHOTOS]:
        boxes = photo.boxes[photo.labels == label][: _MOST_BOXES // min(len(chosen), _MOST_PHOTOS)]
        shrink = float((boxes[:, 2:] - boxes[:, :2]).min()) / _SIDE
        with suppress(FileError, ImageError):
            image = Image.fromarray(photo.grey(lambda width, height, shrink=shrink: shrink))  # type: ignore[misc]
            for box in boxes * (image.width / photo.size[0]):
                left, top = np.floor(box[:2]).tolist()
                crop = image.crop((left, top, *np.ceil(box[2:] + 1e-3).tolist()))
                thumbnails.append(np.asarray(crop.resize((_SIDE, _SIDE), Image.Resampling.BOX)))
    if len(thumbnails) < 4:
        return True
    plain = np.array(thumbnails, float)
    plain -= plain.mean(axis=(1, 2), keepdims=True)
    plain /= plain.std(axis=(1, 2), keepdims=True) + 4

    def to_nearest_other(each: np.ndarray) -> float:
        distances = np.array([np.abs(plain - one).mean(axis=(1, 2)) for one in each])
        np.fill_diagonal(distances, np.inf)
        return float(np.median(distances.min(axis=1)))

    return to_nearest_other(plain[..., ::-1]) <= _MOST_FURTHER * to_nearest_other(plain) + 0.02
