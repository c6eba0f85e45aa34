"""The tutorial's commands and code run as they are written, here on drawings of signs."""

import re
import shlex
from pathlib import Path

from PIL import Image

import haar_rs
from drawings import save, scenes
from haar_rs.cli import main

PAGE = Path(__file__).resolve().parents[2] / "docs" / "tutorial.md"


def test_the_tutorial(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    save(scenes(12, ["speedlimit", "left"]), Path("signs/train"))
    save(scenes(5, ["speedlimit", "left"], seed=1), Path("signs/test"))
    Path("streets").mkdir()
    for photo in scenes(3, [], seed=2).photos:
        Image.fromarray(photo.source).save(Path("streets", photo.name))

    outputs = []
    for kind, code in re.findall(r"```(sh|python)\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL):
        if kind == "python":
            exec(code, {})
        for program, *words in map(shlex.split, code.splitlines() * (kind == "sh")):
            assert program == "haar-rs" and main(words) == 0
        outputs.append(capsys.readouterr().out)
    assert "100.0% found (5)" in outputs[1]
    assert outputs[2].count(",speedlimit") >= 5 and outputs[3].count(".png") == 5
    assert len(list(Path("found").iterdir())) == 5
    assert Path("signs.haar.html").is_file() and Path("test.html").is_file()
    assert haar_rs.evaluate(haar_rs.Detector.load("signs.haar"), "signs/test").recall_at(0) == 100
