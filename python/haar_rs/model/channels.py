"""Feature channels: the box means that a window caches, and how they move under a symmetry.

A plane is described by a formula over the pixels near a cell. Mirroring the formula's pixels
gives the formula of another plane, which is how a trained view yields up to seven more.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .poses import Symmetry
from .schema import Cascade, Channel, Window

PAIR, QUAD, EDGE, NEUTRAL = 0, 1, 2, 5
PIXEL, CELL = -1, -2
Formula = tuple[Any, ...]
"""(PIXEL, x, y), (CELL, x, y, input), or an operation and its operands in sorted pairs."""
WIDE, FAR = 2.2, 4.5
"""The zooms of the inputs that show an object's surroundings."""
INPUTS = {
    "cb": Channel("cb"),
    "cr": Channel("cr"),
    "wide grey": Channel("luma", WIDE),
    "wide cb": Channel("cb", WIDE),
    "wide cr": Channel("cr", WIDE),
    "aspect": Channel("aspect"),
    "far grey": Channel("luma", FAR),
}
Box = tuple[str, int, int, int, int]
"""A channel's name, the box's width and height, and its offset in a cell, in pixels."""
PHASES: list[Formula] = [(PIXEL, x, y) for y in (0, 1) for x in (0, 1)]


def _apply(operation: int, *operands: Formula) -> Formula:
    pairs = [tuple(sorted(operands[at : at + 2])) for at in range(0, len(operands), 2)]
    return (operation, *sorted(pairs))


def _operands(formula: Formula) -> list[Formula]:
    return [operand for pair in formula[1:] for operand in pair]


def _square(
    operation: int, part: Callable[[int, int], Formula], x: int, y: int, side: int
) -> Formula:
    corners = [(x, y), (x + side, y + side), (x + side, y), (x, y + side)]
    return _apply(operation, *(part(*corner) for corner in corners))


def _pixel(x: int, y: int) -> Formula:
    return (PIXEL, x, y)


def _grey(x: int, y: int) -> Formula:
    return _square(QUAD, _pixel, x, y, 1)


def _edge(dx: int, dy: int) -> Callable[[int, int], Formula]:
    return lambda x, y: _apply(EDGE, _grey(x - dx, y - dy), _grey(x + dx, y + dy))


def _line(dx: int, dy: int) -> Callable[[int, int], Formula]:
    """How much a box differs from the two beside it, which answers to lines but not to slopes."""
    return lambda x, y: _apply(
        EDGE, _grey(x, y), _apply(PAIR, _grey(x - dx, y - dy), _grey(x + dx, y + dy))
    )


def _cell(name: str) -> Callable[[int, int], Formula]:
    return lambda x, y: (CELL, x, y, name)


def _cell_edge(name: str, dx: int, dy: int) -> Callable[[int, int], Formula]:
    return lambda x, y: _apply(EDGE, (CELL, x, y, name), (CELL, x + 2 * dx, y + 2 * dy, name))


GREY, STRENGTH, COLOUR, SURROUNDINGS = range(4)
_DIRECTIONS = {"across": (1, 0), "down": (0, 1), "falling": (1, 1), "rising": (1, -1)}
CHANNELS: dict[str, tuple[int, Callable[[int, int], Formula]]] = {
    "grey": (GREY, _grey),
    **{direction: (STRENGTH, _edge(*step)) for direction, step in _DIRECTIONS.items()},
    "fine across": (
        STRENGTH,
        lambda x, y: _apply(
            EDGE,
            _apply(PAIR, _pixel(x, y), _pixel(x, y + 1)),
            _apply(PAIR, _pixel(x + 1, y), _pixel(x + 1, y + 1)),
        ),
    ),
    "fine down": (
        STRENGTH,
        lambda x, y: _apply(
            EDGE,
            _apply(PAIR, _pixel(x, y), _pixel(x + 1, y)),
            _apply(PAIR, _pixel(x, y + 1), _pixel(x + 1, y + 1)),
        ),
    ),
    "fine falling": (STRENGTH, lambda x, y: _apply(EDGE, _pixel(x, y), _pixel(x + 1, y + 1))),
    "fine rising": (STRENGTH, lambda x, y: _apply(EDGE, _pixel(x + 1, y), _pixel(x, y + 1))),
    **{
        f"{width} {direction}": (STRENGTH, _line(dx * reach, dy * reach))
        for width, reach in [("thin line", 1), ("line", 2)]
        for direction, (dx, dy) in _DIRECTIONS.items()
    },
    "zero": (STRENGTH, _edge(0, 0)),
    **{name: (SURROUNDINGS if "grey" in name else COLOUR, _cell(name)) for name in INPUTS},
    **{
        f"{zoom} {direction}": (STRENGTH, _cell_edge(f"{zoom} grey", *_DIRECTIONS[direction]))
        for zoom in ("wide", "far")
        for direction in ("across", "down")
    },
    "neutral": (COLOUR, lambda x, y: _apply(NEUTRAL, _grey(x, y), _grey(x, y))),
}
"""Each channel's family, and its value at a 2x2 cell. A feature compares boxes of one family."""


def boxes(channels: Iterable[str], sizes: Iterable[Sequence[int]]) -> tuple[Box, ...]:
    """Each channel at each (width, height) or (width, height, x, y)."""
    full = [(*size, 0, 0)[:4] for size in sizes]
    return tuple((name, w, h, x, y) for name in channels for w, h, x, y in full)


def _mean(channel: str, width: int, height: int, x: int, y: int) -> Formula:
    if width == height == 2:
        return CHANNELS[channel][1](x, y)
    if width == height:
        return _square(
            QUAD, lambda x, y: _mean(channel, width // 2, height // 2, x, y), x, y, width // 2
        )
    dx, dy = (width // 2, 0) if width > height else (0, height // 2)
    halves = (_mean(channel, width - dx, height - dy, *at) for at in [(x, y), (x + dx, y + dy)])
    return _apply(PAIR, *halves)


def _moved(formula: Formula, move: Callable[[int, int], tuple[int, int]]) -> Formula:
    if formula[0] == PIXEL:
        return _pixel(*move(*formula[1:]))
    if formula[0] == CELL:
        _, x, y, name = formula
        return (CELL, *map(min, move(x, y), move(x + 1, y + 1)), name)
    return _apply(formula[0], *(_moved(operand, move) for operand in _operands(formula)))


@cache
def extent(formula: Formula) -> tuple[int, int, int, int]:
    """The first and last column and row of pixels that a formula reads."""
    if formula[0] == PIXEL:
        return (*formula[1:], *formula[1:])
    if formula[0] == CELL:
        return formula[1], formula[2], formula[1] + 1, formula[2] + 1
    left, top, right, bottom = zip(*map(extent, _operands(formula)), strict=True)
    return min(left), min(top), max(right), max(bottom)


@cache
def _anchored(formula: Formula) -> tuple[Formula, int, int]:
    """The formula moved by whole cells into the first cell, and the cell where it was."""
    column, row = (edge // 2 for edge in extent(formula)[:2])
    return _moved(formula, lambda x, y: (x - 2 * column, y - 2 * row)), column, row


def _inputs_of(formula: Formula) -> set[str]:
    if formula[0] in (PIXEL, CELL):
        return set(formula[3:])
    return set().union(*map(_inputs_of, _operands(formula)))


class Bank:
    """The planes for some boxes, and the planes that those are made from."""

    def __init__(self, wanted: Iterable[Box]) -> None:
        families = {_mean(*box): CHANNELS[box[0]][0] for box in wanted}
        read = set().union(*map(_inputs_of, families))
        self.channels = tuple(channel for name, channel in INPUTS.items() if name in read)
        self.formulas = [*PHASES, *((CELL, 0, 0, name) for name in INPUTS if name in read)]
        self.steps: list[list[int]] = []
        self.families = {self._plane(formula)[0]: family for formula, family in families.items()}

    def _plane(self, formula: Formula) -> tuple[int, int, int]:
        formula, column, row = _anchored(formula)
        if formula not in self.formulas:
            taps = [number for operand in _operands(formula) for number in self._plane(operand)]
            self.steps.append([formula[0], *(taps * 2)[:12]])
            self.formulas.append(formula)
        return self.formulas.index(formula), column, row

    def window(self, cells: tuple[int, int], margin: int | None = None) -> Window:
        return Window(cells, np.array(self.steps, np.uint8).reshape(-1, 13), margin, self.channels)

    def taps(self, cells: tuple[int, int], inset: tuple[int, int] = (0, 0)) -> NDArray[np.uint8]:
        """Rows of (plane, x, y, family) for every box that stays `inset` cells inside a window."""
        rows = [
            (plane, x, y, family)
            for plane, family in self.families.items()
            for y in range(inset[1], cells[1] - inset[1] - extent(self.formulas[plane])[3] // 2)
            for x in range(inset[0], cells[0] - inset[0] - extent(self.formulas[plane])[2] // 2)
        ]
        return np.array(rows, np.uint8)

    def derive(self, cascade: Cascade, cells: tuple[int, int], symmetry: Symmetry) -> Cascade:
        """The cascade that gives the same scores on mirrored or turned windows."""
        taps = cascade.features[..., :6].reshape(-1, 3).astype(int)
        for turn in [False] * symmetry.mirror + [True] * symmetry.quarter_turns:
            move = (lambda x, y: (-1 - y, x)) if turn else (lambda x, y: (-1 - x, y))
            images = np.zeros((len(self.formulas), 3), int)
            for plane in self.families:
                formula, column, row = _anchored(_moved(self.formulas[plane], move))
                images[plane] = self.formulas.index(formula), column, row
            plane, x, y = taps.T
            places = (cells[1] - y, x) if turn else (cells[0] - x, y)
            taps = images[plane] + np.stack([0 * x, *places], axis=1)
            cells = cells[::-1] if turn else cells
        features = cascade.features.copy()
        features[..., :6] = taps.reshape(*features.shape[:2], 6)
        return replace(cascade, features=features)
