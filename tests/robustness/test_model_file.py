"""The model file: what is saved comes back, and each kind of damage gets an error that names it."""

import json
import re
import struct
from dataclasses import MISSING, fields, is_dataclass, replace
from pathlib import Path

import numpy as np
import pytest

import haar_rs
from haar_rs import Detector, model
from haar_rs.model import poses, storage
from haar_rs.training.run.tasks import Checkpoint
from random_models import KINDS, constant_judge, hints_only
from robustness.model_files import places, put_together, small_file, taken_apart

VIEW, CASCADE, JUDGE = "screen.views.0", "screen.views.0.cascade", "labels.0.judges.0"
RECORDS = {poses.Pose, *filter(is_dataclass, vars(model).values())}


def assert_refused(tmp_path, content, cause):
    path = tmp_path / "café.haar"
    path.write_bytes(content)
    with pytest.raises(haar_rs.ModelError, match=f"café.haar: .*{cause}"):
        Detector.load(path)


def follow(header, keys):
    for key in keys:
        header = header[int(key) if key.isdigit() else key]
    return header


def with_value(content, place, value):
    header, arrays = taken_apart(content)
    *path, key = place.split(".")
    parent, key = follow(header, path), int(key) if key.isdigit() else key
    parent[key] = value(parent.get(key)) if callable(value) else value
    return put_together(header, arrays)


@pytest.mark.parametrize("kind", [*KINDS, "shared"])
def test_saving_and_loading_keep_every_byte(tmp_path, kind):
    path = tmp_path / "new folder" / "模型.haar"
    Detector(small_file(kind)).save(path)
    assert path.read_bytes() == small_file(kind)
    assert storage.encode(Detector.load(str(path)).model) == small_file(kind)
    rewritten = Detector(put_together(*taken_apart(small_file(kind))))
    assert storage.encode(rewritten.model) == small_file(kind)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda content: b"", "is empty"),
        (lambda content: b"\x89PNG\r\n\x1a\n" + content[8:], "is not a haar_rs model"),
        (lambda content: b"version https://git-lfs", "is not a haar_rs model"),
        (lambda content: content.replace(b"\n", b"\r\n"), "is not a haar_rs model"),
        (lambda content: b"\x89HAARCK\n" + content[8:], "is a checkpoint"),
        (lambda content: content[:8] + struct.pack("<I", 3) + content[12:], "format version 3"),
        (lambda content: content[:8] + bytes(4) + content[12:], "format version 0"),
        (lambda content: put_together(*taken_apart(content), 1), "form of version 1"),
        (lambda content: content[:11], "is cut short"),
        (lambda content: content[:-1], "is cut short"),
        (lambda content: content[:12] + b"\xff" * 8 + content[20:], "is cut short"),
        (lambda content: content + b"\n", "has bytes past its end"),
        (lambda content: content[:-40] + bytes(36) + content[-4:], "checksum is wrong"),
        (lambda content: put_together(b"{", b""), "header is damaged"),
        (lambda content: put_together(b"\xff\xfe\xfd", b""), "header is damaged"),
        (lambda content: put_together(b"[" * 100_000, b""), "header is damaged"),
        (lambda content: put_together(b"9" * 100_000, b""), "header is damaged"),
        (lambda content: put_together({}, b""), "'model' has the wrong form"),
    ],
)
def test_a_damaged_file(tmp_path, damage, cause):
    assert_refused(tmp_path, damage(small_file()), cause)


def test_no_cut_and_no_changed_bit_goes_unnoticed():
    content = small_file()
    for at in range(len(content)):
        changed = content[:at] + bytes([content[at] ^ 1 << at % 8]) + content[at + 1 :]
        for damaged in (content[:at], changed):
            with pytest.raises(haar_rs.ModelError):
                Detector(damaged)


@pytest.mark.parametrize(
    ("place", "value", "cause"),
    [
        ("screen.unit", "1", "'unit' has the wrong form"),
        ("screen.unit", float("nan"), "'unit' has the wrong form"),
        ("screen.unit", 0, "unit is from"),
        ("screen.unknown", 1, "'screen' has a field 'unknown' of a newer haar_rs"),
        ("screen.kind", "Judge", "'screen' has the wrong form"),
        ("screen.later_scale_step", 1, "scale step"),
        ("screen.leniency", 17, "leniency"),
        ("screen.small_thrift", -1, "thrift"),
        ("screen.pool", 9, "pool"),
        ("screen.stride", 1, "stride"),
        ("screen.first_layers", True, "'first_layers' has the wrong form"),
        ("screen.first_layers", -1, "not sound"),
        ("screen.scale_step", 1, "scale step"),
        ("screen.object_size", 1, "object's size"),
        ("screen.overhang", 9, "overhang"),
        ("screen.merging.overlap", 1, "overlap"),
        ("screen.merging.softness", 0, "softness"),
        ("screen.window.cells", [8, 129], "2 to 128 cells"),
        ("screen.window.cells", [8], "'cells' has the wrong form"),
        ("screen.window.margin", 0, "normalised locally"),
        (f"{VIEW}.label", 2, "label does not exist"),
        (f"{VIEW}.box", [0, 10], "box"),
        (f"{VIEW}.min_size", -1, "a view's min_size"),
        (f"{CASCADE}.bits", 7, "1 to 6 bits"),
        (f"{CASCADE}.bits", 3, "table"),
        (f"{CASCADE}.tables.type", "object", "'tables' is no array"),
        (f"{CASCADE}.tables.type", "uint8", "type"),
        (f"{CASCADE}.tables.at", -1, "'tables' is no array"),
        (f"{CASCADE}.tables.at", 10**9, "header is damaged"),
        (f"{CASCADE}.tables.shape", [2**40, 2**40], "header is damaged"),
        (f"{CASCADE}.tables.shape", [60, 16], "do not end with the last table"),
        ("screen.views", lambda old: old * 40, "arrays overlap"),
        (f"{CASCADE}.tables.shape", lambda shape: [2 * shape[0], 8], "table's length"),
        (f"{CASCADE}.features.shape.0", 1, "features do not match the tables"),
        (f"{CASCADE}.thresholds.shape", [1], "thresholds differ in number"),
        ("labels.0.slope", 0, "calibration"),
        ("labels.0.name", "kind 1", "two labels of one name"),
        ("labels.0.name", "x" * 257, "more than 256 characters"),
        (
            "labels",
            lambda old: [old[0] | {"name": str(n), "judges": []} for n in range(1025)],
            "1024",
        ),
        (f"{JUDGE}.looks", [], "1 to 64 looks"),
        (f"{JUDGE}.looks", [[0] * 6] * 65, "1 to 64 looks"),
        (f"{JUDGE}.looks.0.0", 3, "look is out of range"),
        (f"{JUDGE}.carry", -1, "carry"),
        (f"{JUDGE}.window.margin", 50, "margin leaves nothing"),
        ("defaults.min_size", 1, "min_size"),
        ("defaults.min_score", 7, "min_score"),
        ("defaults.max_roll", -50, "max_roll"),
        ("defaults.min_size_share", -1, "share of the image"),
        ("card.loss", float("nan"), "'loss' has the wrong form"),
        ("card.deep", json.loads("[" * 33 + "]" * 33), "'deep' has the wrong form"),
        ("card.long", lambda _: [[]] * 2**20, "header is past the limit of 2 MiB"),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_a_wrong_value_under_a_right_checksum(tmp_path, place, value, cause):
    assert_refused(tmp_path, with_value(small_file(), place, value), cause)


@pytest.mark.parametrize(
    ("place", "value", "cause"),
    [
        ("screen.window.channels.0.source", "infrared", "source is unknown"),
        ("screen.window.channels.0.source", "luma", "local window has only colour"),
        ("screen.window.channels.0.source", "\ud800", "not sound"),
        ("screen.window.channels.0.zoom", 2, "at a zoom of 1"),
        ("screen.window.channels", lambda old: old[:1] * 9, "at most 8 channels"),
        ("screen.window.cells", [3, 9], "4 cells a side"),
        ("judges.0.window.channels.0.zoom", 0, "zoom is from"),
        ("judges.0.window.channels.0.zoom", 9, "zoom is from"),
        ("judges.0.stretches", 1, "'stretches' has the wrong form"),
        ("judges.0.carry", 3, "carry"),
        ("judges.0.merging.crowding", -1, "crowding"),
        ("labels.0.log_sizes", [3, 0], "sizes are out of range"),
        ("judges.0.regressors.0.outputs", [], "no outputs"),
        ("judges.0.regressors.0.outputs", lambda old: old * 2, "tables do not match"),
        ("judges.0.regressors.0.outputs.0.quantity", "landmark 5 x", "quantity is unknown"),
        ("judges.0.regressors.0.outputs.0.unit", 2, "unit or offset"),
        ("labeller.regressor.outputs.0.quantity", "x", "one output for each label"),
        ("labeller.regressor.bits", 7, "1 to 6 bits"),
        ("labeller.looks", [], "1 to 64 looks"),
        ("labels", lambda old: [*old, {"name": "more"}], "one output for each label"),
        ("labels.0.aligners.0.box", [0, 9], "box is out of range"),
        ("labels.0.aligners.0.looks", [[0] * 6] * 65, "1 to 64 looks"),
        ("labels.0.aligners.0.kind", "Judge", "'aligners' has the wrong form"),
        ("labels.0.aligners.0.regressor.outputs.0.offset", 1e5, "unit or offset"),
        ("reporting.most_outside", 2, "rules for reporting"),
        ("reporting.small_penalty", -1, "rules for reporting"),
        ("reporting.company", -1, "rules for reporting"),
        ("reporting.small_company", -1, "rules for reporting"),
        ("reporting.small_thrift", -1, "rules for reporting"),
        ("evens_exposure", None, "'evens_exposure' has the wrong form"),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_a_wrong_value_in_a_channel_or_a_shared_stage(tmp_path, place, value, cause):
    assert_refused(tmp_path, with_value(small_file("shared"), place, value), cause)


def test_long_tables_of_small_numbers_are_packed_and_come_back_whole(tmp_path):
    random = np.random.default_rng(0)
    tables = random.integers(-8, 8, (2, 200, 64), np.int8)
    tables.flat[::100] = np.arange(-128, 128)
    regressor = model.Regressor(
        np.zeros((200, 2, 8), np.uint8), 3, tables, (model.Output("x", 0),) * 2
    )
    judge = replace(constant_judge(), regressors=(regressor,))
    content = storage.encode(hints_only(model.Label("twice", (judge, judge))))
    assert len(content) < tables.size
    for each in Detector(content).model.labels[0].judges:
        np.testing.assert_array_equal(each.regressors[0].tables, tables)
    for field, value in [("outliers", -1), ("outliers", 10**9), ("type", "int16"), ("shape", [99])]:
        place = f"{JUDGE}.regressors.0.tables.{field}"
        assert_refused(tmp_path, with_value(content, place, value), "header is damaged")


def records_in(header):
    """One record of each kind, with its dataclass."""
    values = [header, *(parent[key] for parent, key in places(header))]
    records = {each["kind"]: each for each in values if isinstance(each, dict) and "kind" in each}
    return [(records[kind.__name__], kind) for kind in RECORDS]


def test_every_record_names_its_kind_and_refuses_another_kind_or_field(tmp_path):
    header, arrays = taken_apart(small_file("every record"))
    for record, kind in records_in(header):
        record["later"] = 0
        assert_refused(tmp_path, put_together(header, arrays), "'later' of a newer haar_rs")
        del record["later"]
        record["kind"] = "Later"
        assert_refused(tmp_path, put_together(header, arrays), "has the wrong form")
        del record["kind"]
        assert storage.encode(Detector(put_together(header, arrays)).model) == small_file(
            "every record"
        )
        record["kind"] = kind.__name__


def test_exactly_the_fields_that_have_defaults_may_be_absent():
    header, arrays = taken_apart(small_file("every record"))
    for record, kind in records_in(header):
        for field in fields(kind):
            value = record.pop(field.name)
            content = put_together(header, arrays)
            if field.default is field.default_factory is MISSING:
                with pytest.raises(haar_rs.ModelError, match="has the wrong form"):
                    storage.decode(content, model.Model, "")
            else:
                assert storage.decode(content, model.Model, "").labels
            record[field.name] = value


def test_absent_fields_leave_a_grey_model_as_it_was():
    header, arrays = taken_apart(small_file())
    for name in "judges", "labeller", "reporting", "evens_exposure":
        del header[name]
    del header["screen"]["window"]["channels"], header["labels"][0]["aligners"]
    assert storage.encode(Detector(put_together(header, arrays)).model) == small_file()


@pytest.mark.parametrize(
    ("kind", "place", "index", "value", "cause"),
    [
        ("lean", f"{CASCADE}.features", 0, 200, "feature lies outside its window"),
        ("lean", f"{CASCADE}.features", 4, 200, "feature lies outside its window"),
        ("lean", f"{CASCADE}.features", 7, 8, "shift is over 7"),
        ("lean", f"{CASCADE}.layer_ends", 0, -1, "out of order"),
        ("lean", f"{CASCADE}.layer_ends", -1, 1000, "do not end with the last table"),
        ("lean", f"{JUDGE}.regressors.0.features", 2, 200, "outside its window"),
        ("lean", "screen.window.steps", 0, 6, "operation is unknown"),
        ("shared", "labeller.regressor.features", 1, 200, "outside its window"),
        ("shared", "labels.0.aligners.1.regressor.features", 3, 200, "outside its window"),
        ("lean", "screen.window.steps", 1, 4, "a later plane"),
        ("classic", f"{CASCADE}.features", 2, 200, "is not inside"),
        ("classic", f"{CASCADE}.features", 4, 129, "weight of 129"),
        ("classic", f"{CASCADE}.features", 21, np.nan, "bins are out of range"),
    ],
)
def test_a_wrong_array_under_a_right_checksum(tmp_path, kind, place, index, value, cause):
    header, arrays = taken_apart(small_file(kind))
    entry = follow(header, place.split("."))
    np.frombuffer(arrays, entry["type"], np.prod(entry["shape"]), entry["at"])[index] = value
    assert_refused(tmp_path, put_together(header, arrays), cause)


def test_a_file_past_the_size_limit_is_refused(tmp_path):
    with (tmp_path / "huge.haar").open("wb") as file:
        file.truncate(storage.MOST_BYTES + 1)
    with pytest.raises(haar_rs.ModelError, match=r"huge\.haar: .*limit of 64 MiB"):
        Detector.load(tmp_path / "huge.haar")


def test_what_is_no_file_fails_on_loading(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"missing\.haar") as missing:
        Detector.load(tmp_path / "missing.haar")
    assert isinstance(missing.value, haar_rs.Error)
    for wrong in (tmp_path, None, "a\0b"):
        with pytest.raises(haar_rs.Error):
            Detector.load(wrong)
    with pytest.raises(haar_rs.Error, match=r"Detector\.load"):
        Detector("faces.haar")


def test_the_formats_page_has_every_field():
    page = (Path(__file__).parents[2] / "docs" / "model-format.md").read_text(encoding="utf-8")
    sections = dict(re.findall(r"^### (\w+)\n(.*?)(?=^#|\Z)", page, re.MULTILINE | re.DOTALL))
    for kind in {Checkpoint, *RECORDS}:
        documented = re.findall(r"^\| `(\w+)` \|", sections[kind.__name__], re.MULTILINE)
        assert documented == [field.name for field in fields(kind)]
