"""A tiny run of each preset works, and gives the same bytes however often it is interrupted."""

from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import haar_rs
from drawings import in_colour, landmarks_of, scenes, with_landmarks
from haar_rs.model import storage
from haar_rs.support.boxes import iou
from haar_rs.training import trainer
from haar_rs.training.config.settings import PRESETS
from haar_rs.training.planning.faces import face_plan
from haar_rs.training.run.tasks import Kind
from training.watching import watch

USUAL = {Kind.VIEW, Kind.CLASSIFIER, Kind.REGRESSOR}
OBJECTS = {"length": 16}
FACES = {"preset": "faces", "backgrounds": scenes(4, [], seed=2).photos}
LAYERS = haar_rs.ClassicRecipe(
    features=100, positives=100, negatives=100, overall_false_alarm_rate=0.01, mining_pixels=1e5
)
PAPERS = {"variant": LAYERS, "backgrounds": FACES["backgrounds"]}
RUNS = {
    "wu": (scenes(12, ["badge"] * 3, max_yaw=90), PAPERS | {"preset": "wu"}, {Kind.VIEW}),
    "xu": (scenes(12, ["badge"] * 3, max_yaw=90), PAPERS | {"preset": "xu"}, {Kind.VIEW}),
    "one label": (scenes(6), OBJECTS, USUAL),
    "several labels": (in_colour(scenes(6, ["red", "green"])), OBJECTS, {*USUAL, Kind.LABELLER}),
    "plain faces": (scenes(6), FACES, USUAL),
    "faces with a yaw": (scenes(12, max_yaw=70), FACES, USUAL),
    "faces with landmarks": (
        in_colour(with_landmarks(scenes(15, ["red"] * 2, max_yaw=50, max_roll=20))),
        FACES,
        {*USUAL, Kind.ALIGNER},
    ),
}


def small_face_plan(*given):
    """Every stage of the preset, with few tables and little mining."""

    def quick(descent, length):
        search = replace(descent.search, candidates=24, search_samples=1024)
        return replace(descent, search=search, length=length, rounds=2, samples=1000, passes=4)

    def regressor(config, length):
        return replace(config, descent=replace(quick(config.descent, length), batch=64))

    def judge(config):
        regressors = tuple(regressor(each, 32) for each in config.regressors)
        classifier = quick(config.classifier, 32)
        return replace(config, classifier=classifier, regressors=regressors, mining_pixels=5e5)

    def small(plan):
        [group] = plan.groups
        screen = replace(
            group.screen, lengths=(8, 16, 32), mining_pixels=5e5, candidates=64, samples=1000
        )
        aligners = (
            replace(each, regressor=regressor(each.regressor, 96)) for each in group.aligners
        )
        judges = tuple(map(judge, group.judges))
        group = replace(group, screen=screen, judges=judges, aligners=tuple(aligners))
        return replace(plan, groups=(group,), for_grey=plan.for_grey and small(plan.for_grey))

    return small(face_plan(*given))


@pytest.fixture(autouse=True)
def small_plans(monkeypatch):
    monkeypatch.setattr(trainer, "face_plan", small_face_plan)


def trained(name, **options):
    data, settings, _ = RUNS[name]
    return haar_rs.train(data, verbose=False, **settings, **options)


uninterrupted = cache(trained)


def is_first_of_its_kind(made):
    kinds = [(task.kind, task.index, bool(task.refits)) for task in made]
    # The second task is interrupted too, so that some but not all views are saved.
    return kinds[-1] not in kinds[:-1] or len(made) == 3


def test_every_preset_has_a_run():
    assert {options.get("preset", "object") for _, options, _ in RUNS.values()} == set(PRESETS)


@pytest.mark.parametrize("name", RUNS)
def test_a_run_that_is_interrupted_at_each_kind_of_task(name, tmp_path, monkeypatch):
    expected = storage.encode(uninterrupted(name).model)
    made, detector, runs = watch(monkeypatch, is_first_of_its_kind), None, 0
    while detector is None:
        runs += 1
        with suppress(KeyboardInterrupt):
            detector = trained(name, checkpoint=tmp_path / "run")
    assert {task.kind for task in made} == RUNS[name][2] and runs > len(RUNS[name][2])
    assert storage.encode(detector.model) == expected
    # The finished checkpoint gives the model again, and no finished task was ever repeated.
    assert storage.encode(trained(name, checkpoint=tmp_path / "run").model) == expected
    assert len(made) == len({task.name for task in made}) + runs - 1


@pytest.mark.parametrize("roll", [0, 90, 180])
def test_trained_landmarks_are_right_at_any_roll_and_to_either_side(roll):
    detector, errors = uninterrupted("faces with landmarks"), []
    for each in in_colour(scenes(10, ["red"], seed=1, max_yaw=50, sides=(34, 40))).photos:
        pixels, points = each.source, landmarks_of(each)[0]
        for _ in range(roll // 90):
            points = np.column_stack([len(pixels) - points[:, 1], points[:, 0]])
            pixels = np.rot90(pixels, -1)
        found = detector.detect(pixels, max_roll=180, min_score=0)
        errors.append(np.hypot(*(found.landmarks - points).T).mean(axis=0).min(initial=99))
    # The eyes are 13 pixels apart, so exchanged sides would be wrong by 11 on average.
    assert np.median(errors) < 3


def test_colour_photos_of_faces_also_train_stages_for_grey():
    detector, [photo] = uninterrupted("faces with landmarks"), scenes(1, ["red"], seed=1).photos
    assert not haar_rs.Detector.from_model(detector.model.for_grey).uses_colour
    found = detector.detect(photo.source, min_score=0)
    assert iou(found.xyxy[0], photo.boxes[0]) > 0.5 and found.landmarks.shape[1:] == (5, 2)
    assert uninterrupted("plain faces").model.for_grey is None


def test_sepia_photos_of_faces_are_trained_on_once():
    tinted = [
        (np.clip(each.source[..., None] * 0.7 + [50, 30, 0], 0, 255).astype(np.uint8), each.boxes)
        for each in scenes(6).photos
    ]
    detector = haar_rs.train(tinted, verbose=False, **FACES)
    assert detector.model.for_grey is None and len(detector.detect(tinted[0][0], min_score=0))


def test_faces_without_landmarks_give_none():
    found = uninterrupted("plain faces").detect(
        RUNS["plain faces"][0].photos[0].source, min_score=0
    )
    assert len(found) and found.landmarks.shape == (len(found), 0, 2)
