"""Trains on the cars and the road signs with default settings, and races OpenCV's models."""

import time

import cv2
import numpy as np

import haar_rs
from haar_rs.datasets import Dataset, load_backgrounds

from .common import DATA, machine, publish, race, table
from .traincascade import lbp_cascade

CARS, SIGNS = DATA / "objects" / "uiuc-cars", DATA / "objects" / "road-signs"
SEEDS, FEW_BOXES = range(4), 50


def few_boxes(photos, label, seed):
    """Random photos of the label that hold 50 of its boxes, and no other photo."""
    chosen, boxes = [], 0
    for index in np.random.default_rng(seed).permutation(len(photos)):
        if 0 < (count := int(np.sum(photos[index].labels == label))) <= FEW_BOXES - boxes:
            chosen.append(photos[index])
            boxes += count
    return Dataset(chosen)


def recalls(report):
    return " / ".join(f"{report.recall_at(count):.1f}" for count in (2, 5, 10))


def trained(name, data, label, test, **options):
    """A detector and its row of the table."""
    start = time.perf_counter()
    detector = haar_rs.train(data, label, verbose=False, **options)
    seconds = time.perf_counter() - start
    report = haar_rs.evaluate(detector, test, label)
    point, boxes = report.operating_point, np.sum(data.labels == label)
    default = f"{point.recall:.1f}%, {point.false_alarms} in {len(report.matches)} photos"
    return detector, [name, boxes, f"{seconds:.1f} s", report.true_boxes, recalls(report), default]


def opencv_detections(cascade, image, least):
    boxes, neighbours = cascade.detectMultiScale2(image, 1.1, 1, minSize=least)
    corners = np.reshape(boxes, (-1, 4)).astype(np.float32)
    corners[:, 2:] += corners[:, :2]
    zeros = np.zeros(len(corners), np.float32)
    scores = np.float32(1 - 1 / (1 + np.ravel(neighbours)))
    return haar_rs.Detections(corners, scores, zeros, zeros, np.full(len(corners), "found"))


def raced(name, detector, path, test, label, least):
    """Both look for the same sizes, from `least` up, on one thread."""
    cv2.setNumThreads(1)
    cascade, images = cv2.CascadeClassifier(str(path)), [photo.grey() for photo in test.photos]
    jobs = {
        "theirs": lambda: [
            cascade.detectMultiScale(each, 1.1, 3, minSize=least) for each in images
        ],
        "ours": lambda: [detector.detect(each, min_size=min(least), threads=1) for each in images],
        "default": lambda: [detector.detect(each, threads=1) for each in images],
    }
    theirs, ours, default = (1e3 * seconds / len(images) for seconds in race(jobs, 3).values())
    found = [opencv_detections(cascade, image, least) for image in images]
    return [
        f"{name}, from {min(least)} pixels",
        f"{theirs:.2f} ms",
        recalls(haar_rs.evaluation.score_detections(test.photos, found, label)),
        f"{ours:.2f} ms",
        recalls(haar_rs.evaluate(detector, test, label, min_size=min(least))),
        f"**{theirs / ours:.1f}x**",
        f"{default:.2f} ms from {detector.info()['min_size']:g} pixels",
    ]


def main():
    load = haar_rs.load_dataset
    cars, car_test = load(CARS / "train-cars"), load(CARS / "test-scale.csv")
    roads = load_backgrounds(CARS / "train-background")
    signs, sign_test = load(SIGNS / "train"), load(SIGNS / "test")
    car_model, row = trained("UIUC cars, many scales", cars, "object", car_test, backgrounds=roads)
    models, rows = {}, [row]
    for label in ("speedlimit", "crosswalk", "stop", "trafficlight"):
        models[label], row = trained(f"`{label}`", signs, label, sign_test)
        rows.append(row)
    for seed in SEEDS:
        few = few_boxes(signs.photos, "speedlimit", seed)
        name = f"`speedlimit`, random draw {seed + 1}"
        rows.append(trained(name, few, "speedlimit", sign_test, seed=seed)[1])
    header = ["Object", "Boxes", "Training", "Test boxes", "Recall at 2 / 5 / 10 false alarms"]
    header.append("Default threshold: recall, false alarms")
    publish("training.md", "accuracy", f"{table(header, rows)}\n\n{machine()}.")

    rows = []
    sign_model = models["speedlimit"]
    for name, label, model, photos, test, recipe, least in [
        ("cars", "object", car_model, cars.photos + roads, car_test, [(50, 20), 11], (70, 28)),
        ("speedlimit", "speedlimit", sign_model, signs.photos, sign_test, [(20, 20), 17], (20, 20)),
    ]:
        if (path := lbp_cascade(name, photos, label, *recipe)) is None:
            print("The race with OpenCV needs opencv_traincascade; see bench/traincascade.py.")
            return
        rows.append(raced(f"`{name}`", model, path, test, label, least))
    header = ["Object", "OpenCV LBP", "Its recall", "haar_rs", "Its recall", "Speed-up"]
    publish("training.md", "speed", table([*header, "haar_rs by default"], rows))


if __name__ == "__main__":
    main()
