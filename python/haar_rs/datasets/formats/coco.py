"""COCO: one JSON file that lists images, categories and annotations."""

from pathlib import Path
from typing import Any

from ..entries import Box, Entry, Mark, around, from_size, recorded_size
from ..reading import flag, naming_entry, read_json, text
from ..remarks import Remarks


def read(path: Path, remarks: Remarks) -> list[Entry]:
    document = read_json(path)
    entries: dict[str, Entry] = {}
    with naming_entry(path):
        images, annotations = list(document["images"]), list(document["annotations"])
    with naming_entry(path, "categories"):
        names = {text(kind["id"]): text(kind["name"]) for kind in document.get("categories") or ()}
    for number, image in enumerate(images, 1):
        with naming_entry(path, f"image {number}"):
            if (key := text(image["id"])) in entries:
                raise ValueError(f"another image has the id {key} too")
            size = recorded_size(image.get("width"), image.get("height"))
            entries[key] = Entry(path, text(image["file_name"]), recorded_size=size)
    for number, item in enumerate(annotations, 1):
        with naming_entry(path, f"annotation {number}"):
            if (entry := entries.get(text(item["image_id"]))) is None:
                remarks.skip(
                    "box names an image that is not listed", f"{path}, annotation {number}"
                )
                continue
            category = text(item.get("category_id", ""))
            # CVAT writes a turned box's angle here.
            attributes = item.get("attributes")
            roll = float(attributes.get("rotation") or 0) if isinstance(attributes, dict) else 0
            ignored = flag(item.get("iscrowd")) or flag(item.get("ignore"))
            entry.marks.append(Mark(_box(item), names.get(category, category), roll, ignored))
    return list(entries.values())


def _box(item: dict[str, Any]) -> Box:
    outlines = item.get("segmentation")
    if not item.get("bbox") and outlines and isinstance(outlines, list):
        values = [value for outline in outlines for value in outline]
        return around(zip(values[::2], values[1::2], strict=True))
    if not isinstance(item["bbox"], list) or len(item["bbox"]) != 4:
        raise ValueError("bbox must be four numbers: left, top, width and height")
    return from_size(*map(float, item["bbox"]))
