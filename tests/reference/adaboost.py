"""One round of AdaBoost by brute force. Labels are +1 and -1, and weights sum to 1."""

import numpy as np

TIE = 1e-13


def best_stump(X, y, weights):
    """(feature, threshold, sign, error): the first feature and highest threshold of any tie."""
    stumps = []
    for feature, column in enumerate(X.T.astype(np.float64)):
        values = np.unique(column)
        for threshold in ((values[:-1] + values[1:]) / 2)[::-1]:
            error = weights[(column > threshold) != (y > 0)].sum()
            stumps += [(feature, threshold, 1, error), (feature, threshold, -1, 1 - error)]
    stumps += [(0, -np.inf, sign, weights[y != sign].sum()) for sign in (-1, 1)]
    least = min(stump[3] for stump in stumps)
    return next(stump for stump in stumps if stump[3] <= least + TIE)


def table_range(column):
    """The values' range, cut to half a span beyond the middle 98% of the distinct ones."""
    column = column.astype(np.float64)
    surveyed = column[:: -(-len(column) // 1024)]
    distinct = np.unique([*surveyed, column.min(), column.max()])
    tail = (len(distinct) + 90) // 100
    low, high = distinct[tail], distinct[-1 - tail]
    return max(distinct[0], low - (high - low) / 2), min(distinct[-1], high + (high - low) / 2)


def bins_of(values, low, scale, bins):
    return np.clip(np.floor((values.astype(np.float64) - low) * scale), 0, bins - 1).astype(int)


def best_table(X, y, weights, bins, smoothing):
    """(feature, low, scale, confidences, z) of the first feature with the least Z."""
    tables = []
    for feature, column in enumerate(X.T):
        low, high = table_range(column)
        scale = bins / (high - low) if high > low else 0.0
        places = bins_of(column, low, scale, bins)
        yes = np.bincount(places, weights * (y > 0), bins)
        no = np.bincount(places, weights * (y < 0), bins)
        confidences = np.log((yes + smoothing) / (no + smoothing)) / 2
        tables.append((feature, low, scale, confidences, 2 * np.sqrt(yes * no).sum()))
    least = min(table[4] for table in tables)
    return next(table for table in tables if table[4] <= least + TIE)
