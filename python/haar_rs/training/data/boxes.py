"""Candidates and true objects as rows of numbers, and the arithmetic on them."""

import math

import numpy as np
from numpy.typing import NDArray

from ...model import LANDMARK_QUANTITIES

Floats = NDArray[np.float32]
Size = tuple[float, float]

X, Y, WIDTH, HEIGHT, ROLL, YAW, SCORE, LABEL, VIEW = range(9)
"""The columns of candidates. X and Y are the centre, and the sides are those before the roll."""
WEIGHT, PITCH, ROLL_WEIGHT = SCORE, VIEW, VIEW + 1
"""True objects have these in addition: how often to draw them, and how sure their roll is."""
LANDMARKS = slice(10, 20)
"""Their landmarks, as x, y, x, y and so on. An unknown landmark, yaw or pitch is not a number."""
IGNORED = -1
"""The label of a region in which nothing counts, for or against."""
LEAST_SIDE = 3
"""An object with a shorter side than this is not learnt from."""
MIRRORED_LANDMARKS = [1, 0, 2, 4, 3]


def box_rows(corners: Floats) -> Floats:
    """xyxy boxes as rows of true objects."""
    rows = np.full((len(corners), LANDMARKS.stop), np.nan, np.float32)
    rows[:, [X, Y]] = (corners[:, :2] + corners[:, 2:]) / 2
    rows[:, [WIDTH, HEIGHT]] = corners[:, 2:] - corners[:, :2]
    rows[:, [ROLL, WEIGHT, LABEL, ROLL_WEIGHT]] = 0, 1, 0, 1
    return rows


def corners_of(rows: Floats) -> Floats:
    return np.hstack([rows[:, :2] - rows[:, 2:4] / 2, rows[:, :2] + rows[:, 2:4] / 2])


def rescaled(objects: Floats, scale: float, origin: tuple[float, float] = (0, 0)) -> Floats:
    """True objects in an image that is cut at `origin` and then scaled."""
    rows = objects.copy()
    rows[:, [X, Y]] -= origin
    rows[:, LANDMARKS] -= np.tile(origin, 5)
    rows[:, :ROLL] *= scale
    rows[:, LANDMARKS] *= scale
    return rows


def turned_size(box: Size, roll: float) -> Size:
    """The width and height that a box spans at some roll."""
    sin, cos = abs(math.sin(math.radians(roll))), abs(math.cos(math.radians(roll)))
    return box[0] * cos + box[1] * sin, box[0] * sin + box[1] * cos


def log_aspects(rows: Floats) -> Floats:
    return np.asarray(np.log(rows[:, WIDTH] / rows[:, HEIGHT]))


def reshaped(rows: Floats, log_aspect: Floats | float) -> Floats:
    """Boxes of the same areas, whose width over height is exp(log_aspect)."""
    rows, factor = rows.copy(), np.exp((log_aspect - log_aspects(rows)) / 2)
    rows[:, WIDTH] *= factor
    rows[:, HEIGHT] /= factor
    return rows


def quarter_turned(rows: Floats, turns: NDArray[np.integer]) -> Floats:
    """The same regions of the image, described as boxes that are turned by so many right angles."""
    rows = rows.copy()
    rows[:, ROLL] += 90 * turns
    rows[:, WIDTH:ROLL] = np.where(
        turns[:, None] % 2, rows[:, [HEIGHT, WIDTH]], rows[:, WIDTH:ROLL]
    )
    return rows


def shifted(rows: Floats, across: Floats, down: Floats) -> Floats:
    """Boxes moved along their own sides, by so many pixels."""
    rows, angles = rows.copy(), np.radians(rows[:, ROLL])
    rows[:, X] += across * np.cos(angles) - down * np.sin(angles)
    rows[:, Y] += across * np.sin(angles) + down * np.cos(angles)
    return rows


def roll_gaps(rows: Floats, others: Floats) -> Floats:
    """The turn, in degrees, from each of `rows` to its counterpart."""
    return np.asarray((others[:, ROLL] - rows[:, ROLL] + 180) % 360 - 180)


def regression_targets(candidates: Floats, sides: Floats, objects: Floats) -> dict[str, Floats]:
    """What each quantity's regressor should say of the candidates' patches.

    A side of -1 is a mirrored patch. This undoes `Framing::changed` in the core.
    """
    angles = np.radians(candidates[:, [ROLL]])
    points = np.hstack([objects[:, [X, Y]], objects[:, LANDMARKS]])
    dx, dy = points[:, ::2] - candidates[:, [X]], points[:, 1::2] - candidates[:, [Y]]
    across = (dx * np.cos(angles) + dy * np.sin(angles)) * sides[:, None] / candidates[:, [WIDTH]]
    down = (dy * np.cos(angles) - dx * np.sin(angles)) / candidates[:, [HEIGHT]]
    landmarks = np.stack([across[:, 1:], down[:, 1:]], axis=2)
    landmarks = np.where(sides[:, None, None] < 0, landmarks[:, MIRRORED_LANDMARKS], landmarks)
    wider, taller = np.log(objects[:, WIDTH:ROLL] / candidates[:, WIDTH:ROLL]).T
    return {
        "x": across[:, 0],
        "y": down[:, 0],
        "size": (wider + taller) / 2,
        "aspect": (wider - taller) / 2,
        "roll": sides * roll_gaps(candidates, objects) / 90,
        "yaw": sides * objects[:, YAW] / 90,
        "pitch": objects[:, PITCH] / 90,
        **dict(zip(LANDMARK_QUANTITIES, landmarks.reshape(-1, 10).T, strict=True)),
    }
