"""The drop-in against OpenCV 4 on one thread: photos, small crops, loading and `faces()`."""

from functools import partial

import cv2
import numpy as np

from haar_rs import Detections, _core, load_dataset, opencv
from haar_rs.evaluation import score_detections

from .common import DATA, machine, publish, race, table

PAGE = "opencv.md"
PHOTO_COUNT = 16
FACE_CASCADES = (
    "haarcascade_frontalface_default",
    "haarcascade_frontalface_alt",
    "haarcascade_frontalface_alt2",
    "lbpcascade_frontalface",
    "lbpcascade_frontalface_improved",
)
EYE_CASCADE = "haarcascade_eye"
CROP_SIDES = (32, 48, 100, 200)
INSTRUCTION_SETS = [name for name in _core.instruction_sets() if name not in ("sse4", "scalar")]


def path_of(name):
    return getattr(opencv.data, name.split("_")[0] + "s") + name + ".xml"


def detect_with(instruction_set, classifier, image):
    _core.choose_instruction_set(instruction_set)
    return classifier.detectMultiScale(image)


def speed_row(title, name, images, passes):
    """OpenCV's mean time, then ours and the ratio for each instruction set."""
    theirs, ours = cv2.CascadeClassifier(path_of(name)), opencv.CascadeClassifier(path_of(name))
    totals = 0
    for image in images:
        jobs = {"OpenCV": partial(theirs.detectMultiScale, image)}
        jobs |= {each: partial(detect_with, each, ours, image) for each in INSTRUCTION_SETS}
        if not np.array_equal(jobs["OpenCV"](), ours.detectMultiScale(image)):
            raise SystemExit(f"{name}: the results differ from OpenCV's")
        totals += np.array(list(race(jobs, passes).values()))
    _core.choose_instruction_set(INSTRUCTION_SETS[0])
    reference, *times = totals * 1000 / len(images)
    cells = [f"{time:.3g} ms, {reference / time:.1f}x" for time in times]
    return [title, f"{reference:.3g} ms", *cells]


def loading_row(name):
    jobs = {each: partial(each.CascadeClassifier, path_of(name)) for each in (cv2, opencv)}
    theirs, ours = (1000 * time for time in race(jobs, 30).values())
    return [f"`{name}`", f"{theirs:.3g} ms", f"{ours:.3g} ms, {theirs / ours:.1f}x"]


def accuracy_row(title, classifier, neighbours, data):
    found = []
    for photo in data.photos:
        rects = classifier.detectMultiScale(photo.grey(), 1.1, neighbours)
        xyxy = np.array(rects, np.float32).reshape(-1, 4)
        xyxy[:, 2:] += xyxy[:, :2]
        ones = np.ones(len(xyxy), np.float32)
        labels = np.full(len(xyxy), data.label_names[0])
        found.append(Detections(xyxy, ones, 0 * ones, 0 * ones, labels))
    point = score_detections(data.photos, found, data.label_names).at_score(0)
    return [title, neighbours, f"{point.recall:.1f}%", point.false_alarms]


def main():
    cv2.setNumThreads(1)
    opencv.setNumThreads(1)
    data = load_dataset(DATA / "test" / "fddb.csv")
    sample = data.photos[:: len(data.photos) // PHOTO_COUNT][:PHOTO_COUNT]
    photos = [cv2.imread(str(photo.source)) for photo in sample]
    faces = []
    for photo in sample:
        left, top, right, bottom = photo.boxes[0].clip(0).astype(int)
        faces.append(photo.grey()[top:bottom, left:right])

    rows = [speed_row(f"`{name}`", name, photos, 3) for name in FACE_CASCADES]
    for side in CROP_SIDES:
        crops = [cv2.resize(face, (side, side), interpolation=cv2.INTER_AREA) for face in faces]
        rows.append(speed_row(f"`{EYE_CASCADE}`, {side}-pixel face", EYE_CASCADE, crops, 5))
    header = ["Cascade", f"OpenCV {cv2.__version__}", *INSTRUCTION_SETS]
    publish(PAGE, "speed", f"{table(header, rows)}\n\n{machine()}.")

    rows = [loading_row(name) for name in (*FACE_CASCADES, EYE_CASCADE)]
    publish(PAGE, "loading", table(["Loading", "OpenCV", "haar_rs"], rows))

    classifiers = {
        f"`{name}`": opencv.CascadeClassifier(path_of(name)) for name in FACE_CASCADES[:3:2]
    }
    classifiers["`faces()`"] = opencv.CascadeClassifier.faces()
    rows = [accuracy_row(*item, least, data) for item in classifiers.items() for least in (3, 10)]
    publish(PAGE, "faces", table(["Model", "`minNeighbors`", "Faces found", "False alarms"], rows))


if __name__ == "__main__":
    main()
