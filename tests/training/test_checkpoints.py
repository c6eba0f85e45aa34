"""Resuming gives the uninterrupted model, and only from a sound checkpoint of the same run."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

import haar_rs
from drawings import QUICK, save, scenes
from haar_rs.cli import main
from haar_rs.model import storage
from haar_rs.training import trainer
from haar_rs.training.run.tasks import Checkpoint
from robustness.model_files import places, put_together, taken_apart
from training.watching import watch

OPTIONS = QUICK | {"length": 16, "max_roll": 30}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A folder with the photos, the model and the checkpoint of a whole run."""
    folder = tmp_path_factory.mktemp("finished")
    photos = save(scenes(6), folder / "photos")
    haar_rs.train(photos, checkpoint=folder / "run", **OPTIONS).save(folder / "model.haar")
    return folder


@pytest.fixture
def moved(finished, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(finished, tmp_path / "moved"))
    return tmp_path / "moved"


@pytest.mark.parametrize("tasks", [1, 4])
def test_the_same_command_resumes_to_the_same_model(tasks, moved, monkeypatch, capsys):
    made = watch(monkeypatch, lambda made: len(made) == tasks + 1)
    words = ["train", "photos", "-o", "new.haar", "--length", "16", "--max-roll", "30"]
    assert main(words) == 130
    assert "again to resume" in capsys.readouterr().err and not (moved / "new.haar").exists()
    assert main(words) == 0
    assert len(made) == len(set(made)) + 1
    assert (moved / "new.haar").read_bytes() == (moved / "model.haar").read_bytes()
    assert not (moved / "new.haar.checkpoint").exists()


@pytest.mark.parametrize(
    "change", [{"seed": 1}, {"jitter": 0.5}, {"time_budget": 99}, {"backgrounds": [np.eye(9) > 0]}]
)
def test_other_settings_are_refused(change, moved):
    with pytest.raises(haar_rs.Error, match="run: this checkpoint is of a run with other data"):
        haar_rs.train("photos", checkpoint="run", **OPTIONS | change)


@pytest.mark.parametrize("name", ["2.png", "boxes.csv"])
def test_other_data_of_the_same_length_is_refused(name, moved):
    content = bytearray((moved / "photos" / name).read_bytes())
    content[content.index(b".0,") + 1 if name == "boxes.csv" else 900] ^= 1
    (moved / "photos" / name).write_bytes(content)
    with pytest.raises(haar_rs.Error, match="other data or settings"):
        haar_rs.train("photos", checkpoint="run", **OPTIONS)


def test_a_later_plan_keeps_the_tasks_whose_windows_it_shares(moved, monkeypatch):
    made, planned = watch(monkeypatch), trainer.object_plan

    def with_last_judge(change):
        def plan(*given):
            [group] = (usual := planned(*given)).groups
            judges = (*group.judges[:-1], change(group.judges[-1]))
            return replace(usual, groups=(replace(group, judges=judges),))

        monkeypatch.setattr(trainer, "object_plan", plan)
        haar_rs.train("photos", checkpoint="run", **OPTIONS)
        return {(task.kind.value, task.index) for task in made}

    assert not with_last_judge(lambda judge: replace(judge, negatives=2 * judge.negatives))
    wider = with_last_judge(
        lambda judge: replace(judge, patch=replace(judge.patch, cells=(24, 24)))
    )
    assert wider == {("classifier", 1), ("regressor", 1)}


@pytest.mark.parametrize("name", ["photos/0.png", "photos/boxes.csv", "model.haar", "photos"])
def test_another_file_is_never_taken_for_a_checkpoint(name, moved):
    before = {path: path.read_bytes() for path in moved.rglob("*.*")}
    with pytest.raises(haar_rs.Error, match=name):
        haar_rs.train("photos", checkpoint=name, **OPTIONS)
    assert before == {path: path.read_bytes() for path in moved.rglob("*.*")}


def damaged(content, random):
    header, arrays = taken_apart(content)
    if random.random() < 0.3:
        for place in random.integers(len(arrays), size=3):
            arrays[place] = random.integers(256)
    else:
        container, key = (options := list(places(header)))[random.integers(len(options))]
        values = [0, 1, -1, 3, 2**31, 10**30, 1e30, 0.5, "", "float32", "int8", [], {}, None, True]
        container[key] = values[random.integers(len(values))]
    return put_together(header, arrays, magic=content[:8])


def test_a_damaged_checkpoint_resumes_or_is_named(moved):
    data, random = haar_rs.load_dataset("photos"), np.random.default_rng(0)
    whole = storage.decode((moved / "run").read_bytes(), Checkpoint, "run")
    last = list(whole.frames)[-1]
    partial = replace(
        whole, frames={name: whole.frames[name] for name in whole.frames if name != last}
    )
    resumed = 0
    for number in range(120):
        (moved / "run").write_bytes(
            damaged(storage.encode(whole if number % 10 else partial), random)
        )
        try:
            haar_rs.train(data, checkpoint="run", **OPTIONS).detect(data.photos[0].source)
            resumed += 1
        except haar_rs.Error as error:
            assert str(error).startswith("run: ")
    assert 10 < resumed < 110
