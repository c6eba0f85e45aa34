"""An interrupted run carries on without losing or repeating an image."""

import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from haar_rs.batch.journal import Journal, open_journal
from haar_rs.batch.many import Job
from portraits import portrait, save_portraits


@pytest.fixture
def reads(monkeypatch):
    """The names of the files that runs in this process read."""
    names, detect = [], Job.__call__
    monkeypatch.setattr(Job, "__call__", lambda job, name: names.append(name) or detect(job, name))
    return names


@pytest.fixture
def interrupt(command, monkeypatch, reads):
    """Runs a command, with Ctrl-C as the results of 0006.jpg are being stored."""
    keep = Journal.keep

    def keep_until_stopped(journal, name, records):
        yield from keep(journal, name, records)
        if name.endswith("0005.jpg"):
            next(keep(journal, name.replace("5", "6"), [{"detections": []}]))
            raise KeyboardInterrupt

    def run(*words):
        with monkeypatch.context() as patch:
            patch.setattr(Journal, "keep", keep_until_stopped)
            assert command(*words).status == 130
        reads.clear()

    return run


@pytest.mark.parametrize("name", ["found.jsonl", "found.csv", "found.json"])
def test_the_same_command_resumes(command, interrupt, reads, name):
    paths = save_portraits(Path("photos"), 10)
    Path(name).write_text("earlier results")
    interrupt("detect", "photos", "-o", name)
    assert Path(name).read_text() == "earlier results"
    assert "6 files done" in command("detect", "photos", "-o", name).err
    assert sorted(reads) == list(map(str, paths[6:]))
    resumed = Path(name).read_bytes()
    command("detect", "photos", "-o", name)
    assert resumed == Path(name).read_bytes()
    assert {path.name for path in Path().iterdir()} == {"photos", name}


def test_what_changed_failed_or_lost_its_picture_is_read_again(command, interrupt, reads):
    paths = save_portraits(Path("photos"), 8)
    paths[0].write_bytes(b"damaged")
    words = ("crop", "photos", "--format", "jsonl")
    interrupt(*words)
    portrait(3).save(paths[1])
    paths[2].unlink()
    next(Path("crops").glob("0003.*")).unlink()
    resumed = command(*words)
    assert sorted(reads) == [str(paths[number]) for number in (0, 1, 3, 6, 7)]
    assert resumed.out == command(*words).out


def test_other_settings_start_afresh(command, interrupt, reads):
    save_portraits(Path("photos"), 8)
    interrupt("detect", "photos", "-o", "found.csv")
    command("detect", "photos", "-o", "found.csv", "--min-size", 50)
    assert len(reads) == 8


def test_two_runs_cannot_share_an_output(command):
    save_portraits(Path("photos"), 2)
    with open_journal(Path("found.csv.progress"), "settings"):
        run = command("detect", "photos", "-o", "found.csv")
    assert run.status == 1 and "another run" in run.err


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_a_real_process_stopped_midway_resumes(command, stop):
    save_portraits(Path("photos"), 400)[20].write_bytes(b"reported when the run gets here")
    words = ["detect", "photos", "-o", "found.jsonl", "--threads", "1"]
    with subprocess.Popen([sys.executable, "-m", "haar_rs", *words], stderr=subprocess.PIPE) as run:
        assert b"0020.jpg" in run.stderr.readline()
        run.send_signal(getattr(signal, stop))
        assert b"Traceback" not in run.stderr.read()
    assert not Path("found.jsonl").exists()
    assert 20 <= int(re.search(r"with (\d+) files done", command(*words).err)[1]) < 399
    assert Path("found.jsonl").read_text() == command("detect", "photos", "--format", "jsonl").out
    assert {path.name for path in Path().iterdir()} == {"photos", "found.jsonl"}
