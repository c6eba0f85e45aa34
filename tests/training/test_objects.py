"""Default choices find objects of many shapes, sizes and poses, in photos that are new."""

import struct
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import haar_rs
from drawings import QUICK, clutter, photo, scenes, shape, with_upright_boxes
from haar_rs.datasets import Dataset, Photo
from haar_rs.training.config.plan import UNITS_PER_LOGIT
from haar_rs.training.config.settings import Settings
from haar_rs.training.planning import budgets
from haar_rs.training.planning.objects import object_plan
from haar_rs.training.run import assembly
from random_models import random_model
from training.watching import finds


def errors(report, name, truth):
    return np.concatenate(
        [
            getattr(match, name)[match.true_box >= 0]
            - truth(match.photo)[match.true_box[match.true_box >= 0]]
            for match in report.matches
        ]
    )


@pytest.mark.parametrize(
    "options",
    [
        {"kinds": ["bus"], "sides": (14, 28)},
        {"kinds": ["mast"], "sides": (14, 28)},
        {"kinds": ["rail"], "sides": (8, 12), "size": (340, 90)},
        {"sides": (9, 12)},
        {"sides": (90, 115)},
        {"kinds": ["badge"] * 12, "rows": 3, "sides": (28, 38)},
    ],
    ids=["wide", "tall", "25 to 1", "tiny", "filling", "dense"],
)
def test_shapes_and_sizes(options):
    detector = haar_rs.train(scenes(24, **options), **QUICK)
    assert finds(detector, scenes(20, seed=1, **options)).average_precision > 0.9


@pytest.mark.parametrize("sides", [(40, 60), (500, 900)])
def test_photos_of_megapixels(sides):
    options = {"size": (1800, 1200), "sides": sides, "kinds": ["badge"] * 2}
    finds(haar_rs.train(scenes(7, **options), **QUICK), scenes(3, seed=1, **options), 80)


@pytest.mark.parametrize(("photos", "each"), [(3, 1), (1, 3), (1, 1)])
def test_a_handful_of_boxes(photos, each):
    detector = haar_rs.train(scenes(photos, ["badge"] * each, size=(240, 160)), **QUICK)
    finds(detector, scenes(20, seed=1, sides=(32, 40)), recall=70, false_alarms=5)


@pytest.mark.parametrize(
    ("kind", "max_roll", "sides"),
    [("badge", 45, (24, 40)), ("left", 180, (24, 40)), ("bus", 180, (16, 26))],
)
def test_upright_examples_find_turned_objects(kind, max_roll, sides):
    detector = haar_rs.train(scenes(24, [kind], sides=sides), max_roll=max_roll, **QUICK)
    report = finds(detector, scenes(30, [kind], seed=1, sides=sides, max_roll=max_roll), 85)
    wrong_by = (errors(report, "roll", lambda each: each.rolls) + 180) % 360 - 180
    assert np.quantile(np.abs(wrong_by), 0.8) < 10


def test_a_long_judge_of_an_easy_object_does_not_overflow(monkeypatch):
    monkeypatch.setattr(budgets, "effort", lambda settings: 0.1)
    detector = haar_rs.train(scenes(12), length=1536, verbose=False)
    assert finds(detector, scenes(20, seed=1)).recall_at(0) == 100


def test_turned_boxes_ask_for_rotation_by_themselves():
    finds(haar_rs.train(scenes(24, max_roll=40), **QUICK), scenes(20, seed=1, max_roll=40))


def test_objects_that_lie_any_way_up_are_learnt_from_upright_boxes(capsys):
    options = {"kinds": ["bus"] * 2, "sides": (11, 15), "max_roll": 180, "size": (200, 120)}
    detector = haar_rs.train(with_upright_boxes(scenes(40, **options)), length=96)
    assert "objects lie any way up" in capsys.readouterr().err
    report = finds(detector, with_upright_boxes(scenes(15, seed=1, **options)), 80, 5)
    assert not any(match.roll.any() for match in report.matches)


def test_one_label_of_mixed_shapes_gets_tight_boxes():
    def mixed(count, seed):
        data = scenes(count, ["bus", "badge", "mast"], seed, size=(300, 110), sides=(16, 24))
        return Dataset(replace(each, labels=["thing"] * 3) for each in data.photos)

    assert finds(haar_rs.train(mixed(24, 0), **QUICK), mixed(12, 1)).ap75 > 0.7


def test_a_shape_that_only_large_objects_have_is_sought_only_at_their_sizes():
    small = scenes(20, ["badge"] * 2, sides=(16, 20))
    large = scenes(20, ["bus"], 50, size=(400, 200), sides=(50, 60))
    both = [*small.photos, *(replace(each, name=f"large {each.name}") for each in large.photos)]
    data = Dataset(replace(each, labels=["thing"] * len(each.boxes)) for each in both)
    detector = haar_rs.train(data, **QUICK)
    sizes = {view.box[0] > 2 * view.box[1]: view.min_size for view in detector.model.screen.views}
    assert sizes[False] == 0 and 35 <= sizes[True] < 50
    finds(detector, Dataset(replace(each, labels=["thing"]) for each in large.photos))


def test_a_screen_rejects_windows_whose_odds_are_hopeless():
    plan = object_plan(scenes(60, ["badge"] * 2).photos, [], ["badge"], Settings(mirror=True))
    [group], [view] = plan.groups, random_model(np.random.default_rng(0), views=1).screen.views
    last = int(view.cascade.thresholds[-1]) / UNITS_PER_LOGIT

    def rise(least_passing):
        [finished] = assembly._finished([replace(view, offset=least_passing - last)], group)
        rises = finished.cascade.thresholds - view.cascade.thresholds
        return rises[-1] / UNITS_PER_LOGIT / min(1, view.cascade.layer_ends[-1] / 32)

    assert [rise(-3), rise(-7), rise(-20)] == pytest.approx([0, 2, 4], abs=0.3)


@pytest.fixture(scope="module")
def badges():
    return haar_rs.train(scenes(60), **QUICK)


def pasted(corners, seed, side=32, size=(160, 120)):
    """A photo with a badge at each top left corner. The boxes end at the photo's edges."""
    image = clutter(np.random.default_rng(seed), size)
    for corner in corners:
        image.paste(shape("badge").resize((side, side)), corner)
    boxes = np.hstack([corners, np.add(corners, side)]).clip(0, size * 2)
    return Photo(np.asarray(image), f"{seed}.png", size, boxes, ["badge"] * len(boxes))


@pytest.mark.parametrize("step", [32, 27], ids=["touching", "overlapping"])
def test_objects_side_by_side_are_each_found(badges, step):
    corners = [(20 + step * column, 30 + 32 * row) for column in range(3) for row in range(2)]
    finds(badges, Dataset(pasted(corners, seed) for seed in range(5)), 85)


def test_objects_that_are_cut_by_the_edge(badges):
    corners = [(-7, 40), (135, 50), (60, -7), (70, 95)]
    finds(badges, Dataset(pasted(corners, seed) for seed in range(5)), 85)


def test_views_tell_which_way_an_object_looks():
    detector = haar_rs.train(scenes(40, max_yaw=70), views=[25], **QUICK)
    assert len({view.pose.yaw for view in detector.model.screen.views}) == 3
    report = finds(detector, scenes(20, seed=1, max_yaw=70))
    assert np.abs(errors(report, "yaw", lambda each: each.extras["yaw"])).mean() < 15


def test_labels_that_mirror_each_other_stay_apart_in_one_model():
    kinds, options = ["left", "right", "bus"], {"size": (300, 90), "sides": (18, 24)}
    detector = haar_rs.train(scenes(20, kinds, **options), kinds, **QUICK)
    assert detector.labels == tuple(kinds)
    finds(detector, scenes(15, kinds, seed=1, **options))


def test_a_background_trains_its_false_alarm_away(badges):
    random = np.random.default_rng(5)
    decoys = [photo(random, "", ["decoy"]).source for _ in range(11)]
    before, after = badges, haar_rs.train(scenes(60), backgrounds=decoys[:1], **QUICK)
    assert sum(len(before.detect(image)) for image in decoys) >= 4
    assert not len(after.detect(decoys[0]))
    assert sum(len(after.detect(image)) for image in decoys) <= 1
    finds(after, scenes(20, seed=1))


def test_photos_in_which_not_every_object_has_a_box():
    whole = scenes(20, ["badge"] * 2).photos
    halves = [(each.source, each.boxes[:1]) for each in whole]
    backgrounds = [each.source for each in scenes(20, [], seed=2).photos]
    detector = haar_rs.train(halves, None, backgrounds, negatives_from_photos=False, **QUICK)
    finds(detector, scenes(20, seed=1))


def test_a_min_size_finds_objects_far_smaller_than_those_of_the_training():
    detector = haar_rs.train(scenes(12, size=(480, 400), sides=(180, 220)), **QUICK)
    small = scenes(10, seed=1, sides=(30, 36)).photos
    assert not any(len(detector.detect(each.source)) for each in small)
    assert sum(len(detector.detect(each.source, min_size=24)) == 1 for each in small) >= 8


def test_partly_labelled_photos_give_objects_and_no_negatives():
    """Only they show arrows, and most of their arrows have no box."""

    def things(data, kept):
        return [(each.source, each.boxes[:kept]) for each in data.photos]

    options = {"size": (200, 120), "sides": (18, 24)}
    whole = things(scenes(20, ["badge"], **options), 1)
    partly = things(scenes(20, ["left"] * 6, seed=2, rows=2, **options), 1)
    detector = haar_rs.train(whole, partly_labelled=partly, **QUICK)
    assert detector.info()["training"]["boxes"] == 40
    finds(detector, things(scenes(15, ["badge", "left"], seed=1, **options), 2))


def test_model_labelled_photos_are_learnt_from_but_never_measured():
    """Only they show arrows."""

    def things(count, names, seed):
        data = scenes(count, names, seed=seed, size=(200, 120), sides=(18, 24))
        return [(each.source, each.boxes) for each in data.photos]

    more = things(40, ["left"], 2)
    detector = haar_rs.train(things(20, ["badge"], 0), model_labelled=more, **QUICK)
    card = detector.info()["training"]
    assert card["boxes"] == 60 and card["held_out"][0].startswith("3 boxes")
    finds(detector, things(15, ["badge", "left"], 1))


@pytest.mark.parametrize("form", ["arrays", "folder", "vec"])
def test_crops_with_backgrounds(form, tmp_path):
    side = {"arrays": 200, "folder": 40, "vec": 20}[form]
    drawn = np.asarray(shape("badge").resize((side, side)))
    data = crops = [(drawn * gain).astype(np.uint8) for gain in np.linspace(0.5, 1, 20)]
    if form == "folder":
        data = tmp_path
        for number, crop in enumerate(crops):
            Image.fromarray(crop).save(data / f"{number}.png")
    elif form == "vec":
        samples = b"".join(b"\0" + crop.astype("<i2").tobytes() for crop in crops)
        (data := tmp_path / "badges.vec").write_bytes(struct.pack("<iii", 20, side**2, 0) + samples)
    backgrounds = [each.source for each in scenes(20, []).photos]
    detector = haar_rs.train(data, backgrounds=backgrounds, **QUICK)
    finds(detector, scenes(20, seed=1, sides=(55, 80)))


def test_a_scrap_of_background_still_ends_and_asks_for_more(capsys):
    data, scrap = scenes(6), scenes(1, [], size=(14, 14)).photos
    detector = haar_rs.train(data, None, scrap, negatives_from_photos=False, length=16)
    assert "little background to learn from" in capsys.readouterr().err
    assert haar_rs.evaluate(detector, data).recall_at(1000) > 80


def test_the_cars_and_the_signs(shared):
    cars, signs = shared / "objects" / "uiuc-cars", shared / "objects" / "road-signs"
    detector = haar_rs.train(cars / "train-cars", None, cars / "train-background", verbose=False)
    assert finds(detector, cars / "test-scale.csv", 90, 10).recall_at(5) >= 97
    detector = haar_rs.train(signs / "train", "speedlimit", verbose=False)
    assert finds(detector, signs / "test", 95, 10).recall_at(2) >= 98


def test_a_dense_slide_of_blood_cells(shared):
    photos = haar_rs.load_dataset(shared / "user-files/annotations/labelimg-voc").photos
    detector = haar_rs.train(Dataset(photos[:4]), "RBC", **QUICK)
    # Some cells on the slides have no box, and so count as false alarms too.
    finds(detector, Dataset(photos[4:]), recall=50, false_alarms=29)
