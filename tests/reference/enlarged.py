"""The Lecture's other way to cover scale: keep the image, and enlarge the detector.

A cascade is a list of layers `(learners, threshold)`, whose learners index an array of features.
"""

import numpy as np

from haar_rs import integral_image

SCALE_STEP = 1.25


def scan(grey, features, layers, window):
    """Every window that passes all layers: rows of (left, top, right, bottom, confidence)."""
    hits, scale = [np.empty((0, 5))], 1.0
    while round(window * scale) <= min(grey.shape):
        hits.append(scan_at_scale(grey, features, layers, window, scale))
        scale *= SCALE_STEP
    return np.concatenate(hits)


def scan_at_scale(grey, features, layers, window, scale):
    """As `scan`, for one size of the detector, in steps of one pixel."""
    sums, squares = integral_image(grey), integral_image(grey.astype(np.int64) ** 2)
    side = round(window * scale)
    top, left = np.indices(np.subtract(grey.shape, side - 1)).reshape(2, -1)

    def mean(table, x, y, width, height):
        """The mean over a rectangle of the detector, enlarged, in each window that is left."""
        x0, y0, x1, y1 = (round(edge * scale) for edge in (x, y, x + width, y + height))
        below = table[top + y1, left + x1] - table[top + y1, left + x0]
        above = table[top + y0, left + x1] - table[top + y0, left + x0]
        return (below - above) / ((x1 - x0) * (y1 - y0))

    def value(feature):
        # Rounding changes the rectangles' areas unequally. A mean times the trained area keeps
        # the feature balanced, and its value on the scale of the trained thresholds.
        return sum(
            weight * width * height * mean(sums, x, y, width, height)
            for x, y, width, height, weight in feature.tolist()
            if weight
        )

    for learners, threshold in layers:
        variance = mean(squares, 0, 0, window, window) - mean(sums, 0, 0, window, window) ** 2
        deviation = np.sqrt(np.where(variance > 0, variance, np.inf))
        score = sum(each.vote(value(features[each.feature]) / deviation) for each in learners)
        passed = score >= threshold
        top, left, confidence = top[passed], left[passed], score[passed] - threshold
    return np.column_stack([left, top, left + side, top + side, confidence])
