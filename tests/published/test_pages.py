"""The code on the boosting pages runs, and does what they say."""

import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np

DOCS = Path(__file__).resolve().parents[2] / "docs"


def run(page):
    text, names = (DOCS / page).read_text(encoding="utf-8"), {}
    assert all((DOCS / figure).is_file() for figure in re.findall(r"!\[.*\]\((.*)\)", text))
    exec("".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), names)
    return SimpleNamespace(**names)


def test_each_step_of_the_tutorial_finds_the_astronaut():
    page = run("from-templates-to-cascades.md")

    def near_her_face(centres, photo_width):
        return np.linalg.norm(centres / photo_width - (0.44, 0.23), axis=1) < 0.04

    def centres(found):
        return (found.xyxy[:, :2] + found.xyxy[:, 2:]) / 2

    assert near_her_face(centres(page.matches), len(page.photo)).sum() == 1
    everything, *_, last = page.survivors
    corners = np.transpose(np.unravel_index(last, page.heat.shape))[:, ::-1]
    assert near_her_face(corners + 12.5, len(page.photo)).any()
    assert len(last) < len(everything) / 100
    assert near_her_face(centres(page.found), 512)[0]


def test_the_reference_page():
    page = run("boosting.md")
    assert page.model.learners_[0].feature == 7
    assert np.mean((page.scores > 0) == (page.y == "yes")) >= 0.95
    assert page.values.shape == (100, len(page.features))
