"""CSV: one box on each row, under a header or in RetinaNet's order."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import dropwhile, islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import DatasetError
from ..entries import Entry, Mark, recorded_size
from ..reading import flag, naming_entry, read_text
from ..remarks import Remarks
from .table_columns import CENTRED, CORNERS, RETINANET, UNSPECIFIC, box_form, find_roles, plain

SEPARATORS = ",;\t|"
ROWS_SEARCHED_FOR_HEADER = 30
MOST_EXTRAS = 32
# No box in pixels lies wholly this near the origin, so such a table is in fractions.
LARGEST_FRACTION = 1.5

_BLANKS = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-"}
_SURELY_DECIMAL = re.compile(r"-?(\d*[.,](\d{1,2}|\d{4,})|(0|\d{4,})[.,]\d+)")
_MAYBE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")

Row = tuple[int, list[str]]


def is_table(start: str) -> bool:
    """Whether text starts like a table of boxes, well formed or not."""
    for separator in SEPARATORS:
        for line in start.splitlines()[:ROWS_SEARCHED_FOR_HEADER]:
            cells = [cell.strip('" ') for cell in line.split(separator)]
            numbers = sum(bool(re.fullmatch(r"-?\d[\d.,]*([eE][-+]?\d+)?", cell)) for cell in cells)
            if box_form(find_roles(cells)) or (numbers >= 4 and re.search(r"\.[a-zA-Z]{3}", line)):
                return True
    return False


def read(path: Path, remarks: Remarks) -> list[Entry]:
    table = _parse(path)
    edges = table.edges()
    is_boxed = ~np.isnan(edges[:, 0])
    in_fractions = bool(is_boxed.any() and np.abs(edges[is_boxed]).max() <= LARGEST_FRACTION)
    rolls = np.nan_to_num(table.numbers("roll")).tolist()
    marks = list(map(Mark, edges.tolist(), table.texts("label"), rolls, table.flags("ignore")))
    sizes = np.nan_to_num([table.numbers("image_width"), table.numbers("image_height")]).T
    if (np.abs(sizes - (edges[:, 2:] - edges[:, :2]))[is_boxed] <= 1).all() and not in_fractions:
        sizes[:] = 0  # These columns repeat each box's size, and are not the image's.
    if in_fractions and box_form(table.roles) == UNSPECIFIC:
        raise DatasetError(
            f"{path}: with fractions, x and y may be a box's centre or its corner. "
            "Rename them to 'cx' and 'cy', or to 'left' and 'top'"
        )
    extras = table.extras()

    rows_of = defaultdict(list)
    for row, image in enumerate(table.texts("image")):
        if image:
            rows_of[image].append(row)
        elif is_boxed[row]:
            raise table.fault(row, "this box names no image")
    entries = []
    for image, rows in rows_of.items():
        boxed = [row for row in rows if is_boxed[row]]
        size = recorded_size(*sizes[rows[0]])
        columns = {name: column[boxed] for name, column in extras.items()}
        entries.append(Entry(path, image, [marks[i] for i in boxed], size, columns, in_fractions))
    return entries


@dataclass
class _Table:
    """The cells below a header, read by the role of their column."""

    path: Path
    header: list[str]
    rows: list[Row]
    separator: str

    @cached_property
    def roles(self) -> dict[str, int]:
        return find_roles(self.header)

    def fault(self, row: int, cause: str) -> DatasetError:
        return DatasetError(f"{self.path}, line {self.rows[row][0]}: {cause}")

    def column(self, index: int) -> list[str]:
        return [cells[index].strip() if index < len(cells) else "" for _, cells in self.rows]

    def texts(self, role: str) -> list[str]:
        return self.column(self.roles[role]) if role in self.roles else [""] * len(self.rows)

    def flags(self, role: str) -> list[bool]:
        texts = self.texts(role)
        meanings = {}
        for text in dict.fromkeys(texts):
            try:
                meanings[text] = flag(text)
            except ValueError as error:
                raise self.fault(texts.index(text), f"under {role}, {error}") from error
        return [meanings[text] for text in texts]

    def numbers(self, role: str) -> NDArray[np.float64]:
        """A column's values, with NaN for a blank."""
        if role not in self.roles:
            return np.full(len(self.rows), np.nan)
        texts = self.texts(role)
        values = {}
        for text in dict.fromkeys(texts):
            try:
                values[text] = self._number(text)
            except ValueError as error:
                name = self.header[self.roles[role]].strip()
                raise self.fault(texts.index(text), f"under {name}, {error}") from error
        return np.array([values[text] for text in texts])

    def _number(self, text: str) -> float:
        if text.lower() in _BLANKS:
            return np.nan
        if _MAYBE_THOUSANDS.fullmatch(text) and text[-4] != self._decimal_sign:
            raise ValueError(f"{text!r} may be a decimal or thousands; write it with no grouping")
        try:
            return float(text.replace(",", "."))
        except ValueError:
            raise ValueError(f"{text!r} is not a plain number") from None

    @cached_property
    def _decimal_sign(self) -> str | None:
        """As the boxes' unambiguous numbers show it, or else as the separator implies."""
        cells = {cell for role in box_form(self.roles) or () for cell in self.texts(role)}
        decimals = filter(None, map(_SURELY_DECIMAL.fullmatch, cells))
        signs = {"," if "," in decimal[0] else "." for decimal in decimals}
        if not signs and self.separator != ";":
            return "."
        return signs.pop() if len(signs) == 1 else None

    def edges(self) -> NDArray[np.float64]:
        """Each row's xyxy box, which is NaN on a row that marks a background."""
        form = box_form(self.roles) or CORNERS
        edges = np.column_stack([self.numbers(role) for role in form])
        blanks = np.isnan(edges).sum(axis=1)
        for row in np.flatnonzero(blanks % 4)[:1]:
            raise self.fault(row, "a box needs all four numbers, or none for a background")
        with np.errstate(all="ignore"):
            if form == CENTRED:
                edges[:, :2] -= edges[:, 2:] / 2
            if form != CORNERS:
                edges[:, 2:] += edges[:, :2]
        for row in np.flatnonzero((blanks == 0) & ~np.isfinite(edges).all(axis=1))[:1]:
            raise self.fault(row, "a box cannot be infinite")
        return edges

    def extras(self) -> dict[str, NDArray[Any]]:
        """The named columns that have no role: numbers where all are, or else text."""
        extras: dict[str, NDArray[Any]] = {}
        further = (
            (index, name.strip().lower())
            for index, name in enumerate(self.header)
            if index not in self.roles.values() and plain(name)
        )
        for index, name in islice(further, MOST_EXTRAS):
            texts = self.column(index)
            try:
                values = {text: self._number(text) for text in set(texts)}
                extras[name] = np.array([values[text] for text in texts])
            except ValueError:
                extras[name] = np.array(texts, object)
        return extras


def _rows(path: Path, text: str, separator: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if "".join(cells).strip() and not (len(cells) == 1 and cells[0].startswith("#")):
                yield reader.line_num, cells
    except csv.Error as error:
        raise DatasetError(f"{path}, line {reader.line_num}: {error}") from error


def _parse(path: Path) -> _Table:
    text = read_text(path)
    for separator in SEPARATORS:
        rows = _rows(path, text, separator)
        for line, header in islice(rows, ROWS_SEARCHED_FOR_HEADER):
            roles = find_roles(header)
            if box_form(roles):
                with naming_entry(path, f"line {line}"):
                    if "image" not in roles:
                        raise ValueError("no column names the image; call it 'image'")
                    if {"x3", "y3"} <= set(map(plain, header)):
                        raise ValueError("four corners are not read; give xmin, ymin, xmax, ymax")
                # Tables that were joined end to end repeat their header.
                table = _Table(path, header, [row for row in rows if row[1] != header], separator)
                _check_lengths(table)
                return table
    return _as_retinanet(path, text)


def _check_lengths(table: _Table) -> None:
    width = len(table.header)
    for row, (_, cells) in enumerate(table.rows):
        if len(cells) > width and "".join(cells[width:]).strip():
            raise table.fault(row, f"this row has {len(cells)} cells, not {width}")


def _as_retinanet(path: Path, text: str) -> _Table:
    """With no header, every row must be a path, two corners and a label."""
    cause = f"{path}: the columns are not recognised"
    for separator in SEPARATORS:
        rows = list(dropwhile(lambda row: len(row[1]) <= 2, _rows(path, text, separator)))
        if not rows or any(len(cells) < len(RETINANET) for _, cells in rows):
            continue
        table = _Table(path, list(RETINANET), rows, separator)
        try:
            _check_lengths(table)
            edges = table.edges()
            for row in np.flatnonzero((edges[:, 2:] <= edges[:, :2]).any(axis=1))[:1]:
                raise table.fault(row, "the second corner is not below and right of the first")
        except DatasetError as error:
            cause = f"{error}, so the columns are not RetinaNet's {','.join(RETINANET)}"
        else:
            return table
    raise DatasetError(
        f"{cause}. Name the columns on a first line, such as 'image,xmin,ymin,xmax,ymax,label' "
        "for corners or 'image,x,y,width,height,label' for sizes"
    )
