"""Taking a model file apart and putting it together, by docs/model-format.md alone."""

import json
import struct
import zlib
from copy import deepcopy
from dataclasses import replace
from functools import cache

import numpy as np

from haar_rs.model import GreyStages, storage
from random_models import constant_judge, random_model, shared_model

PREFIX = struct.Struct("<8sIII")


@cache
def small_file(kind="lean"):
    """The kind is that of the screen's features, "shared" or "every record"."""
    random = np.random.default_rng(3)
    if kind == "every record":
        model = shared_model(random, labels=1)
        screen = deepcopy(model.screen)
        model = replace(model, grey_stages=GreyStages(screen, (constant_judge(),), 0.0, 1.0))
    else:
        model = shared_model(random) if kind == "shared" else random_model(random, kind, judges=1)
    return storage.encode(model)


def taken_apart(content):
    _, _, header_length, arrays_length = PREFIX.unpack_from(content)
    body = content[PREFIX.size :]
    return json.loads(body[:header_length]), bytearray(body[header_length:][:arrays_length])


def put_together(header, arrays, version=2, magic=b"\x89HAARRS\n"):
    """A file with the right lengths and checksum, whatever is in it."""
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    content = PREFIX.pack(magic, version, len(text), len(arrays)) + text + arrays
    return content + struct.pack("<I", zlib.crc32(content))


def places(value):
    """Every (container, key) in a JSON value."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])
