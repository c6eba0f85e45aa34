"""From the last judge's candidates to what a caller hears of."""

import numpy as np

SIZE_SLACK, ANGLE_SLACK = 1.35, 15


def report(model, candidates, image_size, sizes, wanted):
    """Rows of left, top, right, bottom, roll, yaw, score and label."""
    max_yaw, max_roll, min_score = wanted
    centres, sides = candidates[:, :2], candidates[:, 2:4]
    roll, yaw, logits, labels = candidates[:, 4:].T
    resize = np.clip(sides.min(axis=1), *np.float32(sizes)) / sides.min(axis=1)
    half = sides * resize[:, None] / 2
    corners = np.clip(np.hstack([centres - half, centres + half]), 0, image_size * 2)
    calibrations = np.array([(label.midpoint, label.slope) for label in model.labels])
    midpoint, slope = calibrations[labels.astype(int)].T
    scores = 1 / (1 + np.exp(slope * (midpoint - logits)))
    kept = (scores >= min_score) & (resize >= 1 / SIZE_SLACK) & (resize <= SIZE_SLACK)
    kept &= (abs(yaw) <= max_yaw + ANGLE_SLACK) & (abs(roll) <= max_roll + ANGLE_SLACK)
    kept &= ((centres >= 0) & (centres <= image_size)).all(axis=1)
    return np.column_stack([corners, roll, yaw, scores, labels])[kept]
