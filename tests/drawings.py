"""Seeded drawings of cluttered scenes with labelled objects, to train on."""

import csv

import numpy as np
from PIL import Image, ImageDraw

from haar_rs.datasets import Dataset, Photo

QUICK = {"length": 48, "verbose": False}
ASPECTS = {"bus": 4, "mast": 1 / 4}


def shape(kind, yaw=0):
    """A large drawing of an object, which fills its image."""
    image = Image.new("L", (96, 96), 225)
    pen = ImageDraw.Draw(image)
    pen.rectangle((0, 0, 95, 95), outline=30, width=9)
    if kind in ("left", "right"):
        pen.polygon([(18, 48), (48, 22), (48, 74)], fill=30)
        pen.rectangle((48, 41, 78, 55), fill=30)
    elif kind in ASPECTS:
        for left in (14, 42, 70):
            pen.rectangle((left, 9, left + 12, 52), fill=30)
    else:
        # A decoy is a badge but for one eye.
        x = 48 + yaw / 5
        for eye in (x - 17, x + 17)[: 1 if kind == "decoy" else 2]:
            pen.ellipse((eye - 9, 24, eye + 9, 42), fill=30)
        pen.rectangle((x - 20, 60, x + 20, 72), fill=30)
    turns = {"right": Image.Transpose.FLIP_LEFT_RIGHT, "mast": Image.Transpose.TRANSPOSE}
    return image.transpose(turns[kind]) if kind in turns else image


def clutter(random, size):
    image = Image.fromarray(random.integers(40, 216, (6, 8), np.uint8)).resize(size)
    pen = ImageDraw.Draw(image)
    for _ in range(min(2000, size[0] * size[1] // 500)):
        corner = random.uniform(-10, size)
        draw = (pen.rectangle, pen.ellipse, pen.line)[random.integers(3)]
        draw([*corner, *(corner + random.uniform(3, 40, 2))], fill=int(random.integers(256)))
    return image


def photo(random, name, kinds, size=(160, 120), sides=(24, 40), max_roll=0, max_yaw=0, rows=1):
    """An object of each kind, each in a cell of its own. `sides` bounds their shorter sides."""
    image, boxes = clutter(random, size), []
    rolls, yaws = random.uniform(-1, 1, (2, len(kinds))) * [[max_roll], [max_yaw]]
    columns = max(1, len(kinds) // rows)
    cell = np.divide(size, (columns, rows))
    for number, (kind, roll, yaw) in enumerate(zip(kinds, rolls, yaws, strict=True)):
        aspect = ASPECTS.get(kind, 1)
        box = (random.uniform(*sides) * np.array([max(aspect, 1), max(1 / aspect, 1)])).astype(int)
        drawn = shape(kind, yaw).resize(tuple(box)).convert("LA")
        drawn = drawn.rotate(-roll, Image.Resampling.BILINEAR, expand=True)
        corner = cell * divmod(number, columns)[::-1] + random.random(2) * (cell - drawn.size)
        image.paste(drawn, tuple(corner.astype(int)), drawn)
        centre = corner.astype(int) + np.divide(drawn.size, 2)
        boxes.append([*(centre - box / 2), *(centre + box / 2)])
    pixels = np.asarray(image) * random.uniform(0.6, 1) + random.integers(8, size=size[::-1])
    extras = {"yaw": yaws} if max_yaw else {}
    return Photo(pixels.clip(0, 255).astype(np.uint8), name, size, boxes, kinds, rolls, extras)


def scenes(count, kinds=("badge",), seed=0, **options):
    random = np.random.default_rng(seed)
    return Dataset(photo(random, f"{n}.png", list(kinds), **options) for n in range(count))


def save(data, folder):
    """Writes the photos and `boxes.csv`, and returns the folder."""
    folder.mkdir(parents=True)
    with (folder / "boxes.csv").open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["image", "xmin", "ymin", "xmax", "ymax", "label"])
        for each in data.photos:
            Image.fromarray(each.source).save(folder / each.name)
            rows = zip(each.boxes.tolist(), each.labels.tolist(), strict=True)
            table.writerows([each.name, *box, label] for box, label in rows)
    return folder
