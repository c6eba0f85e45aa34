"""The file that holds a model or a checkpoint: a JSON header, raw arrays and a checksum."""

import json
import math
import struct
import zlib
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import numpy as np

from ..errors import ModelError
from ..support.files import naming_faults
from . import nibbles
from .migration import migrate

VERSION = 2
MOST_BYTES = 64 << 20
MOST_HEADER_BYTES = 2 << 20  # Parsed JSON takes up to thirty times its size.
_DEEPEST_CARD = 32
_MOST_USES = 2  # Of the same bytes, which could otherwise make a small file fill the memory.
_MAGIC = {"Model": b"\x89HAARRS\n", "Checkpoint": b"\x89HAARCK\n"}
# The magic, the version, and the lengths of the header and the arrays.
_PREFIX = struct.Struct("<8sIII")
_CHECKSUM = struct.Struct("<I")
_TYPES = {"uint8": "u1", "int8": "i1", "int16": "<i2", "int32": "<i4", "float32": "<f4"}

Record = TypeVar("Record")


def version_of(content: bytes) -> int:
    """The format version of a file that `decode` accepts."""
    return int(_PREFIX.unpack_from(content)[1])


def is_model_file(path: Path) -> bool:
    if not path.is_file():
        return False
    with naming_faults(path), path.open("rb") as file:
        return file.read(8) == _MAGIC["Model"]


def encode(record: Any) -> bytes:
    arrays = bytearray()
    written: dict[int, dict[str, Any]] = {}

    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            # A stage that runs twice has its arrays stored once.
            if (entry := written.pop(id(value), None)) is None:
                entry = {"type": value.dtype.name, "shape": value.shape, "at": len(arrays)}
                if packed := nibbles.packed(value):
                    entry["outliers"] = packed[1]
                arrays.extend(
                    packed[0] if packed else value.astype(_TYPES[entry["type"]]).tobytes()
                )
                written[id(value)] = entry
            return entry
        if isinstance(value, np.generic):
            return value.item()
        record = {field.name: getattr(value, field.name) for field in fields(value)}
        return {"kind": type(value).__name__} | record

    header = json.dumps(record, default=plain, separators=(",", ":"), allow_nan=False).encode()
    magic = _MAGIC[type(record).__name__]
    content = _PREFIX.pack(magic, VERSION, len(header), len(arrays)) + header + arrays
    return content + _CHECKSUM.pack(zlib.crc32(content))


def decode(content: bytes, kind: type[Record], name: str) -> Record:
    """Read a `Model` or a `Checkpoint`. Errors begin with `name`."""
    noun = kind.__name__.lower()
    if content[:8] != _MAGIC[kind.__name__] or len(content) < _PREFIX.size:
        other = next((key for key, magic in _MAGIC.items() if content.startswith(magic)), None)
        found = "is empty" if not content else f"is not a haar_rs {noun}"
        if other is not None:
            found = "is cut short" if other == kind.__name__ else f"is a {other.lower()}"
        raise ModelError(f"{name}: the file {found}")
    _, version, header_length, arrays_length = _PREFIX.unpack_from(content)
    if not 1 <= version <= VERSION:
        raise ModelError(
            f"{name}: the {noun} has format version {version}, and this haar_rs reads versions "
            f"1 to {VERSION}; it is from a newer haar_rs, or damaged"
        )
    arrays_start = _PREFIX.size + header_length
    end = arrays_start + arrays_length
    if len(content) != end + _CHECKSUM.size:
        fault = "is cut short" if len(content) < end + _CHECKSUM.size else "has bytes past its end"
        raise ModelError(f"{name}: the file {fault}: {len(content):,} bytes, not {end + 4:,}")
    if zlib.crc32(memoryview(content)[:end]) != _CHECKSUM.unpack_from(content, end)[0]:
        raise ModelError(f"{name}: the checksum is wrong, so the file is damaged")
    if header_length > MOST_HEADER_BYTES:
        raise ModelError(f"{name}: the header is past the limit of {MOST_HEADER_BYTES >> 20} MiB")
    try:
        header = json.loads(content[_PREFIX.size : arrays_start])
        migrate(header, kind.__name__, version)
        record: Record = _Reader(memoryview(content)[arrays_start:end]).read(header, kind, noun)
    except (ValueError, OverflowError, RecursionError) as error:
        raise ModelError(f"{name}: the header is damaged: {error}") from error
    return record


@cache
def _hints(kind: type) -> dict[str, Any]:
    return get_type_hints(kind)


def _is_plain(value: Any, depth: int = 0) -> bool:
    """Whether JSON can be copied and written again: finite, and not nested without end."""
    if isinstance(value, list | dict):
        items = value.values() if isinstance(value, dict) else value
        return depth < _DEEPEST_CARD and all(_is_plain(item, depth + 1) for item in items)
    return not isinstance(value, float) or math.isfinite(value)


class _Reader:
    """Builds dataclasses from JSON, holding each value to its field's annotation."""

    def __init__(self, arrays: memoryview) -> None:
        self.arrays = arrays
        self.bytes_left = _MOST_USES * len(arrays)
        self._made: dict[tuple[Any, ...], Any] = {}

    def read(self, value: Any, kind: Any, place: str) -> Any:
        origin, parts = get_origin(kind), get_args(kind)
        if kind is float and type(value) in (int, float) and math.isfinite(value):
            return float(value)
        if _is_plain(value) if kind is Any else (kind in (int, bool, str) and type(value) is kind):
            return value
        if origin is UnionType and NoneType in parts:
            return None if value is None else self.read(value, parts[0], place)
        if origin is tuple and isinstance(value, list):
            kinds = parts[:1] * len(value) if parts[-1] is Ellipsis else parts
            if len(kinds) == len(value):
                return tuple(map(self.read, value, kinds, [place] * len(value)))
        if isinstance(value, dict):
            if origin is dict:
                return {key: self.read(item, parts[1], key) for key, item in value.items()}
            if isinstance(kind, type) and is_dataclass(kind):
                return self.record(value, kind, place)
            if origin not in (None, tuple) and value.keys() - {"outliers"} == {
                "type",
                "shape",
                "at",
            }:
                return self.array(value, place)
        raise ValueError(f"{place!r} has the wrong form")

    def record(self, value: dict[str, Any], kind: Any, place: str) -> Any:
        """A field that has a default may be absent. An unknown one could change the results."""
        hints = _hints(kind)
        given = {key: item for key, item in value.items() if key != "kind"}
        needed = (f.name for f in fields(kind) if f.default is f.default_factory is MISSING)
        if value.get("kind", kind.__name__) != kind.__name__ or not given.keys() >= set(needed):
            raise ValueError(f"{place!r} has the wrong form")
        if unknown := given.keys() - hints.keys():
            raise ValueError(f"{place!r} has a field {min(unknown)[:40]!r} of a newer haar_rs")
        return kind(**{key: self.read(item, hints[key], key) for key, item in given.items()})

    def array(self, entry: dict[str, Any], place: str) -> Any:
        shape = self.read(entry["shape"], tuple[int, ...], place)
        at, code = self.read(entry["at"], int, place), self.read(entry["type"], str, place)
        if code not in _TYPES or len(shape) > 3 or min((*shape, at)) < 0:
            raise ValueError(f"{place!r} is no array")
        length, outliers = math.prod(shape), self.read(entry.get("outliers"), int | None, place)
        if outliers is not None and (code != "int8" or outliers < 0):
            raise ValueError(f"{place!r} is no array")
        size = np.dtype(code).itemsize
        self.bytes_left -= length * size if outliers is None else length // 2 + outliers
        if self.bytes_left < 0:
            raise ValueError("the arrays overlap")
        if (key := (code, shape, at, outliers)) not in self._made:
            if outliers is None:
                array = np.frombuffer(self.arrays, _TYPES[code], length, at).astype(code)
            else:
                array = nibbles.unpacked(self.arrays, length, outliers, at)
            self._made[key] = array.reshape(shape)
        return self._made[key]
