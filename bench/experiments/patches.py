"""The patches that the experiments learn from and are tested on."""

import csv
from functools import cache

import numpy as np
from PIL import Image

import haar_rs
from haar_rs.images import list_images, read_grey

from ..common import DATA

# Xu and Lee's setting.
WINDOW, FACES, NON_FACES, FEATURES = 20, 3_500, 10_000, 5_000
MIN_FEATURE_SIZE = 4

FRONTAL_YAW = 15
WINDOWS_A_PHOTO = 25
SUPPLY = 30_000


@cache
def frontal_faces(held_out: bool) -> np.ndarray:
    """Faces within `FRONTAL_YAW`. A third of the people and photos are held out."""
    with (DATA / "faces" / "faces.csv").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if abs(float(row["yaw"])) <= FRONTAL_YAW]
    sheet = cache(lambda name: Image.fromarray(read_grey(DATA / "faces" / name)))
    return np.stack(
        [
            _shrunk(sheet(row["image"]), int(row["x"]), int(row["y"]), int(row["width"]))
            for row in rows
            if (int(row["group"]) % 3 == 0) == held_out
        ]
    )


@cache
def non_faces(held_out: bool) -> np.ndarray:
    """Windows of any place and size. Held-out ones come from other photos."""
    rng, patches = np.random.default_rng(int(held_out)), []
    paths = list(list_images(DATA / "backgrounds"))[held_out::2]
    for index in rng.choice(len(paths), SUPPLY // WINDOWS_A_PHOTO, replace=False):
        photo = Image.fromarray(read_grey(paths[index]))
        for side in (WINDOW * (min(photo.size) / WINDOW) ** rng.random(WINDOWS_A_PHOTO)).astype(
            int
        ):
            x, y = (int(rng.integers(length - side + 1)) for length in photo.size)
            patches.append(_shrunk(photo, x, y, int(side)))
    return np.stack(patches)


def _shrunk(image: Image.Image, x: int, y: int, side: int) -> np.ndarray:
    box = (x, y, x + side, y + side)
    return np.asarray(image.resize((WINDOW, WINDOW), Image.Resampling.BILINEAR, box))


def xu_features(seed: int, window: int = WINDOW, count: int = FEATURES) -> np.ndarray:
    pool = haar_rs.haar_features("xu", window, MIN_FEATURE_SIZE)
    return np.random.default_rng(seed).choice(pool, count, replace=False)


def xu_patches(seed: int, held_out: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """A draw of faces and non-faces, and which are faces."""
    rng = np.random.default_rng(seed)
    faces = rng.choice(frontal_faces(held_out), FACES, replace=False)
    others = rng.choice(non_faces(held_out), NON_FACES, replace=False)
    return np.concatenate([faces, others]), np.arange(FACES + NON_FACES) < FACES


def cbcl(part: str) -> tuple[np.ndarray, np.ndarray]:
    """MIT-CBCL's "train" or "test" patches, and which are faces."""
    faces, others = (
        np.asarray(Image.open(DATA / "cbcl" / f"{part}-{kind}.png").convert("L")).reshape(
            -1, 19, 19
        )
        for kind in ("face", "non-face")
    )
    return np.concatenate([faces, others]), np.arange(len(faces) + len(others)) < len(faces)
