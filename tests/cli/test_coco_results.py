"""`--format coco-results` is scored by pycocotools against the annotations that gave its ids."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import haar_rs
from portraits import encode, portrait, save_portraits

RESULTS = ("--format", "coco-results")
# As in Roboflow's exports, an unused parent category has the same name as the real one.
CATEGORIES = [{"id": 7, "name": "Face"}, {"id": 0, "name": "Face"}, {"id": 3, "name": "cat"}]


def annotate(paths, names, ids=(907, 4, 55)):
    """Write the detector's own boxes as the truth."""
    images, annotations = [], [{"id": 99, "image_id": ids[0], "category_id": 3, "iscrowd": 1}]
    annotations[0] |= {"bbox": [0, 0, 9, 9], "area": 81}
    for image_id, path, name in zip(ids, paths, names, strict=False):
        left, top, right, bottom = haar_rs.detect_faces(path).xyxy[0].tolist()
        images.append({"id": image_id, "file_name": name, "width": 340, "height": 240})
        box = {"bbox": [left, top, right - left, bottom - top], "area": 5000, "iscrowd": 0}
        annotations.append({"id": len(images), "image_id": image_id, "category_id": 7, **box})
    document = {"info": {}, "images": images, "annotations": annotations, "categories": CATEGORIES}
    Path("truth.json").write_text(json.dumps(document))
    return document


def figures(results):
    truth = COCO("truth.json")
    evaluation = COCOeval(truth, truth.loadRes(results), "bbox")
    evaluation.evaluate(), evaluation.accumulate(), evaluation.summarize()
    return evaluation.stats[:3].tolist()


@pytest.mark.parametrize("folder", ["", "photos/", "C:\\work\\photos\\"])
@pytest.mark.parametrize("words", ["photos --annotations truth.json", "truth.json"])
def test_pycocotools_gives_evaluates_figures(command, words, folder):
    paths = save_portraits(Path("photos"), 4)[2::-1]
    annotate(paths, [folder + path.name for path in paths])
    run = command("detect", *words.split(), *RESULTS, "-o", "results.json")
    assert run.status == 0 and ("left out 1 photo" in run.err) == words.startswith("photos")
    report = haar_rs.evaluate(haar_rs.Detector.faces(), "truth.json", "Face").to_dict()
    assert figures("results.json") == pytest.approx([report[key] for key in ("AP", "AP50", "AP75")])
    assert report["AP50"] == 1


def test_photos_of_one_name_are_told_apart_or_refused(command):
    paths = save_portraits(Path("a"), 3)
    Path("b").mkdir()
    paths = [paths[0], shutil.move(paths[2], "b/0000.jpg")]
    annotate(paths, ["a/0000.jpg", "b/0000.jpg"])
    assert figures(json.loads(command("detect", "b", "a", "truth.json", *RESULTS).out))[1] == 1
    annotate(paths[:1], ["0000.jpg"])
    run = command("detect", "b", "a", "truth.json", *RESULTS)
    assert run.status == 1 and "could be" in run.err


def test_boxes_are_given_in_the_frame_that_was_labelled(command):
    """The labeller ignored the EXIF turn, and the photo has been enlarged since."""
    portrait().save("upright.png")
    document = annotate(["upright.png"], ["turned.jpg"])
    left, top, width, height = document["annotations"][1]["bbox"]
    document["annotations"][1]["bbox"] = [top, 340 - left - width, height, width]
    document["images"][0] |= {"width": 240, "height": 340}
    Path("truth.json").write_text(json.dumps(document))
    Path("turned.jpg").write_bytes(encode(portrait().resize((680, 480)), "JPEG", orientation=6))
    results = json.loads(command("detect", "truth.json", *RESULTS).out)
    assert np.allclose(results[0]["bbox"], document["annotations"][1]["bbox"], atol=20)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"categories": [{"id": 7, "name": "dog"}, {"id": 3, "name": "cat"}]}, "the model finds"),
        ({"images": [{"id": 1, "file_name": "gone.jpg"}]}, "none of its images"),
        ({"images": [{"id": 1}]}, "'file_name' is missing"),
    ],
)
def test_annotations_that_do_not_fit_are_refused(command, change, message):
    document = annotate(save_portraits(Path("photos"), 1), ["0000.jpg"])
    Path("truth.json").write_text(json.dumps(document | change))
    run = command("detect", "photos", "--annotations", "truth.json")
    assert (run.status, run.out) == (1, "") and message in run.err


def test_the_annotations_are_never_replaced(command):
    annotate(save_portraits(Path("photos"), 1), ["0000.jpg"])
    assert command("detect", "truth.json", *RESULTS, "-o", "truth.json", "--force").status == 2
