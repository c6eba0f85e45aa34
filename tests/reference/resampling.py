"""Bilinear samples at sixteenths of a pixel: whole levels, and turned patches."""

import math

import numpy as np

from .octaves import octave_for


def fixed(value):
    """A position with 16 fractional bits."""
    return math.floor(value * 2**16 + 0.5)


def sample(octave, x, y):
    """The values at fixed-point positions. Past the edge, the edge's pixels repeat."""
    height, width = octave.shape
    left, right = np.divmod(np.clip((x + 2**11) >> 12, 0, 16 * (width - 1)), 16)
    top, down = np.divmod(np.clip((y + 2**11) >> 12, 0, 16 * (height - 1)), 16)
    pixels = np.pad(octave, (0, 1))
    upper = (16 - right) * pixels[top, left] + right * pixels[top, left + 1]
    lower = (16 - right) * pixels[top + 1, left] + right * pixels[top + 1, left + 1]
    return ((16 - down) * upper + down * lower + 128) // 256


def level(octaves, step, size):
    """`size` (width, height) samples, `step` image pixels apart, centred on the image."""
    octave, scale = octave_for(octaves, step)
    stride = fixed(float(step) * scale)
    x, y = (
        fixed(side / 2 * scale - 0.5) - stride * (count - 1) // 2 + stride * np.arange(count)
        for side, count in zip(octaves[0].shape[::-1], size, strict=True)
    )
    return sample(octave, x[None, :], y[:, None])


def patch(octaves, placement, size):
    """`placement` is the centre, the steps across and down, and the roll, as 32-bit floats."""
    octave, scale = octave_for(octaves, np.sqrt(abs(placement[2] * placement[3])))
    x, y, across, down = (float(value) * scale for value in placement[:4])
    sin, cos = math.sin(math.radians(placement[4])), math.cos(math.radians(placement[4]))
    # In half steps from the centre, so that they are whole numbers.
    column, row = np.meshgrid(*(2 * np.arange(side) + 1 - side for side in size))
    return sample(
        octave,
        fixed(x - 0.5) + column * fixed(across / 2 * cos) + row * fixed(-down / 2 * sin),
        fixed(y - 0.5) + column * fixed(across / 2 * sin) + row * fixed(down / 2 * cos),
    )
