"""Face boxes for photos of people, labelled by YuNet, as more data for the face model.

A face counts if YuNet finds it both in the photo and in its mirror image. Anything else that
YuNet suspects becomes an ignored region, and a photo with no face is left out.
"""

import csv
import io
import os
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from haar_rs import load_dataset
from haar_rs.datasets import Photo, load_backgrounds
from haar_rs.datasets.duplicates import signature
from haar_rs.detection.landmarks import LANDMARK_COLUMNS
from haar_rs.errors import FAULTS_OF_ONE_FILE
from haar_rs.support.boxes import iou
from haar_rs.support.files import check_writable, write_whole
from haar_rs.training.data.boxes import MIRRORED_LANDMARKS

from .peers import YuNet
from .runs import Run, on_all_cores, parser, pixels_of

LONGEST_SIDE, MOST_ENLARGEMENT = 512, 1.4
LEAST_SCORE, LEAST_AGREEMENT = 0.62, 0.6
"""The mean of the two views' scores, and the overlap of their boxes."""
SAME_PHOTO = 0.93
"""The correlation of thumbnails from which a photo counts as a copy of a test photo."""


def thumbnail(photo: Photo, grey: np.ndarray | None = None) -> np.ndarray:
    values = signature(photo, grey).thumbnail.ravel().astype(np.float32)
    values -= values.mean()
    return values / max(1, np.linalg.norm(values))


def rows_of(yunet: YuNet, tests: np.ndarray, photo: Photo) -> Iterator[list[float]]:
    """Rows of x, y, width, height and ignore, and for faces the landmarks."""
    image = pixels_of(photo.source)
    scale = min(MOST_ENLARGEMENT, LONGEST_SIDE / max(image.shape))
    filtering = cv2.INTER_AREA if scale < 0.6 else cv2.INTER_LINEAR
    image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=filtering)
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    if (tests @ thumbnail(photo, grey)).max(initial=0) >= SAME_PHOTO:
        return
    if not ((first := yunet(image)).scores > LEAST_SCORE - 0.1).any():
        return
    second, width = yunet(cv2.flip(image, 1)), image.shape[1]
    boxes = second.xyxy[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [width, 0, width, 0]
    points = second.landmarks[:, MIRRORED_LANDMARKS] * [-1, 1] + [width, 0]
    overlaps = iou(first.xyxy[:, None], boxes)

    def row(box: np.ndarray, ignore: int, *landmarks: float) -> list[float]:
        values = np.round(np.array([*box[:2], *(box[2:] - box[:2]), *landmarks]) / scale, 1)
        return [*values[:4], ignore, *values[4:]]

    for at, own in enumerate(overlaps):
        twin = own.argmax() if own.max(initial=0) >= LEAST_AGREEMENT else None
        if twin is None or (first.scores[at] + second.scores[twin]) / 2 < LEAST_SCORE:
            yield row(first.xyxy[at], 1)
        else:
            landmarks = (first.landmarks[at] + points[twin]) / 2
            yield row((first.xyxy[at] + boxes[twin]) / 2, 0, *landmarks.ravel())
    for box in boxes[overlaps.max(axis=0) < LEAST_AGREEMENT]:
        yield row(box, 1)


def labelled(yunet: YuNet, tests: np.ndarray, photo: Photo) -> Sequence[list[float]]:
    try:
        rows = list(rows_of(yunet, tests, photo))
    except FAULTS_OF_ONE_FILE:
        return []
    return rows if any(not row[4] for row in rows) else []


def main() -> None:
    words = parser(__doc__, takes_model=False)
    words.add_argument("photos", type=Path, help="a folder of photos of people")
    words.add_argument("-o", "--output", type=Path, required=True, help="the CSV file to write")
    words.add_argument("--tests", nargs="+", default=[], help="data sets to leave out copies of")
    run = words.parse_args(namespace=Run())
    if run.output.exists():
        words.error(f"{run.output} exists already")
    check_writable(run.output)
    test_photos = [photo for each in run.tests for photo in load_dataset(each).photos]
    tests = np.reshape(on_all_cores(thumbnail, test_photos), (-1, 32 * 32))
    photos, text = run.some(load_backgrounds(run.photos)), io.StringIO()
    found = on_all_cores(partial(labelled, YuNet(data=run.data), tests), photos)
    table = csv.writer(text)
    table.writerow(["image", "x", "y", "width", "height", "ignore", *LANDMARK_COLUMNS])
    for photo, rows in zip(photos, found, strict=True):
        name = os.path.relpath(photo.source, run.output.parent)
        table.writerows([name, *row, *[""] * (15 - len(row))] for row in rows)
    write_whole(run.output, text.getvalue().encode(), force=False)


if __name__ == "__main__":
    main()
