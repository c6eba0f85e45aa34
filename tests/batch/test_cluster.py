"""A real Dask cluster on this machine gives the local results, even when a worker is killed."""

import os
import socket
import sys

import psutil
import pytest
from distributed import Client, LocalCluster

import haar_rs
from haar_rs.batch.many import Job
from haar_rs.cli import cluster as connecting
from haar_rs.cli import main
from portraits import save_portraits


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    scratch = tmp_path_factory.mktemp("dask")
    with (
        LocalCluster(n_workers=2, local_directory=scratch, **settings) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_the_command_gives_the_local_output(client, tmp_path, monkeypatch, capsys):
    save_portraits(tmp_path / "photos", 12)[5].write_bytes(b"damaged")
    monkeypatch.chdir(tmp_path)
    command = ["detect", "photos", "--format", "jsonl", "--draw", "drawn"]
    assert main([*command, "--scheduler", client.scheduler.address]) == 1
    remote = capsys.readouterr().out
    assert len(list(tmp_path.glob("drawn/*"))) == 11
    assert main(command) == 1
    assert remote == capsys.readouterr().out


@pytest.mark.parametrize(
    ("fault", "mending", "cause"),
    [
        ("sys.modules['haar_rs'] = None", "sys.modules['haar_rs'] = package", "cannot import it"),
        ("package.__version__ = '0.0.1'", "package.__version__ = version", "has 0.0.1"),
    ],
)
def test_a_worker_without_this_version_is_named(client, tmp_path, capsys, fault, mending, cause):
    worker = max(client.nthreads())
    keep = "import sys, haar_rs; sys.kept = dict(package=haar_rs, version=haar_rs.__version__)"

    def run_there(code):
        client.run(lambda: exec(code, {"sys": sys, **getattr(sys, "kept", {})}), workers=[worker])

    run_there(keep)
    run_there(fault)
    try:
        assert main(["detect", str(tmp_path), "--scheduler", client.scheduler.address]) == 2
        assert cause in capsys.readouterr().err
        with pytest.raises(haar_rs.ArgumentError, match=worker):
            haar_rs.Detector.faces().detect_many([], client)
    finally:
        run_there(mending)


def test_a_worker_killed_midway_changes_nothing(client, tmp_path):
    detector, paths = haar_rs.Detector.faces(), save_portraits(tmp_path, 150)
    victim = tmp_path / "victim"

    def die_at_the_hundredth_photo():
        detect = Job.__call__

        def detect_or_die(job, image):
            if image == paths[100] and not victim.exists():
                victim.write_text(str(os.getpid()))
                psutil.Process().kill()
            return detect(job, image)

        Job.__call__ = detect_or_die

    client.run(die_at_the_hundredth_photo)
    expected = [detector.detect(path) for path in paths]
    assert list(detector.detect_many(paths, client)) == expected
    assert not psutil.pid_exists(int(victim.read_text()))
    assert list(detector.detect_many(paths[:30], client.get_executor())) == expected[:30]


def test_an_absent_scheduler_is_named(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(connecting, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        assert main(["detect", str(tmp_path), "--scheduler", address]) == 1
    assert f"{address}: no Dask scheduler answers" in capsys.readouterr().err
