"""A judge: cut each look's patch, score it, correct its pose, and merge.

Placements are in 32-bit floats, as the engine's are, since their last bit can move a sample.
"""

import math

import numpy as np

from .layers import REJECTED, patch_scores
from .merging import merge
from .resampling import patch

single = np.float32
QUANTITIES = "x", "y", "size", "aspect", "roll", "yaw"


def side_of(judge, candidate):
    return single(-1 if judge.mirrors and candidate[5] < 0 else 1)


def changed(judge, candidate, change):
    x, y, width, height, roll, yaw, score, label = candidate
    right, down, size, aspect, turn, swing = single(change)
    side, angle = side_of(judge, candidate), roll * single(math.pi / 180)
    sin, cos = single(math.sin(angle)), single(math.cos(angle))
    right, down = side * right * width, down * height
    roll = roll + side * single(90) * turn
    return single(
        [
            x + right * cos - down * sin,
            y + right * sin + down * cos,
            width * single(math.exp(size + aspect)),
            height * single(math.exp(size - aspect)),
            roll - 360 * math.ceil((roll - 180) / 360),
            np.clip(yaw + side * single(90) * swing, -90, 90),
            score,
            label,
        ]
    )


def judged(judge, octaves, candidate):
    """The candidate with its new score and pose, or None if every classifier rejects it."""
    x, y, width, height, roll, yaw, earlier_score, _ = candidate
    side, box = side_of(judge, candidate), single(judge.box)
    placement = single([x, y, side * width / box[0], height / box[1], roll])
    pixels = patch(octaves, placement, judge.window.patch_size)

    def values(estimators):
        for name, estimator in estimators:
            (score,) = patch_scores(judge.window, estimator.cascade, pixels)
            if score != REJECTED:
                yield name, single(score) * single(estimator.unit) + single(estimator.offset)

    scores = dict(values(enumerate(judge.classifiers))).values()
    if not scores:
        return None
    estimates = dict(values(judge.regressors.items()))
    change = [np.clip(estimates.get(name, 0), -0.5, 0.5) for name in QUANTITIES]
    if "yaw" in estimates:
        change[5] = np.clip(estimates["yaw"], -1, 1) - side * yaw / 90
    corrected = changed(judge, candidate, change)
    corrected[6] = max(scores) + single(judge.carry) * earlier_score
    return corrected


def apply_judge(judge, octaves, candidates):
    looks = (changed(judge, candidate, look) for candidate in candidates for look in judge.looks)
    passed = [row for look in looks if (row := judged(judge, octaves, look)) is not None]
    return merge(judge.merging, np.reshape(passed, (-1, 8)))
