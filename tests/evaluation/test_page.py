"""The HTML report."""

import base64
import io
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image

from haar_rs import ArgumentError
from haar_rs.datasets import Photo
from haar_rs.evaluation import score_detections
from haar_rs.evaluation.advice import advise, recall_range
from haar_rs.evaluation.page.charts import recall_chart
from haar_rs.evaluation.page.pictures import View, cut_out
from labelled import BOX, detections, image, square


class Page(HTMLParser):
    def __init__(self, report, path, **more):
        super().__init__()
        self.tags, self.text = [], ""
        report.save_html(path, **more)
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.text += text

    def pictures(self):
        urls = (attributes["href"] for tag, attributes in self.tags if tag == "image")
        return [Image.open(io.BytesIO(base64.b64decode(url.split(",")[1]))) for url in urls]


def test_labels_names_and_notes_stay_text(tmp_path):
    label, name, note = (f"\"'></title><script>{n}</script>{{{{ 7*7 }}}}" for n in range(3))
    photo = Photo(
        np.zeros((100, 200), np.uint8), name + "\udcff", (200, 100), [BOX] * 2, [label, "b"]
    )
    report = score_detections([photo], [detections([square(150, 50, 30)], [0.9], label)], None, 0.5)
    page = Page(report, tmp_path / "r.html", notes=[note], advice=[note])
    assert "script" not in {tag for tag, _ in page.tags}
    assert all(text in page.text for text in (label, name, note))
    links = [
        value for _, each in page.tags for key, value in each.items() if key in ("href", "src")
    ]
    assert links
    assert all(link.startswith("data:") for link in links)


def test_the_pictures_show_the_miss_and_the_false_alarm(tmp_path):
    pixels = np.zeros((1200, 2400), np.uint8)
    pixels[200:1000, 200:1000], pixels[200:1000, 1400:2200] = 250, 60
    Image.fromarray(pixels).save(tmp_path / "a.jpg")
    photo = Photo(tmp_path / "a.jpg", "a.jpg", (2400, 1200), [square(600, 600, 800)])
    found = detections([square(1800, 600, 800), square(1800, 600, 700)], [0.9, 0.1])
    page = Page(score_detections([photo], [found], min_score=0.5), tmp_path / "r.html")
    miss, alarm, _mean = (np.asarray(each.convert("L"), float) for each in page.pictures())
    assert miss[42:118, 42:118] == pytest.approx(250, abs=15)
    assert alarm[42:118, 42:118] == pytest.approx(60, abs=15)
    assert "never found" in page.text


def test_the_curve_claims_no_recall_from_beyond_its_axis():
    boxes = [square(150, 50, 30)] * 50 + [BOX]
    photo = Photo(np.zeros((100, 200), np.uint8), "a", (200, 100), [BOX])
    report = score_detections([photo], [detections(boxes, np.linspace(1, 0, 51))], min_score=1)
    ((_, points),) = recall_chart(report).lines
    assert report.recall_at(50) == 100
    assert points.endswith(" 100,0")


def test_a_turned_object_is_shown_upright():
    pixels = np.zeros((100, 100), np.uint8)
    pixels[:, 50:] = 255  # Turned a quarter clockwise, an object's top is on the right.
    view = View(Photo(pixels, "a", (100, 100)), (50, 50), (60, 60), (20, 20), roll=90)
    cut = np.asarray(cut_out([view])[view].convert("L"))
    assert (cut[:9] == 255).all()
    assert (cut[11:] == 0).all()


@pytest.mark.parametrize("boxes", [[], [BOX]])
def test_a_page_is_written_with_no_detections_and_no_image(tmp_path, boxes):
    photo = Photo(tmp_path / "gone.png", "gone.png", (200, 100), boxes)
    page = Page(score_detections([photo], [detections([], [])], "object"), tmp_path / "r.html")
    assert ("cannot be read" if boxes else "no true boxes") in page.text


def test_a_report_cannot_replace_a_photo(tmp_path):
    with pytest.raises(ArgumentError, match=r"\.html"):
        score_detections([], []).save_html(image(tmp_path / "a.png"))


def test_advice_appears_only_when_it_applies():
    def advice(count, found):
        boxes = [square(100 * n, 50, 10 + n / 4) for n in range(count)]
        photo = Photo(np.zeros((1, 1), np.uint8), "a", (100 * count, 100), boxes)
        results = detections(boxes[-found:], [1] * found)
        return " ".join(advise(score_detections([photo], [results], min_score=0.5)))

    assert advice(120, 120) == ""
    assert "from 72% to 100%" in advice(10, 10)
    assert "lower min_size" in advice(120, 100)
    assert recall_range(81, 263) == pytest.approx((25.53, 36.62), abs=0.01)
