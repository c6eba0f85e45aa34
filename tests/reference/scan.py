"""The screen on whole levels, with Wu's two shortcuts.

A candidate is a row of 32-bit floats: x, y, width, height, roll, yaw, score and label.
"""

import math
from collections import defaultdict
from dataclasses import replace

import numpy as np

from haar_rs.model import HALO

from .classic import haar_bins
from .features import plane_bins
from .layered import layered_passing
from .layers import confidences, run_layers
from .merging import best_first, combined
from .octaves import size_of
from .resampling import level

single = np.float32
UNLABELLED = 1 << 16
"""The label of the candidates of a view that all labels share."""


def levels(screen, image_size, sizes, usual_size=0):
    """Each level's step in image pixels, its windows across and down, and its head start."""
    least, greatest = single(sizes)
    object_size, scale_step = single(screen.object_size), single(screen.scale_step)
    inside = object_size * (single(1) - single(2 * screen.overhang))
    size = first = min(least * np.sqrt(scale_step), np.sqrt(least * greatest))
    while size <= min(greatest * np.sqrt(scale_step), 2 * min(image_size)):
        step = size / object_size
        room = single(image_size) / step - inside
        if room.min() < 0:
            return
        handicap = screen.small_thrift * math.log2(max(1, usual_size / size)) ** 2
        head_start = (screen.leniency * min(math.log2(size / first), 2) - handicap) / screen.unit
        yield step, (room // screen.stride).astype(int) + 1, math.floor(head_start + 0.5)
        size *= scale_step if size == first else single(screen.later_scale_step or scale_step)


def started(cascade, head_start):
    """Starting from a higher score is the same as lowering the thresholds, unless it restarts."""
    lowered = cascade.thresholds.astype(int) - head_start * (not cascade.restarts)
    return replace(cascade, thresholds=lowered)


def passing(screen, views, pixels, head_start, best_view_only, coarse_to_fine):
    """Scores, and whether each window passes: (views, rows, columns)."""
    bins_of = haar_bins if screen.is_classic else plane_bins
    runs = [
        (started(view.cascade, head_start), bins_of(screen.window, view.cascade, pixels))
        for view in views
    ]

    def after(count):
        scores, alive = map(np.array, zip(*(run_layers(*run, count) for run in runs), strict=True))
        carries = [not (each.restarts and len(each.layer_ends[:count])) for each, _ in runs]
        return scores + np.int16(head_start) * np.array(carries)[:, None, None], alive

    (early_scores, alive), (scores, passes) = after(screen.first_layers), after(None)
    if coarse_to_fine:
        padded = np.pad(alive, [(0, 0), (1, 1), (0, 0)])
        above, below = padded[:, :-2], padded[:, 2:]
        alive[:, 1::2] &= (above | below)[:, 1::2]
    if best_view_only:
        offsets = np.trunc(single([view.offset for view in views]) / single(screen.unit))
        ranks = early_scores + offsets[:, None, None]
        if screen.is_classic:
            ranks = np.array([confidences(*run, screen.first_layers) for run in runs])
        confidence = np.where(alive, ranks, -np.inf)
        alive &= confidence == confidence.max(axis=0)
    return scores, alive & passes


def inputs(screen, pyramid, step, size):
    """A level's grey pixels, with its cells of each channel if the window has any."""
    pixels, channels = level(pyramid, step, size), screen.window.channels
    cells = [level(pyramid, 2 * step, size // 2, channel.source) for channel in channels]
    return (pixels, *cells) if cells and not screen.is_classic else pixels


def scan(screen, pyramid, sizes, best_view_only=False, coarse_to_fine=False, usual_size=0):
    image_size, found = size_of(pyramid), [np.empty((0, 8), single)]
    for step, windows, head_start in levels(screen, image_size, sizes, usual_size):
        samples = screen.stride * (windows - 1) + 2 * np.array(screen.window.cells)
        if screen.is_layered:
            pixels = level(pyramid, step, samples)
            results = layered_passing(screen, pixels, best_view_only, coarse_to_fine)
        else:
            pixels = inputs(screen, pyramid, step, samples + 4 * HALO)
            results = passing(
                screen, screen.views, pixels, head_start, best_view_only, coarse_to_fine
            )
        pools = defaultdict(list)
        for view, scores, passes in zip(screen.views, *results, strict=True):
            places = np.argwhere(passes)[:, ::-1]
            hits = np.empty((len(places), 8), single)
            hits[:, :2] = (
                single(image_size) / 2
                + single((2 * places + 1 - windows) * screen.stride / 2) * step
            )
            hits[:, 2:4] = single(view.box) * step
            hits[:, 4:6] = view.pose.roll, view.pose.yaw
            hits[:, 6] = single(view.offset) + scores[passes] * single(screen.unit)
            hits[:, 7] = UNLABELLED if view.label is None else view.label
            if not screen.pool:
                found.append(hits)
                continue
            for square, hit in zip(places // screen.pool, hits.astype(float), strict=True):
                pools[view.label, view.box, view.pose.roll, tuple(square)].append(hit)
        found += [single([combined(best_first(np.array(each)), 1)]) for each in pools.values()]
    return np.concatenate(found)
