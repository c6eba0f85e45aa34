"""How a candidate becomes a patch, and how what is seen there maps back to the image.

Placements are in 32-bit floats, as the engine's are, since their last bit can move a sample.
"""

import math

import numpy as np

from .features import plane_bins
from .layers import table_indices
from .resampling import patch_with_channels

single = np.float32
QUANTITIES = "x", "y", "size", "aspect", "roll", "yaw"


def side_of(stage, candidate):
    return single(-1 if stage.mirrors and candidate[5] < 0 else 1)


def wrapped(roll):
    return roll - 360 * math.ceil((roll - 180) / 360)


def point(stage, candidate, right, down):
    """The image's point that lies so many sides of the box from the middle of the patch."""
    x, y, width, height, roll = candidate[:5]
    angle = roll * single(math.pi / 180)
    sin, cos = single(math.sin(angle)), single(math.cos(angle))
    right, down = side_of(stage, candidate) * right * width, down * height
    return x + right * cos - down * sin, y + right * sin + down * cos


def changed(stage, candidate, change):
    width, height, roll, yaw, score, label = candidate[2:]
    right, down, size, aspect, turn, swing = single(change)
    side = side_of(stage, candidate)
    return single(
        [
            *point(stage, candidate, right, down),
            width * single(math.exp(size + aspect)),
            height * single(math.exp(size - aspect)),
            wrapped(roll + side * single(90) * turn),
            np.clip(yaw + side * single(90) * swing, -90, 90),
            score,
            label,
        ]
    )


def looks_of(stage, candidate):
    """The candidate after each look. A stage that does not stretch first gives it its own shape."""
    fitted, box = single(candidate).copy(), single(stage.box)
    if abs(fitted[4]) < single(getattr(stage, "least_roll", 0)):
        fitted[4] = 0
    if not stage.stretches:
        fitted[2:4] = box * np.sqrt(fitted[2:4].prod() / box.prod())
    return [changed(stage, fitted, look) for look in stage.looks]


def patch_of(stage, pyramid, look):
    x, y, width, height, roll = look[:5]
    side, box = side_of(stage, look), single(stage.box)
    placement = single([x, y, side * width / box[0], height / box[1], roll])
    return patch_with_channels(pyramid, placement, stage.window.patch_size, stage.window.channels)


def outputs_of(regressor, window, patch):
    """Each output's quantity and value."""
    indices = table_indices(regressor, plane_bins(window, regressor, patch)).ravel()
    sums = regressor.tables[:, np.arange(len(indices)), indices].sum(axis=1, dtype=np.int16)
    return [
        (output.quantity, single(total) * single(output.unit) + single(output.offset))
        for output, total in zip(regressor.outputs, sums, strict=True)
    ]


def corrected(stage, look, estimates):
    change = [np.clip(estimates.get(name, 0), -0.5, 0.5) for name in QUANTITIES]
    if "yaw" in estimates:
        change[5] = np.clip(estimates["yaw"], -1, 1) - side_of(stage, look) * look[5] / 90
    return changed(stage, look, change)
