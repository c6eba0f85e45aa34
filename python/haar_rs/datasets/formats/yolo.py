"""YOLO: a text file of fractions for each image, in Darknet's or Ultralytics' layout."""

from pathlib import Path

from ..entries import Box, Entry, Mark, around, from_centre
from ..reading import naming_entry, read_lines
from ..remarks import Remarks
from .yolo_project import Project

# Exports overshoot the image a little. Anything more is in pixels or percent.
LARGEST_FRACTION = 1.5


def read(path: Path, remarks: Remarks, project: Project) -> list[Entry]:
    entry = Entry(path, path.stem, in_fractions=True, clipped=True, named_after_image=True)
    for number, line in read_lines(path):
        with naming_entry(path, f"line {number}"):
            first, *fields = line.split()
            kind, values = float(first), [float(field.replace(",", ".")) for field in fields]
            if kind < 0 or not kind.is_integer():
                raise ValueError(f"the class must be a whole number, not {first}")
            label = project.names.get(int(kind))
            if label is None and project.names:
                remarks.note(f"class has no name in {project.file}", f"{path}, line {number}")
            entry.marks.append(Mark(_box(values, project), label or str(int(kind))))
    return [entry]


def _box(values: list[float], project: Project) -> Box:
    # A fifth number is a prediction's confidence; keypoints follow the box, too.
    is_box = len(values) in (4, 5) or (project.has_keypoints and len(values) > 4)
    if not is_box and (len(values) < 6 or len(values) % 2):
        raise ValueError(
            "expected a class and then a centre and size, or a polygon's points, "
            f"but there are {len(values) + 1} columns"
        )
    used = values[:4] if is_box else values
    if (largest := max(map(abs, used))) > LARGEST_FRACTION:
        raise ValueError(f"YOLO's values are fractions of the image, from 0 to 1, not {largest:g}")
    return from_centre(*used) if is_box else around(zip(used[::2], used[1::2], strict=True))
