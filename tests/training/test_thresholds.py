"""The default threshold is near the best one on simulated scores, whose true rates are known."""

from dataclasses import replace

import numpy as np
import pytest

import haar_rs
from drawings import scenes
from haar_rs.training.calibration.fitting import calibrated
from haar_rs.training.calibration.thresholds import Evidence, best_threshold, counted_threshold
from haar_rs.training.config.settings import Settings
from haar_rs.training.data.splitting import split
from haar_rs.training.planning.faces import face_plan
from haar_rs.training.progress import Progress


def evidence(photos, objects_each, mean, random):
    """Each photo has 30 false alarms, most of them weak."""
    objects = np.sort(random.normal(mean, 4, objects_each * photos))[::-1]
    return Evidence(objects, np.sort(random.exponential(1.2, 30 * photos))[::-1], len(objects))


def true_f1(levels, mean):
    """With one object a photo."""
    objects = np.sort(np.random.default_rng(1).normal(mean, 4, 100_000))
    recall = 1 - np.searchsorted(objects, levels) / len(objects)
    return 2 * recall / (1 + recall + 30 * np.exp(-np.maximum(levels, 0) / 1.2))


@pytest.mark.parametrize("photos", [5, 25, 500])
@pytest.mark.parametrize("mean", [11, 18, 40])
def test_the_f1_on_unseen_photos_is_within_4_points_of_the_best(photos, mean):
    random = np.random.default_rng(0)
    levels = [best_threshold(evidence(photos, 1, mean, random)) for _ in range(10)]
    assert true_f1(levels, mean).mean() > true_f1(np.linspace(0, 40, 400), mean).max() - 0.04


def test_a_crowded_photo_is_worth_more_false_alarms():
    random = np.random.default_rng(0)
    lonely, crowded = evidence(25, 1, 9, random), evidence(25, 30, 9, random)
    assert best_threshold(crowded) < best_threshold(lonely) - 1


def test_one_small_image_does_not_lose_its_object():
    assert 5 < best_threshold(Evidence(np.array([7.0]), np.linspace(5, -9, 12), 1)) < 7


def test_false_alarms_in_added_backgrounds_go_unless_the_objects_would_too():
    seen = evidence(100, 1, 30, np.random.default_rng(0))
    assert best_threshold(seen) < 21 < best_threshold(replace(seen, unwanted=21))
    assert np.mean(seen.objects > best_threshold(replace(seen, unwanted=99))) >= 0.85


def test_with_backgrounds_alone_the_false_alarms_are_counted():
    alarms = np.arange(100.0)[::-1]
    assert np.sum(alarms > counted_threshold(alarms, 20)) == 20
    assert counted_threshold(alarms, 0) > 99 and counted_threshold(alarms, 500) < 0


def test_faces_on_tiles_allow_one_false_alarm_in_100_held_out_backgrounds():
    sheets = scenes(2, ["face"] * 121, rows=11, sides=(8, 9)).photos
    settings = Settings(preset="faces", validation=0.5, negatives_from_photos=False)
    plan = face_plan(sheets, "face", settings)
    data = split(sheets, [], plan, scenes(420, [], size=(240, 180)).photos)
    result = calibrated(
        haar_rs.Detector.faces().model.for_grey, data, plan, 2, Progress(), pytest.fail
    )
    detector = haar_rs.Detector.from_model(result.model)
    assert sum(len(detector.detect(photo.source)) for photo in data.held[1]) == 2
    assert result.is_held_out and result.report.operating_point.false_alarms == 2
