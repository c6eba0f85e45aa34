"""`haar-rs detect`, `info` and `demo`: their output, and the safety of users' files."""

import csv
import io
import json
import os
import re
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import haar_rs
from haar_rs.support.files import write_whole
from portraits import portrait, save_portraits

JSONL = ("--format", "jsonl")
posix_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's names or terminals")


def test_jsonl_has_an_object_for_each_image_and_goes_on_after_a_fault(command, photos):
    run = command("detect", "photos", *JSONL, "--min-size", 60)
    assert run.status == 1
    assert [record["image"] for record in run.records] == photos
    first, damaged, _, blank = run.records
    assert first["detections"] == haar_rs.detect_faces(photos[0], min_size=60).to_records() != []
    assert set(damaged) == {"image", "error"} and damaged["error"] in run.err
    assert blank == {"image": photos[3], "width": 64, "height": 48, "detections": []}


def test_an_image_named_twice_is_read_once(command, photos):
    run = command("detect", photos[2], "photos/000[02].jpg", f"./{photos[0]}", *JSONL)
    assert (run.status, [record["image"] for record in run.records]) == (0, photos[2::-2])


def test_the_table(command, photos):
    header, *rows = (line.split() for line in command("detect", "photos").out.splitlines())
    assert [row[-2] for row in rows] == ["face", "error", "face", "none"]
    xmin = haar_rs.detect_faces(photos[0]).xyxy[0, 0]
    assert abs(int(rows[0][header.index("xmin")]) - xmin) <= 0.51


@pytest.mark.parametrize("name", ["found.csv", "found.json"])
def test_csv_and_coco_load_again_as_a_data_set(command, photos, name):
    Path(photos.pop(1)).unlink()
    run = command("detect", "photos", "-o", name)
    assert (run.status, run.out) == (0, "")
    assert {path.name for path in Path().iterdir()} == {"photos", name}
    data = haar_rs.load_dataset(name)
    expected = np.concatenate([haar_rs.detect_faces(path).xyxy for path in photos])
    assert np.allclose(data.boxes, expected, atol=0.02)
    assert len(data.photos) == 3


@pytest.mark.parametrize("kind", ["table", "jsonl", "csv", "coco"])
def test_a_file_holds_what_would_be_printed(command, photos, kind):
    command("detect", "photos", "--format", kind, "-o", "found")
    assert Path("found").read_bytes().decode() == command("detect", "photos", "--format", kind).out


@posix_only
def test_names_stay_text(command):
    names = ["=1+1.jpg", 'a,"b"\n[bold]\x1b[2J.jpg', "é 写真.jpg", os.fsdecode(b"\xff.jpg")]
    for name in names:
        portrait().save(name)
    run = command("detect", *names, *JSONL, "--draw", "drawn")
    assert [record["image"] for record in run.records] == names
    table = command("detect", *names, "gone\x1b[2J.jpg")
    assert "\x1b" not in table.out + table.err and len(table.out.splitlines()) == 6
    command("detect", *names, "-o", "found.csv")
    text = Path("found.csv").read_bytes().decode(errors="surrogateescape")
    assert [row["image"] for row in csv.DictReader(io.StringIO(text))] == ["./=1+1.jpg", *names[1:]]


@pytest.mark.parametrize("words", [("detect", "--draw", "out"), ("crop", "-o", "out")])
def test_inputs_with_one_name_never_share_an_output(command, words):
    names = ["a/x.jpg", "b/x.jpg", "a/x.jpeg", "c/x.jpg"]
    for shift, name in enumerate(names):
        Path(name).parent.mkdir(exist_ok=True)
        portrait(9 * shift).save(name)
    command(*words, *names[:3])
    for _ in range(2):
        command(*words, names[3])
    assert len({path.read_bytes() for path in Path("out").iterdir()}) == 4
    assert len(list(Path("out").iterdir())) == 4


def test_drawing_beside_the_inputs_neither_changes_them_nor_feeds_on_itself(command, photos):
    before = {path: Path(path).read_bytes() for path in photos}
    first, second = (command("detect", "photos", "--draw", "photos", *JSONL) for _ in range(2))
    assert first.out == second.out
    assert before == {path: Path(path).read_bytes() for path in photos}
    assert command("detect", first.records[0]["drawn"], "--draw", "photos").status == 2


def test_one_input_may_name_its_drawing(command, photos):
    for _ in range(2):
        assert command("detect", photos[0], "--draw", "found.png").status == 0
    with Image.open("found.png") as drawn:
        assert np.array_equal(drawn, haar_rs.detect_faces(photos[0]).draw())


@pytest.mark.parametrize(
    "words",
    [
        "detect photos/0000.jpg --draw photos/../photos/0000.jpg",
        "detect --draw photos/0000.jpg photos/0002.jpg",
        "detect -o photos/0000.jpg photos/0002.jpg --format csv",
        "detect nameless -o nameless --format csv",
        "detect photos --draw one.jpg",
        "detect photos/0000.jpg --draw one.mp4",
        "detect photos -o photos",
        "detect photos -o - --format csv",
        "detect photos -o found.xlsx",
        "detect photos --min-size -3",
        "detect photos --format yaml",
        "crop -o photos/0000.jpg photos/0002.jpg",
        "crop photos --margin 30",
        "crop photos --size 0",
        "crop photos -o one.jpg",
        "crop photos -o -",
        "crop photos --aligned --size 30x40",
        "crop photos --aligned --margin 0.2",
        "crop photos/0000.jpg -o photos/0002.jpg",
        "detect photos/0000.jpg --draw photos/0002.jpg",
        "detect photos/0000.jpg --draw photos/0000.jpg --force",
        "detect photos -o nameless --format csv",
        "detect photos --format coco-results",
        "demo -o photos/0000.jpg",
        "thumbnail photos",
        "thumbnail photos --size 0x10",
        "thumbnail photos/0000.jpg --size 64 -o photos/0002.jpg",
        "detect",
    ],
)
def test_wrong_calls_exit_with_2_and_touch_nothing(command, photos, words):
    portrait().save("nameless", "JPEG")
    before = {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}
    run = command(*words.split())
    assert (run.status, run.out) == (2, "") and run.err
    assert before == {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.mark.skipif(sys.platform == "win32", reason="needs named pipes")
def test_a_pipe_is_refused_as_the_results_file_before_the_run(command, photos):
    os.mkfifo("pipe.csv")
    assert command("detect", "photos", "-o", "pipe.csv").status == 2
    assert not Path("pipe.csv.progress").exists()


def test_a_mistyped_input_does_not_replace_earlier_results(command):
    write_whole("found.csv", b"an hour's work")
    assert command("detect", "photso", "-o", "found.csv").status == 1
    assert Path("found.csv").read_text() == "an hour's work"


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@posix_only
def test_no_spreadsheet_finds_a_formula_in_a_name(command, separator):
    names = ["a;=1+1;.jpg", "b\t@SUM(1).jpg", 'c;"=2.jpg', "d\n-3.jpg", " =4.jpg"]
    for name in names:
        portrait().save(name)
    for text in command("crop", *names, "gone;+5.jpg", "--format", "csv").out.splitlines():
        cells = [cell.lstrip(' "') for cell in text.split(separator)]
        assert not [cell for cell in cells if re.match(r"[=+@]|-3\.jpg", cell)]


def test_landmarks_and_pitch_are_in_every_format(command, photos, landmarks):
    found = haar_rs.detect_faces(photos[0])
    (record,) = command("detect", photos[0], *JSONL).records
    assert np.allclose(record["detections"][0]["landmarks"], found.landmarks[0], atol=0.01)
    assert "pitch" in command("detect", photos[0]).out
    for name in ("found.csv", "found.json"):
        command("detect", photos[0], "-o", name)
        extras = haar_rs.load_dataset(name).photos[0].extras
        assert extras["pitch"][0] == record["detections"][0]["pitch"] == 12
        assert extras["nose_y"][0] == pytest.approx(found.landmarks[0, 2, 1], abs=0.01)


def test_every_page_of_a_tiff_is_read(command):
    Image.new("RGB", (90, 70)).save("scan.tif", save_all=True, append_images=[portrait()])
    blank, face = command("detect", "scan.tif", *JSONL, "--draw", "found.png").records
    assert (blank["page"], blank["width"], blank["detections"]) == (1, 90, [])
    assert face["detections"] == haar_rs.detect_faces(portrait()).to_records() != []
    assert [Path(each["drawn"]).name for each in (blank, face)] == ["found.png", "found.page2.png"]
    rows = list(csv.DictReader(io.StringIO(command("crop", "*.tif", "--format", "csv").out)))
    assert [row["page"] for row in rows] == ["1", "2"] and ".page2.crop1." in rows[1]["crop"]
    results = list(haar_rs.Detector.faces().detect_many("*.tif"))
    assert [len(found.crops()) for found in results] == [0, 1]


def test_a_dash_reads_standard_input(command, photos, monkeypatch):
    def piping(path, *words):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path(path).read_bytes())))
        return command(*words, *JSONL)

    piped, named = piping(photos[0], "detect", "-", photos[0]).records
    assert piped == {**named, "image": "-"}
    assert "standard input: this is not an image" in piping(photos[1], "detect", "-").err
    for path in photos[::2]:
        assert piping(path, "crop", "-").status == 0
    assert len(list(Path("crops").iterdir())) == 2
    monkeypatch.setattr("haar_rs.cli.inputs.MOST_PIPED_BYTES", 1000)
    assert "past the limit" in piping(photos[0], "detect", "-").err


def test_the_bare_command_prints_help(command):
    run = command()
    assert run.status == 0 and run.out == command("--help").out and "thumbnail" in run.out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("detect photos --min-size 90 --max-size 30", "--min-size (90) is above --max-size (30)"),
        ("detect photos --threads 0", "--threads must be"),
        ("detect photos --min-score 7", "--min-score must be"),
        ("crop photos --margin 30", "--margin is"),
        ("thumbnail photos --size 0", "--size must be"),
        ("thumbnail photos --size big", "--size: 'big' is not a size"),
        ("train photos -o a.haar --seed -1", "--seed must be"),
        ("detect min_size", "haar-rs: min_size: No such file"),
    ],
)
def test_errors_name_flags_and_leave_file_names_alone(command, photos, words, message):
    assert message in command(*words.split()).err


def test_the_search_switches_reach_the_detector(command, photos, monkeypatch):
    calls, detect = [], haar_rs.Detector.detect
    monkeypatch.setattr(
        haar_rs.Detector,
        "detect",
        lambda *given, **options: calls.append(options) or detect(*given),
    )
    command("detect", photos[0], "--pose-estimation", "--no-multi-resolution", "--thorough")
    assert calls[-1] == {"thorough": True, "pose_estimation": True, "multi_resolution": False}
    command("detect", photos[0])
    assert calls[-1] == {}


@posix_only
@pytest.mark.parametrize("kind", ["names", "coco"])
def test_a_full_temporary_folder_is_explained(command, kind):
    import resource

    Path("photos").mkdir()
    if kind == "names":
        for number in range(2000):
            Path("photos", f"{number:0200}.jpg").touch()
    else:
        save_portraits(Path("photos"), 20)
    words = [sys.executable, "-B", "-m", "haar_rs", "detect", "photos", "--format", "coco"]
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (1000, 1000))
    run = subprocess.run(words, capture_output=True, text=True, preexec_fn=limit)
    assert run.returncode == 1 and "Traceback" not in run.stderr
    assert "the temporary folder is full" in run.stderr


def test_info(command):
    facts = json.loads(command("info", "--format", "json").out)
    assert facts["installation"]["version"] == haar_rs.__version__
    assert facts["installation"]["instruction_set"] in command("info").out
    run = command("info", "absent.haar")
    assert run.status == 1 and "absent.haar" in run.err


def test_the_demo_finds_each_turned_face_and_keeps_an_earlier_picture(command):
    Path("haar-rs-demo.jpg").write_bytes(b"mine")
    run = command("demo")
    assert run.status == 0 and "Found 6 faces in 6" in run.err
    assert Path("haar-rs-demo.jpg").read_bytes() == b"mine"
    assert Path("haar-rs-demo-2.jpg").stat().st_size > 10_000


def test_one_photo_imports_nothing_heavy(photos):
    words = [sys.executable, "-X", "importtime", "-m", "haar_rs", "detect", photos[0]]
    report = subprocess.run(words, capture_output=True, text=True, check=True).stderr
    imported = {line.split("|")[-1].strip() for line in report.splitlines()}
    assert "numpy" in imported
    assert not imported & {"rich", "av", "distributed", "pandas", "jinja2", "yaml", "cv2"}


def test_a_closed_pipe_ends_the_run_quietly(command):
    save_portraits(Path("photos"), 2000)
    words = [sys.executable, "-m", "haar_rs", "detect", "photos"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
        run.stdout.readline()
        run.stdout.close()
        assert (run.stderr.read(), run.wait()) == (b"", 141)


@posix_only
def test_the_progress_bar_goes_to_the_terminal_and_results_to_the_pipe(command, photos):
    screen, terminal = os.openpty()
    words = [sys.executable, "-m", "haar_rs", "detect", "photos", *JSONL]
    environment = {**os.environ, "TERM": "xterm"}
    run = subprocess.run(words, stdout=subprocess.PIPE, stderr=terminal, env=environment)
    shown = os.read(screen, 1 << 16).decode(errors="replace")
    os.close(screen)
    os.close(terminal)
    assert "0%" in shown and "not an image" in shown
    assert run.stdout.decode() == command("detect", "photos", *JSONL).out
