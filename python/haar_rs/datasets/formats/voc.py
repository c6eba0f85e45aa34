"""PASCAL VOC: one XML file for each image."""

from pathlib import Path
from xml.etree.ElementTree import Element

from ..entries import Entry, Mark, around, recorded_size
from ..reading import flag, naming_entry, read_xml
from ..remarks import Remarks


def read(path: Path, remarks: Remarks) -> list[Entry]:
    root = read_xml(path)
    with naming_entry(path, "<size>"):
        size = recorded_size(_text(root, "size/width"), _text(root, "size/height"))
    image = _text(root, "filename") or path.stem
    entry = Entry(path, image, recorded_size=size, clipped=True, named_after_image=True)
    for number, item in enumerate(root.findall("object"), 1):
        with naming_entry(path, f"object {number}"):
            x0, y0, x1, y1 = (_edge(item, name) for name in ("xmin", "ymin", "xmax", "ymax"))
            left, top, right, bottom = around([(x0, y0), (x1, y1)])
            # VOC counts from one, and includes the last pixel.
            box = left - 1, top - 1, right, bottom
            ignored = flag(_text(item, "difficult"))
            entry.marks.append(Mark(box, _text(item, "name"), ignored=ignored))
    return [entry]


def _text(element: Element, path: str) -> str:
    return element.findtext(path, "").strip()


def _edge(item: Element, name: str) -> float:
    if not (text := _text(item, f"bndbox/{name}")):
        raise KeyError(f"bndbox/{name}")
    return float(text)
