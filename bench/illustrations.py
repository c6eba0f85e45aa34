"""Draws the figures of the boosting pages, the tutorial's from the tutorial's own code."""

import re
from types import SimpleNamespace

import numpy as np
from matplotlib.patches import Rectangle

import haar_rs
from haar_rs.published.families import TYPES

from .common import DOCS
from .figures import new_figure, save_figure


def run_tutorial() -> SimpleNamespace:
    page, names = (DOCS / "from-templates-to-cascades.md").read_text(encoding="utf-8"), {}
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    return SimpleNamespace(**names)


def show(axes, picture, title="", colours="gray") -> None:
    axes.imshow(picture, cmap=colours)
    axes.set_title(title, fontsize=9)
    axes.set_axis_off()


def draw_templates(tutorial: SimpleNamespace) -> None:
    figure = new_figure(7.6, 2.4)
    panels = figure.subplot_mosaic("012hhmm;345hhmm")
    for index, component in enumerate(tutorial.eigenfaces.components):
        show(panels[str(index)], component, f"Eigenface {index + 1}")
    margin = len(tutorial.eigenfaces.typical_face) // 2
    heat = np.pad(tutorial.heat.clip(0), margin)
    show(panels["h"], heat, "Correlation with the first", "inferno")
    show(panels["m"], tutorial.photo, "Best matches")
    for box, roll in zip(tutorial.matches.xyxy - 0.5, tutorial.matches.roll, strict=True):
        outline = Rectangle(box[:2], *(box[2:] - box[:2]), angle=roll, rotation_point="center")
        panels["m"].add_patch(outline).set(fill=False, color="gold")
    save_figure(figure, "templates")


def draw_chosen_features(tutorial: SimpleNamespace) -> None:
    figure = new_figure(7.6, 1.5)
    panels = figure.subplots(1, len(tutorial.pictures))
    for axes, picture, stump in zip(
        panels, tutorial.pictures, tutorial.model.learners_, strict=True
    ):
        show(axes, picture, f"alpha {stump.alpha:.2f}")
    save_figure(figure, "chosen-features")


def draw_survivors(tutorial: SimpleNamespace) -> None:
    figure, (everything, *stages) = new_figure(6.4, 2.3), tutorial.survivors
    for layer, (axes, alive) in enumerate(zip(figure.subplots(1, 3), stages, strict=True), 1):
        show(axes, tutorial.photo, f"Layer {layer} leaves {len(alive):,} of {len(everything):,}")
        y, x = np.add(np.unravel_index(alive, tutorial.heat.shape), tutorial.faces.shape[1] // 2)
        axes.plot(x, y, "s", color="red", markersize=1.5, markeredgewidth=0)
    save_figure(figure, "survivors")


def draw_types() -> None:
    figure = new_figure(7.6, 2.8)
    for axes, name in zip(figure.subplots(2, 6).flat, TYPES, strict=True):
        show(axes, haar_rs.draw_feature(haar_rs.haar_features(name, 12, 12)[0], 12), name)
    save_figure(figure, "feature-types")


if __name__ == "__main__":
    tutorial = run_tutorial()
    draw_templates(tutorial)
    draw_chosen_features(tutorial)
    draw_survivors(tutorial)
    draw_types()
