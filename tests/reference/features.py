"""Features on planes: one byte minus another, cut into bins."""

import numpy as np

from .planes import planes_of


def plane_bins(window, cascade, pixels):
    """Every feature's bin in every window: (tables, features of each, ..., rows, columns)."""
    planes = planes_of(window, pixels)
    *others, rows, columns = planes[0].shape
    rows, columns = rows - window.cells[1] + 1, columns - window.cells[0] + 1

    def tap(plane, x, y):
        return planes[plane][..., y : y + rows, x : x + columns]

    bins = np.empty((*cascade.features.shape[:2], *others, rows, columns), int)
    for place in np.ndindex(bins.shape[:2]):
        *taps, bias, shift = cascade.features[place].tolist()
        difference = np.maximum(np.minimum(tap(*taps[:3]) + bias, 255) - tap(*taps[3:]), 0)
        bins[place] = np.minimum(difference >> shift, 2**cascade.bits - 1)
    return bins
