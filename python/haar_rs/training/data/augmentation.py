"""Data augmentation. Both classes get it, so that no change becomes a sign of either."""

import math

import numpy as np

from ... import _core
from ..config.augmentation import Augmentation, Jitter
from .boxes import HEIGHT, ROLL, WIDTH, Floats, shifted
from .patches import Bytes, PatchShape

_NO_EDGE = 1e4
_RED_FOR_BLUE = np.array([[-0.185, 0.938], [1.030, 0.185]], np.float32)
"""What swapping red and blue does to Cb and Cr."""
_PLAIN_COVERS = 0.4


def jittered(rows: Floats, jitter: Jitter, random: np.random.Generator) -> Floats:
    """Boxes with random errors of place, size, shape and roll."""
    x, y, size, stretch, roll = random.standard_normal((5, len(rows)), np.float32).clip(-2.5, 2.5)
    rows = shifted(rows, x * jitter.shift * rows[:, WIDTH], y * jitter.shift * rows[:, HEIGHT])
    rows[:, WIDTH] *= np.exp(size * jitter.size + stretch * jitter.stretch)
    rows[:, HEIGHT] *= np.exp(size * jitter.size - stretch * jitter.stretch)
    rows[:, ROLL] += roll * jitter.roll
    return rows


def with_plain_covers(covers: Bytes, shape: PatchShape, random: np.random.Generator) -> Bytes:
    """Patches of background, some of which are made one colour, as masks and hats are."""
    flat = covers.reshape(len(covers), -1).copy()
    plain, area = flat[: int(_PLAIN_COVERS * len(flat))], math.prod(shape.pixels)
    luma, cb, cr = random.normal((140, 130, 126), (70, 12, 12), (len(plain), 3)).clip(0, 255).T
    plain[:, :area] = luma[:, None]
    for number, channel in enumerate(shape.channels):
        level = {"cb": cb, "cr": cr, "luma": luma, "aspect": luma}[channel.source]
        plain[:, area + number * area // 4 :][:, : area // 4] = level[:, None]
    return flat.reshape(covers.shape)


class _Draws:
    def __init__(self, count: int, random: np.random.Generator) -> None:
        self.count, self.random = count, random

    def uniform(self, low: float, high: float, columns: int = 1) -> np.ndarray:
        return self.random.random((self.count, columns), np.float32) * (high - low) + low

    def chance(self, share: float) -> np.ndarray:
        return self.uniform(0, 1) < share


def _colours(config: Augmentation, gain: np.ndarray, draws: _Draws) -> np.ndarray:
    """For each patch, the new Cb and Cr as weights of the old two and an offset."""
    tinted = draws.chance(config.tinted)
    hue = draws.uniform(-1, 1) * config.most_tint / 40 * tinted
    turn = np.hstack([np.cos(hue), -np.sin(hue), np.sin(hue), np.cos(hue)]).reshape(-1, 2, 2)
    matrices = np.where(draws.chance(config.swapped)[..., None], _RED_FOR_BLUE, turn)
    saturation = gain * np.exp(draws.uniform(-0.5, 0.3) * tinted)
    offsets = draws.uniform(-1, 1, 2) * draws.uniform(0, config.most_tint) * tinted * gain
    rows = np.concatenate([matrices * saturation[..., None], offsets[..., None]], axis=2)
    return np.asarray(rows.reshape(-1, 6) * ~draws.chance(config.greyed))


def augment(
    patches: Bytes,
    shape: PatchShape,
    config: Augmentation,
    covers: Bytes,
    random: np.random.Generator,
    threads: int,
) -> None:
    """Change the patches in place. Some are partly hidden by one of `covers`."""
    draws, sides = _Draws(len(patches), random), np.array(shape.box)
    uniform, chance = draws.uniform, draws.chance
    # A cover comes in from a side, so that the object's middle mostly shows.
    angle = uniform(0, 2 * np.pi)
    place = np.hstack([np.cos(angle), np.sin(angle)]) * uniform(0.35, 0.7) * sides
    radii = uniform(0.15, 0.45, 2) * sides * chance(config.covered)
    masked = chance(config.masked)
    place = np.where(masked, (uniform(-0.06, 0.06, 2) + np.array([0, 0.3])) * sides, place)
    radii = np.where(masked, uniform(0.85, 1.2, 2) * np.array([0.48, 0.27]) * sides, radii)
    blur = uniform(config.least_blur, config.most_blur) * uniform(0.8, 1.2, 2) * sides.min()
    blur = np.where(chance(config.blurred), blur, -uniform(0.3, 0.7) * chance(config.sharpened))
    toned, sketched = chance(config.toned), chance(config.sketched)
    if config.framed:
        framed = chance(config.framed) | sketched & chance(0.5)
        place = np.where(framed, np.array([0, 0.05]) * sides, place)
        radii = np.where(framed, uniform(-0.5, -0.38, 2) * sides, radii)
    light = 1 - uniform(0, config.most_dimming) ** 2 * toned
    is_cut = (random.integers(4, size=(len(patches), 1)) == np.arange(4)) & chance(config.cut)
    edges = np.where(chance(config.cropped), uniform(0.5, 1.1, 4), _NO_EDGE)
    edges = np.where(is_cut, 0.5 - uniform(*config.cut_depth), edges) * np.tile(sides, 2)
    columns = [
        random.integers(max(1, len(covers)), size=(len(patches), 1)),
        place,
        radii,
        blur,
        uniform(-0.7, 0.7) * toned,
        light,
        uniform(-0.2, 0.2, 2) * toned,
        config.most_noise * uniform(0, 1) ** 2 * chance(config.noisy),
        edges,
        uniform(20, 70) * sketched,
        _colours(config, light * ~sketched, draws),
    ]
    rows = np.hstack(columns, dtype=np.float32, casting="unsafe")
    _core.augment_patches(shape, patches, rows, covers, int(random.integers(1 << 62)), threads)
