"""OpenCV cascade files for tests: seeded random ones, and the installed stock ones."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from haar_rs import opencv


def stock(name):
    """The path of a stock cascade, such as "haarcascade_eye"."""
    try:
        return Path(getattr(opencv.data, name.split("_")[0] + "s"), name + ".xml")
    except opencv.error:
        pytest.skip("needs OpenCV's stock cascades (Debian's opencv-data)")


def texture(rng, width, height):
    """Blotches of every size, with flat, barely flat and saturated areas."""

    def blotches(side):
        coarse = rng.normal(size=(height // side + 2, width // side + 2)).astype(np.float32)
        return np.asarray(Image.fromarray(coarse).resize((width, height), Image.BILINEAR))

    detail = sum(blotches(side) for side in (1, 3, 9, 27))
    contrast = 20 * np.exp(1.8 * blotches(40))
    return (128 + detail * contrast).clip(0, 255).astype(np.uint8)


def cascade_xml(size, stages, features, kind="HAAR"):
    """`stages` holds (threshold, trees), and a tree is (nodes, leaves). `features` are XML."""

    def numbers(values):
        return " ".join(map(str, values))

    def tree_xml(nodes, leaves):
        return (
            f"<_><internalNodes>{numbers(nodes)}</internalNodes>"
            f"<leafValues>{numbers(leaves)}</leafValues></_>\n"
        )

    stage_items = "".join(
        f"<_><stageThreshold>{threshold}</stageThreshold><weakClassifiers>\n"
        f"{''.join(tree_xml(*tree) for tree in trees)}</weakClassifiers></_>\n"
        for threshold, trees in stages
    )
    feature_items = "".join(f"<_>{feature}</_>\n" for feature in features)
    return (
        '<?xml version="1.0"?>\n<opencv_storage><cascade>\n'
        f"<stageType>BOOST</stageType><featureType>{kind}</featureType>\n"
        f"<width>{size[0]}</width><height>{size[1]}</height>\n"
        f"<featureParams><maxCatCount>{256 * (kind == 'LBP')}</maxCatCount></featureParams>\n"
        f"<stages>\n{stage_items}</stages>\n<features>\n{feature_items}</features>\n"
        "</cascade></opencv_storage>\n"
    )


def haar_xml(rects, tilted=False):
    items = "".join(f"<_>{' '.join(map(str, rect))}</_>" for rect in rects)
    return f"<rects>{items}</rects><tilted>{int(tilted)}</tilted>"


def passing_everything(size=(24, 24)):
    stump = ([0, -1, 0, *[0] * 8], [1.0, 1.0])
    return cascade_xml(size, [(0.0, [stump])], ["<rect>0 0 1 1</rect>"], "LBP")


def _span(rng, most):
    """From 1 to `most`, as often small as large."""
    return int((most + 1) ** rng.random())


def _rectangle(rng, size, tilted):
    if tilted:
        width = _span(rng, min(size) - 1)
        height = _span(rng, min(size) - width)
        across = down = width + height
    else:
        across, down = width, height = _span(rng, size[0]), _span(rng, size[1])
    x, y = rng.integers(size[0] - across + 1), rng.integers(size[1] - down + 1)
    return x + tilted * height, y, width, height


def _haar_feature(rng, size, may_tilt):
    """A rectangle against a part of it, as trainers write, or else any rectangles and weights."""
    tilted = may_tilt and rng.random() < 0.4
    x, y, width, height = whole = _rectangle(rng, size, tilted)
    parts = rng.integers(2, 4)
    if width % parts == 0:
        offset = width // parts * rng.integers(parts)
        part = (x + offset, y + tilted * offset, width // parts, height)
        return haar_xml([(*whole, -1.0), (*part, float(parts))], tilted)
    others = [_rectangle(rng, size, tilted) for _ in range(parts - 1)]
    weights = [-width * height / (rect[2] * rect[3] * len(others)) for rect in others]
    if rng.random() < 0.5:
        weights = np.floor(weights)
    gain = rng.choice([1, 1, 1, -1, 3, 0.37, 1e-7])
    rects = zip([whole, *others], [1, *weights], strict=True)
    return haar_xml([(*rect, gain * weight) for rect, weight in rects], tilted)


def _lbp_feature(rng, size):
    width, height = _span(rng, size[0] // 3), _span(rng, size[1] // 3)
    x, y = rng.integers(size[0] - 3 * width + 1), rng.integers(size[1] - 3 * height + 1)
    return f"<rect>{x} {y} {width} {height}</rect>"


def _children(rng, nodes):
    """A random tree's left and right children, node by node."""
    children = {}
    for node in range(1, nodes):
        free = [slot for slot in range(2 * node) if slot not in children]
        children[rng.choice(free)] = node
    leaves = iter(range(nodes + 1))
    return np.reshape([children.get(slot) or -next(leaves) for slot in range(2 * nodes)], (-1, 2))


def random_cascade(rng, kind, size, most_nodes=1, may_tilt=False):
    """Each stage passes most windows, and some score exactly at its threshold."""
    features, stages = [], []
    for _ in range(rng.integers(2, 8)):
        trees = []
        for _ in range(_span(rng, 30)):
            fields, nodes = [], rng.integers(1, most_nodes + 1)
            for left, right in _children(rng, nodes):
                fields += [left, right, len(features)]
                if kind == "LBP":
                    features.append(_lbp_feature(rng, size))
                    fields += list(rng.integers(-(2**31), 2**31, 8))
                else:
                    features.append(_haar_feature(rng, size, may_tilt))
                    fields.append(rng.normal() * rng.choice([0, 1e-4, 1e-3, 0.01, 0.1, 2]))
            trees.append((fields, rng.normal(size=nodes + 1)))
        scores = [sum(rng.choice(leaves) for _, leaves in trees) for _ in range(5)]
        stages.append((min(scores) + rng.choice([0, 1e-5, 2e-5]), trees))
    return cascade_xml(size, stages, features, kind)
