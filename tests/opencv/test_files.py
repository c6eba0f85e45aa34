"""Cascade files as people save them, damaged ones, and a seeded fuzz of the reader."""

import gzip
import re

import numpy as np
import pytest

from cascades import cascade_xml, haar_xml, random_cascade, texture
from haar_rs.opencv import CascadeClassifier, error

IMAGE = texture(np.random.default_rng(0), 90, 60)
EDGE = haar_xml([(2, 2, 8, 6, -1.0), (2, 2, 4, 6, 2.0)])
NEW = cascade_xml((12, 12), [(0.5, [([1, 0, 0, 0.01, -1, -2, 0, -0.02], [1, 1, 0])])], [EDGE])
OLD = f"""<?xml version="1.0"?>
<opencv_storage><edge type_id="opencv-haar-classifier"><size>12 12</size><stages><_><trees><_>
  <_><feature>{EDGE}</feature><threshold>1.0e-002</threshold>
    <left_node>1</left_node><right_val>1.</right_val></_>
  <_><feature>{EDGE}</feature><threshold>-0.02</threshold>
    <left_val>1.</left_val><right_val>0.</right_val></_>
</_></trees><stage_threshold>0.5</stage_threshold><parent>-1</parent><next>-1</next></_></stages>
</edge></opencv_storage>"""


def windows(path):
    return np.asarray(CascadeClassifier(path).detectMultiScale(IMAGE, 1.3, 0)).tolist()


@pytest.mark.parametrize(
    "content",
    [
        OLD,
        NEW.replace("\n", "\r\n"),
        "\ufeff" + NEW,
        NEW.split("\n", 1)[1],
        NEW.replace("BOOST", '\n  "BOOST"\n'),
        NEW.replace("1 1 0<", "1<!-- left -->1 0<"),
        NEW.encode().replace(b"<stages>", b"<!-- caf\xe9 ---- <a> & ---><stages>"),
        gzip.compress(NEW.encode()),
    ],
    ids=["old", "crlf", "bom", "undeclared", "quoted", "split", "comment", "gzip"],
)
def test_other_spellings_give_the_same_windows(save, content):
    expected = windows(save(NEW))
    assert len(expected) > 100
    assert windows(save(content)) == expected


FAULTS = {
    "is empty": "",
    "YAML": "%YAML:1.0\n---\ncascade:\n",
    "UTF-8": NEW.encode("utf-16"),
    "root element is <html>": "<html><body>Sign in</body></html>",
    "cut short": NEW[: NEW.index("<features>")],
    "line 6: malformed XML": NEW.replace("<stages>", "<stages></a>"),
    "gzip data is damaged": gzip.compress(NEW.encode())[:-20],
    "line 3: .*not HOG": NEW.replace("HAAR", "HOG"),
    "<height> is missing": NEW.replace("height", "tall"),
    "window is 0x12": NEW.replace("<width>12", "<width>0"),
    "finite number, not nan": NEW.replace("0.01", "nan"),
    "no feature 7": NEW.replace("1 0 0 0.01", "1 0 7 0.01"),
    "no child -5": NEW.replace("-1 -2", "-1 -5"),
    "later node": NEW.replace("-1 -2", "-1 1"),
    "do not match its leaves": NEW.replace("1 1 0<", "1 1<"),
    "not within the window": NEW.replace("2 2 8 6", "5 2 8 6"),
    "not within the window's": NEW.replace("<tilted>0", "<tilted>1"),
    "at most three": NEW.replace("<rects>", "<rects>" + "<_>0 0 1 1 1</_>" * 2),
    "no stages": cascade_xml((12, 12), [], []),
    "no trees": cascade_xml((12, 12), [(0, [])], []),
    "<right_node> is missing": OLD.replace("right_val", "value"),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_is_named_with_its_file(save, cause):
    classifier = CascadeClassifier(save(NEW))
    with pytest.raises(error, match=rf"cascade\.xml: .*{cause}"):
        classifier.load(save(FAULTS[cause]))
    assert classifier.empty()


def test_another_storage_file_gives_an_empty_classifier(save):
    classifier = CascadeClassifier(save("<opencv_storage><rows>3</rows></opencv_storage>"))
    with pytest.raises(error, match="holds no cascade"):
        classifier.detectMultiScale(IMAGE)


def test_deep_nesting_does_not_overflow_the_stack(save):
    depth = 300_000
    nested = f"<note>{'<a>' * depth}{'</a>' * depth}</note><stages>"
    assert windows(save(NEW.replace("<stages>", nested))) == windows(save(NEW))


ODD_NUMBERS = (
    b"0 1 -1 2 3 5 13 255 256 257 0.5 1e-40 3e38 -3e38 1e39 4294967296 -2147483648".split()
)


def mutated(rng, content):
    start, end = sorted(rng.integers(len(content), size=2))
    match rng.integers(10):
        case 0:
            return content[:start]
        case 1:
            return content[:start] + content[end:]
        case 2:
            return content[:end] + content[start:]
        case 3:
            return content[:start] + rng.bytes(1) + content[start + 1 :]
    numbers = list(re.finditer(rb"-?\d[\d.e+-]*", content))
    number = numbers[rng.integers(len(numbers))]
    return content[: number.start()] + rng.choice(ODD_NUMBERS) + content[number.end() :]


def test_fuzzed_files_are_refused_or_scanned(save, instruction_set):
    rng = np.random.default_rng(list(instruction_set.encode()))
    seeds = [NEW, OLD, random_cascade(rng, "HAAR", (14, 11), 3, True)]
    seeds += [random_cascade(rng, "LBP", (13, 17), nodes) for nodes in (1, 2)]
    scanned = refused = 0
    for seed in seeds * 80:
        try:
            rects = windows(save(mutated(rng, seed.encode())))
        except error:
            refused += 1
        else:
            scanned += 1
            assert all(0 <= x < x + w <= 90 and 0 <= y < y + h <= 60 for x, y, w, h in rects)
    assert min(scanned, refused) > 80
