"""dlib's XML, as its imglab tool writes it."""

import math
from pathlib import Path

from ..entries import Entry, Mark, from_size, recorded_size
from ..reading import flag, naming_entry, read_xml
from ..remarks import Remarks


def read(path: Path, remarks: Remarks) -> list[Entry]:
    entries = []
    for number, image in enumerate(read_xml(path).findall("images/image"), 1):
        with naming_entry(path, f"image {number}"):
            size = recorded_size(image.get("width"), image.get("height"))
            entry = Entry(path, image.attrib["file"], recorded_size=size)
            for box in image.findall("box"):
                sides = (float(box.attrib[name]) for name in ("left", "top", "width", "height"))
                roll = math.degrees(float(box.get("angle", 0)))
                ignored = flag(box.get("ignore")) or flag(box.get("difficult"))
                entry.marks.append(
                    Mark(from_size(*sides), box.findtext("label", ""), roll, ignored)
                )
            entries.append(entry)
    return entries
