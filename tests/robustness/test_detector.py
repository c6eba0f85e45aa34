"""`Detector` and its options, with the bundled model but none of its exact numbers."""

import json
import os
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import haar_rs
from haar_rs import Detector, _core, detect_faces
from haar_rs.model.poses import wrapped
from haar_rs.support.boxes import iou
from portraits import FACE_CENTRE, centres, encode, portrait
from random_models import picture, random_model
from robustness.model_files import small_file


def shorter_sides(found):
    return (found.xyxy[:, 2:] - found.xyxy[:, :2]).min(axis=1)


def test_every_kind_of_image_finds_the_face(tmp_path):
    image, path = portrait(), tmp_path / "photo.png"
    image.save(path)
    for source in (path, str(path), encode(image), image, np.asarray(image)):
        found = detect_faces(source)
        assert (found.xyxy.shape, found.xyxy.dtype) == ((1, 4), np.float32)
        assert abs(centres(found) - FACE_CENTRE).max() < 15
        assert 60 < shorter_sides(found)[0] < 130
        assert Detector.faces().min_score <= found.scores[0] <= 1
        assert abs(found.yaw[0]) < 25 and abs(found.roll[0]) < 15
        assert list(found.labels) == ["face"]


def test_nothing_found_keeps_its_shapes():
    found = detect_faces(np.full((200, 300), 90, np.uint8))
    assert (found.xyxy.shape, found.xyxy.dtype) == ((0, 4), np.float32)
    assert found.scores.shape == found.yaw.shape == found.roll.shape == found.labels.shape == (0,)


def test_channel_order_is_honoured():
    rgb = np.asarray(portrait())
    bgr = rgb[..., ::-1].copy()
    assert detect_faces(bgr, channels="bgr") == detect_faces(rgb) != detect_faces(bgr)


def test_threads_and_instruction_sets_change_nothing(instruction_set):
    image = np.tile(np.asarray(portrait()), (2, 2, 1))
    found = detect_faces(image, max_roll=180, min_score=0, threads=3)
    _core.choose_instruction_set("scalar")
    assert len(found) >= 4 and found == detect_faces(image, max_roll=180, min_score=0, threads=1)


def test_the_environment_chooses_the_instruction_set():
    def run(name):
        code = "from haar_rs import _core; print(_core.instruction_set())"
        environment = os.environ | {"HAAR_RS_SIMD": name}
        command = [sys.executable, "-c", code]
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    assert run("Scalar").stdout.strip() == "scalar"
    assert "HAAR_RS_SIMD: this processor has no instruction set" in run("mmx").stderr


@pytest.mark.parametrize("roll", [-30, 30, 90, 180, -120])
def test_roll_is_clockwise_and_a_turned_face_keeps_its_size(roll):
    upright = detect_faces(portrait())
    turned = portrait().rotate(-roll, Image.BICUBIC, center=tuple(FACE_CENTRE))
    found = detect_faces(turned, max_roll=180)[0]
    assert abs(wrapped(found.roll[0] - upright.roll[0] - roll)) < 12
    assert -180 < found.roll[0] <= 180
    assert shorter_sides(found)[0] == pytest.approx(shorter_sides(upright)[0], rel=0.2)
    by_default = detect_faces(turned)
    assert (np.hypot(*(centres(by_default) - FACE_CENTRE).T) < 20).any() == (abs(roll) <= 45)


def test_a_face_that_fills_the_image_is_found_and_clipped():
    close = (
        portrait()
        .crop((FACE_CENTRE + np.array([[-46], [46]])).ravel().tolist())
        .resize((1500, 1500))
    )
    found = detect_faces(close)[0]
    assert shorter_sides(found)[0] > 1000
    assert found.xyxy.min() >= 0 and found.xyxy.max() <= 1500


def test_sizes_choose_between_a_large_face_and_a_small_one():
    both = Image.new("RGB", (460, 240))
    both.paste(portrait())
    both.paste(portrait().reduce(3), (345, 80))
    assert len(detect_faces(both)) == 2
    (large,), (small,) = (
        shorter_sides(detect_faces(both, **{k: 55})) for k in ("min_size", "max_size")
    )
    assert small < 55 < large
    assert len(detect_faces(both, min_size=1e9)) == 0


def test_the_default_size_is_24_pixels_or_an_80th_of_the_shorter_side():
    small = portrait().reduce(3)
    for size, expected in [((1920, 1080), 1), ((12000, 1080), 1), ((4800, 4800), 0)]:
        canvas = Image.new("L", size)
        canvas.paste(small, (900, 500))
        assert len(detect_faces(canvas)) == expected
    assert len(detect_faces(canvas, min_size=24)) == len(detect_faces(canvas, max_size=48)) == 1


def test_small_faces_in_a_group_photo_of_12_megapixels():
    canvas = Image.new("RGB", (4000, 3000), "grey")
    for number in range(10):
        canvas.paste(portrait().resize((187, 132)), (300 + 351 * number, 1400))
    assert len(detect_faces(canvas)) == 10


@pytest.mark.parametrize(("divisor", "lift"), [(12, 0), (8, 110), (8, 220)])
def test_exposure_and_a_hot_pixel_do_not_matter(divisor, lift):
    model = replace(Detector.faces().model, evens_exposure=True)
    faint = np.asarray(portrait()) // divisor + lift
    faint[5, 5], faint[5, 50] = 255, 0
    found, usual = Detector.from_model(model).detect(faint), detect_faces(portrait())
    assert len(found) == 1 and iou(found.xyxy, usual.xyxy) > 0.8


def test_min_score_only_filters_and_results_are_best_first():
    detector, image = Detector(small_file()), picture(np.random.default_rng(0), 90, 120)
    everything = detector.detect(image, min_score=0)
    assert (np.diff(everything.scores) <= 0).all()
    assert set(everything.labels) == set(detector.labels)
    assert detector.detect(image) == everything[everything.scores >= detector.min_score]
    middle = everything.scores[len(everything) // 2]
    assert detector.detect(image, min_score=middle) == everything[everything.scores >= middle]


def test_max_yaw_and_max_roll_choose_the_views():
    model = random_model(np.random.default_rng(0), views=3, labels=3)
    poses = [{"yaw": 0, "roll": 0}, {"yaw": -35, "roll": 0}, {"yaw": 0, "roll": 30}]
    views = (
        replace(view, pose=replace(view.pose, yaw_spread=15, **pose))
        for view, pose in zip(model.screen.views, poses, strict=True)
    )
    detector = Detector.from_model(replace(model, screen=replace(model.screen, views=tuple(views))))
    image = picture(np.random.default_rng(0), 90, 120)
    for max_yaw, max_roll, labels in [
        (0, 0, [0]),
        (20, 15, [0]),
        (21, 15, [0, 1]),
        (20, 16, [0, 2]),
    ]:
        found = detector.detect(image, max_yaw=max_yaw, max_roll=max_roll, min_score=0)
        assert set(found.labels) == {f"kind {number}" for number in labels}


@pytest.mark.parametrize(
    ("options", "kind"),
    [
        ({"min_size": 1}, ValueError),
        ({"min_size": np.nan}, ValueError),
        ({"min_size": (24, 24)}, TypeError),
        ({"max_size": 0}, ValueError),
        ({"min_size": 50, "max_size": 40}, ValueError),
        ({"max_yaw": -1}, ValueError),
        ({"max_roll": "45"}, TypeError),
        ({"min_score": 50}, ValueError),
        ({"min_score": True}, TypeError),
        ({"channels": "BGRA"}, ValueError),
        ({"near": [[0, 0, 30, 30]]}, TypeError),
        ({"pose_estimation": "no"}, TypeError),
        ({"multi_resolution": 2}, TypeError),
        ({"thorough": "yes"}, TypeError),
        ({"expect_small": "yes"}, TypeError),
        ({"threads": 0}, ValueError),
        ({"threads": 1.5}, TypeError),
    ],
)
def test_a_wrong_option_is_named(options, kind):
    with pytest.raises(haar_rs.Error, match=next(iter(options))) as raised:
        detect_faces(np.zeros((40, 40), np.uint8), **options)
    assert isinstance(raised.value, kind)


def test_numpy_numbers_and_infinity_are_options():
    options = {"min_size": np.int64(24), "max_size": np.inf, "threads": np.uint8(1)}
    assert detect_faces(portrait(), **options) == detect_faces(portrait())


def test_a_pickle_holds_the_model_and_not_its_path(tmp_path):
    Detector.faces().save(tmp_path / "copy.haar")
    pickled = pickle.dumps(Detector.load(tmp_path / "copy.haar"))
    (tmp_path / "copy.haar").unlink()
    assert pickle.loads(pickled).detect(portrait()) == detect_faces(portrait())


def test_nothing_that_a_detector_hands_out_can_change_it():
    detector, image = Detector(small_file()), picture(np.random.default_rng(0), 60, 60)
    before, info = detector.detect(image.copy()), json.dumps(detector.info())
    for name in ("labels", "min_score", "anything"):
        with pytest.raises(AttributeError):
            setattr(detector, name, 0)
    detector.model.screen.views[0].cascade.tables[...] = 0
    detector.info()["training"]["changed"] = True
    detector.detect(image).labels[...] = "other"
    assert len(before) and detector.detect(image) == before
    assert json.dumps(detector.info()) == info
