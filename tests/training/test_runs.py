"""A run gives the same model however it is spread, keeps to its budgets, and says how it went."""

import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace
from itertools import count

import numpy as np
import pytest
from distributed import Client, LocalCluster

import haar_rs
from drawings import QUICK, save, scenes
from haar_rs.cli import main
from haar_rs.datasets import Dataset
from haar_rs.training import trainer
from haar_rs.training.config.settings import Settings
from haar_rs.training.data.patches import Cuts, PatchShape
from haar_rs.training.data.splitting import split
from haar_rs.training.data.training_set import gather
from haar_rs.training.planning.objects import object_plan
from haar_rs.training.progress import Progress
from haar_rs.training.run import console

OPTIONS = QUICK | {"max_roll": 30, "length": 16}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Its fourth photo is cut short, which its header does not show."""
    folder = save(scenes(12), tmp_path_factory.mktemp("runs") / "badges")
    (folder / "3.png").write_bytes((folder / "3.png").read_bytes()[:2000])
    return folder


def saved(detector, folder):
    detector.save(folder / "model.haar")
    return (folder / "model.haar").read_bytes()


@pytest.fixture(scope="module")
def expected(folder, tmp_path_factory):
    return saved(haar_rs.train(folder, threads=1, **OPTIONS), tmp_path_factory.mktemp("model"))


def test_the_seed_decides_and_not_the_threads(folder, expected, tmp_path):
    assert saved(haar_rs.train(folder, threads=5, **OPTIONS), tmp_path) == expected
    assert saved(haar_rs.train(folder, seed=1, **OPTIONS), tmp_path) != expected


@pytest.mark.parametrize("kind", ["threads", "processes"])
def test_an_executor_gives_the_same_model(kind, folder, expected, tmp_path, capsys):
    spawn = multiprocessing.get_context("spawn")
    with ThreadPoolExecutor(3) if kind == "threads" else ProcessPoolExecutor(2, spawn) as executor:
        detector = haar_rs.train(folder, executor=executor, **OPTIONS | {"verbose": True})
    assert saved(detector, tmp_path) == expected
    assert capsys.readouterr().err.count("3.png") == 1


def test_a_cluster_gives_the_same_model(folder, expected, tmp_path, monkeypatch):
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, local_directory=tmp_path, **settings) as cluster:
        # The workers have another working folder.
        monkeypatch.chdir(folder.parent)
        words = ["train", "badges", "-o", str(tmp_path / "a.haar"), "--max-roll=30", "--length=16"]
        assert main([*words, "--scheduler", cluster.scheduler_address]) == 0
        with Client(cluster) as client, pytest.raises(haar_rs.Error, match="no background could"):
            crops = [np.zeros((20, 20), np.uint8)] * 2
            haar_rs.train(crops, None, [folder / "3.png"], executor=client, **OPTIONS)
        with Client(cluster) as client:
            assert haar_rs.train(crops, None, ["badges/0.png"], executor=client, **OPTIONS).labels
    assert (tmp_path / "a.haar").read_bytes() == expected


def test_a_dead_worker_is_an_error_of_our_own(folder):
    spawn = multiprocessing.get_context("spawn")
    with (
        ProcessPoolExecutor(1, spawn, os._exit, (1,)) as executor,
        pytest.raises(haar_rs.Error, match="a worker died"),
    ):
        haar_rs.train(folder, executor=executor, **OPTIONS)


def test_a_spent_time_budget_cuts_every_cascade_short(folder, monkeypatch, capsys):
    ticks = count()
    monkeypatch.setattr(time, "monotonic", lambda: 10.0 * next(ticks))
    info = haar_rs.train(folder, time_budget=1).info()
    assert info["screen_tables"] == 8 and max(info["judge_tables"]) <= 768 / 4
    assert info["training"]["ended_because"] == "the time budget ran out"
    told = capsys.readouterr().err
    assert "Learning to spot badge: " in told and " left" in told


def test_what_is_kept_of_many_photos_fits_the_memory_budget():
    photos = scenes(1, ["badge"] * 4, size=(1000, 750), sides=(20, 24)).photos
    photos = [type(photos[0])(**vars(photos[0]) | {"name": str(number)}) for number in range(1000)]
    plan = object_plan(photos, [], ["badge"], Settings(memory_budget=0.5, mirror=True))
    [kept] = gather(split(photos, [], plan), plan, 2, Progress(), pytest.fail)
    pixels = sum(
        each.sizes[each.members].prod(axis=1).sum()
        for each in (kept.negatives, kept.held_negatives)
    )
    assert 50e6 < pixels < 100e6
    # The other photos give crops of their objects. Halvings add a third to each image.
    assert 500 < len(kept.positives) + len(kept.held_positives) < 4000
    assert kept.negatives.sizes.prod(axis=1).sum() * 4 / 3 < 0.4 * 0.5e9


def test_a_short_run_tells_its_choices_its_end_and_its_result(folder, monkeypatch, capsys):
    monkeypatch.setattr(console, "_SECONDS_BETWEEN_LINES", 3600)
    haar_rs.train(folder, length=16)
    out, told = capsys.readouterr()
    assert not out and "Learning" not in told
    for words in ["(window)", "(mirror)", "(jitter)", "(validation)", "(length)", "(min_score)"]:
        assert words in told
    assert "Training ended: " in told and "Measured on images held out" in told
    assert "1 image could not be read" in told and "With only 12 boxes of badge" in told


@pytest.mark.parametrize(("photos", "options"), [(8, {"validation": 0}), (1, {})])
def test_with_nothing_held_out_the_report_says_so(photos, options, tmp_path):
    detector = haar_rs.train(scenes(photos), report=tmp_path / "r.html", **OPTIONS, **options)
    assert "figures are of the training images" in (tmp_path / "r.html").read_text("utf-8")
    assert detector.info()["training"]["held_out"] == []


def test_held_out_photos_give_neither_objects_nor_negatives():
    photos = scenes(20).photos
    plan = object_plan(photos, [], ["badge"], Settings(mirror=True))
    data = split(photos, [], plan)
    held = data.held[0]
    for photo in held:
        photo.source[:] = 255
    [kept] = gather(data, plan, 1, Progress(), pytest.fail)

    def are_white(images):
        middles = np.tile(np.float32([60, 60, 32, 32, 0]), (len(images), 1))
        cuts = Cuts(np.array(images), middles, np.ones(len(images)))
        return np.ptp(kept.patches(cuts, PatchShape((8, 8), (8, 8))), axis=(1, 2)) == 0

    assert len(held) == 3 and are_white(kept.held_positives.images).all()
    assert not are_white([*kept.negatives.members, *kept.positives.images]).any()
    assert len(kept.positives) % 17 == 0 and len(kept.held_positives) % 3 == 0


def test_near_duplicates_stay_on_one_side_of_the_split(monkeypatch):
    random, photos, splits = np.random.default_rng(0), [], []
    for each in scenes(20).photos:
        for copy in range(3):
            pixels = each.source * random.uniform(0.9, 1) + random.integers(4, size=(120, 160))
            photos.append(
                replace(
                    each, source=np.uint8(pixels.clip(0, 255)), name=f"{len(photos)}-{copy}.png"
                )
            )

    def stop(data, *rest):
        splits.append(data)
        raise KeyboardInterrupt

    monkeypatch.setattr(trainer, "Run", stop)
    with pytest.raises(KeyboardInterrupt):
        haar_rs.train(Dataset(photos), **QUICK)
    held = np.reshape([splits[0].is_held(each) for each in splits[0].photos], (20, 3))
    assert held.sum() == 9 and (held == held[:, :1]).all()


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (scenes(3, ["left", "right"]), {"label": "up"}, "left.*right"),
        (scenes(3, ["left", "right"]), {"preset": "faces"}, "trains one label"),
        (scenes(3, []), {}, "there are no boxes"),
        (scenes(3, sides=(2, 3)), {}, "too small to learn from"),
        ([np.zeros((20, 20), np.uint8)] * 3, {}, "each image is a crop.*--backgrounds"),
        ([(np.zeros((99, 400), np.uint8), [[0, 0, 390, 6]])], {}, "65 times as long as wide"),
        (scenes(3), {"negatives_from_photos": False}, "give no negatives.*--backgrounds"),
        (scenes(1, ["x" * 300]), {}, "over 256 characters"),
        (
            scenes(3, ["rail", "rail", "bus"], max_yaw=60, sides=(8, 9), size=(700, 60)),
            {"views": range(10, 90, 10), "max_roll": 180},
            "1,024 is the limit",
        ),
        (scenes(3), {"views": "wu"}, "no 'yaw' column"),
        (scenes(3), {"window": 24}, "window must be a few numbers"),
        (scenes(3), {"min_size": 5}, "min_size must be at least"),
        (scenes(3), {"mirror": np.ones(2)}, "mirror must be"),
        (scenes(3), {"validation": 1}, "validation must be"),
        (scenes(3), {"time_budget": float("nan")}, "time_budget must be"),
        (scenes(3), {"report": "0.png"}, "must end in .html"),
        (scenes(3), {"checkpoint": 3}, "expected a path"),
        (scenes(3), {"preset": "faces", "length": 64}, "preset fixes length"),
        (scenes(3), {"stages": 20}, "no option 'stages'"),
    ],
)
def test_what_cannot_be_trained_is_refused_with_its_cause(data, options, message):
    with pytest.raises(haar_rs.Error, match=message):
        haar_rs.train(data, verbose=False, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"jitter": 0, "window": (8, 8), "min_size": 4},
        {"jitter": 3, "window": (120, 60), "validation": 0.9, "memory_budget": 0.5},
        {"min_size": 1e5, "min_score": 1, "max_roll": 3, "mirror": False},
    ],
)
def test_extreme_options_still_end(options):
    assert haar_rs.train(scenes(4), **OPTIONS | options).labels == ("badge",)


def test_blank_photos_still_end():
    blank = np.zeros((40, 40), np.uint8)
    assert haar_rs.train([(blank, [[5, 5, 25, 25]])] * 3, **OPTIONS).labels == ("object",)


def test_with_no_photo_readable_the_label_is_named(folder):
    photos = [photo for photo in haar_rs.load_dataset(folder).photos if photo.name == "3.png"]
    with pytest.raises(haar_rs.Error, match=r"no photo with a box of 'badge' .*could be read"):
        haar_rs.train(Dataset(photos), **OPTIONS)
