"""A full disk or a kill during a save leaves the old file whole."""

import signal

import pytest

import haar_rs
from haar_rs import Detector
from robustness.children import linux_only, run_in_child, succeeds_in_child
from robustness.model_files import small_file

pytestmark = linux_only


@pytest.fixture
def old(tmp_path):
    Detector(small_file("general")).save(tmp_path / "model.haar")
    return tmp_path / "model.haar"


def save_without_room(path):
    with pytest.raises(haar_rs.FileError, match=r"model\.haar: File too large"):
        Detector(small_file()).save(path)


def test_a_write_that_fails_midway(old):
    succeeds_in_child(save_without_room, str(old), FSIZE=1000)
    assert old.read_bytes() == small_file("general")
    assert list(old.parent.iterdir()) == [old]


def die_while_saving(path):
    # The system ends the process, with no clean-up, on the write that passes the limit on size.
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    Detector(small_file()).save(path)


def test_a_kill_midway(old):
    assert run_in_child(die_while_saving, str(old), FSIZE=1000).returncode == -signal.SIGXFSZ
    assert old.read_bytes() == small_file("general")
    Detector(small_file()).save(old)
    assert old.read_bytes() == small_file()


def test_saving_follows_a_link_and_keeps_permissions(old):
    link = old.with_name("latest.haar")
    link.symlink_to(old)
    old.chmod(0o600)
    Detector(small_file()).save(link)
    assert link.is_symlink() and old.read_bytes() == small_file()
    assert old.stat().st_mode & 0o777 == 0o600
