"""The published features: Haar features on integral images, over the window's deviation."""

import numpy as np

from haar_rs.model import HALO


def integral_image(values):
    return np.pad(values.cumsum(axis=0).cumsum(axis=1), (1, 0))


def haar_bins(window, cascade, pixels):
    """Every feature's bin in every window: (tables, features of each, rows, columns)."""
    pixels = pixels[2 * HALO : -2 * HALO, 2 * HALO : -2 * HALO].astype(np.int64)
    sums, squares = integral_image(pixels), integral_image(pixels**2)
    width, height = 2 * window.cells[0], 2 * window.cells[1]
    top, left = np.ogrid[: pixels.shape[0] - height + 1 : 2, : pixels.shape[1] - width + 1 : 2]

    def total(table, x, y, w, h):
        x, y = left + x, top + y
        return table[y + h, x + w] - table[y + h, x] - table[y, x + w] + table[y, x]

    whole, area = (0, 0, width, height), width * height
    deviation = np.sqrt(area * total(squares, *whole) - total(sums, *whole) ** 2) / area
    deviation = np.where(deviation > 0, deviation, np.inf).astype(np.float32)

    half = 2**cascade.bits // 2
    bins = np.empty((*cascade.features.shape[:2], *deviation.shape), int)
    for place in np.ndindex(bins.shape[:2]):
        *rectangles, centre, scale = cascade.features[place]
        rectangles = np.reshape(rectangles, (4, 5)).astype(int)
        value = sum(weight * total(sums, *box) for *box, weight in rectangles if weight)
        value = np.float32(value) / deviation
        bins[place] = np.clip(np.floor((value - centre) * scale), -half, half - 1) + half
    return bins
