"""Annotation files as text, JSON or XML, within a limit and with faults that name the entry."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from ..errors import DatasetError, Error
from ..files import read_limited

# COCO's own training file, of 860,000 outlines, has 448 MiB.
MOST_BYTES = 512 << 20

_TRUE = {"1", "1.0", "true", "t", "yes", "y", "on", "x"}
_FALSE = {"", "0", "0.0", "false", "f", "no", "n", "off", "none", "unspecified"}


def read_bytes(path: Path) -> bytes:
    return read_limited(path, MOST_BYTES, DatasetError)


def decode(content: bytes, errors: str = "strict") -> str:
    """UTF-8 text, or the UTF-16 that Excel and PowerShell write."""
    return content.decode(json.detect_encoding(content), errors)


def read_text(path: Path) -> str:
    try:
        return decode(read_bytes(path))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise DatasetError(f"{path}, line {line}: this is not UTF-8; save it as UTF-8") from error


def read_lines(path: Path) -> list[tuple[int, str]]:
    """Each line that is neither blank nor a comment, stripped, with its number."""
    lines = enumerate(map(str.strip, read_text(path).splitlines()), 1)
    return [(number, line) for number, line in lines if line and not line.startswith("#")]


def read_json(path: Path) -> Any:
    text = read_text(path)
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise DatasetError(f"{path}: this is not valid JSON: {error}") from error


def read_xml(path: Path) -> Element:
    def refuse_declarations(_name: str, _system: object, _public: object, has_own: int) -> None:
        if has_own:
            raise ValueError("it declares entities or defaults, which can expand without bound")

    builder = TreeBuilder()
    parser = expat.ParserCreate()
    parser.StartDoctypeDeclHandler = refuse_declarations
    parser.StartElementHandler = builder.start
    parser.EndElementHandler = builder.end
    parser.CharacterDataHandler = builder.data
    content = read_bytes(path)
    try:
        parser.Parse(content.lstrip(), True)
    except (expat.ExpatError, ValueError, LookupError) as error:
        raise DatasetError(f"{path}: this XML cannot be read: {error}") from error
    return builder.close()


def flag(value: object) -> bool:
    """A yes or no, however it is spelt."""
    text = str(value).strip().lower()
    if text not in _TRUE and text not in _FALSE:
        raise ValueError(f"{value!r} is neither 1 nor 0")
    return text in _TRUE


@contextmanager
def naming_entry(path: Path, entry: str = "") -> Iterator[None]:
    """Turn the faults of a malformed entry into an error that names it."""
    where = f"{path}, {entry}" if entry else path
    try:
        yield
    except Error:
        raise
    except KeyError as error:
        raise DatasetError(f"{where}: {error} is missing") from error
    except (ValueError, OverflowError) as error:
        raise DatasetError(f"{where}: {error}") from error
    except (TypeError, AttributeError, IndexError) as error:
        raise DatasetError(f"{where}: a value is missing or of the wrong kind ({error})") from error
