"""Colour to grey, by the BT.601 weights in 15 bits."""

import numpy as np

WEIGHTS = np.array([9798, 19235, 3735])


def to_grey(pixels, blue_first=False):
    if pixels.ndim == 2:
        return pixels
    weights = WEIGHTS[::-1] if blue_first else WEIGHTS
    return ((pixels[..., :3] @ weights + 2**14) >> 15).astype(np.uint8)
