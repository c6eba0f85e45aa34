"""A Haar feature's value, by adding up pixels."""

import numpy as np


def feature_value(patch, feature):
    total = sum(
        int(weight) * int(patch[y : y + height, x : x + width].sum())
        for x, y, width, height, weight in feature
    )
    return total / patch.std() if np.ptp(patch) else 0.0
