"""Fitting one look-up table: weigh the samples, sum by bin, and take the log ratio."""

import numpy as np

MARGIN_RANGE = 16


def class_weights(fitting, targets, importance, scores):
    """Each sample's weight as a positive and as a negative."""
    values = scores / fitting.scale
    if fitting.residual_limit is None:
        margins = np.clip(np.where(targets > 0, values, -values), -MARGIN_RANGE, MARGIN_RANGE)
        weights, positive = importance / (1 + np.exp(margins)), targets > 0
    else:
        weights = importance.astype(float)
        positive = (1 + np.clip((targets - values) / fitting.residual_limit, -1, 1)) / 2
    return weights * positive, weights * (1 - positive)


def smoothed(fitting, totals):
    """Along each feature in turn, a bin also counts a share of its two neighbours."""
    count = 2**fitting.bits
    spread = np.eye(count) + fitting.smoothing * (np.eye(count, k=1) + np.eye(count, k=-1))
    totals = totals.reshape([count] * fitting.features)
    for _ in range(fitting.features):
        totals = np.tensordot(totals, spread, axes=(0, 0))
    return totals.ravel()


def unrounded_table(fitting, targets, importance, scores, indices):
    by_class = class_weights(fitting, targets, importance, scores)
    entries, weights = 2 ** (fitting.features * fitting.bits), sum(by_class)
    positive, negative = (smoothed(fitting, np.bincount(indices, w, entries)) for w in by_class)
    epsilon = fitting.prior * (weights**2).sum() / weights.sum()
    if fitting.residual_limit is None:
        step = np.log((positive + epsilon) / (negative + epsilon))
    else:
        step = fitting.residual_limit * (positive - negative) / (positive + negative + 2 * epsilon)
    largest = fitting.largest_entry
    return np.clip(step * fitting.shrinkage * fitting.scale, -largest, largest)
