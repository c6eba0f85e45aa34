"""Time per pixel and memory on a 100-megapixel grey image, beside a 9-megapixel one."""

import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from multiprocessing import get_context

import numpy as np
import psutil

import haar_rs
from haar_rs.images import read_grey

from .common import DATA, machine, publish, race, table

SIDES = 3_000, 10_000
TILE, MIN_SIZE = 250, 24


def mosaic(side: int) -> np.ndarray:
    """The same middles of FDDB's photos over and over, so that both sizes have the same content."""
    photos = map(read_grey, sorted((DATA / "test" / "fddb").rglob("*.jpg"))[::4][:100])
    large = [photo for photo in photos if min(photo.shape) >= TILE][:16]
    image = np.empty((side, side), np.uint8)
    for row, column in product(range(side // TILE), repeat=2):
        photo = large[row % 4 * 4 + column % 4]
        top, left = (np.array(photo.shape) - TILE) // 2
        part = image[row * TILE :, column * TILE :]
        part[:TILE, :TILE] = photo[top : top + TILE, left : left + TILE]
    return image


def faces_and_megabytes(side: int) -> tuple[int, float]:
    """The faces found on all cores, and how far the call raised the process's peak memory."""
    detector, image = haar_rs.Detector.faces(), mosaic(side)
    before = psutil.Process().memory_info().rss
    faces = detector.detect(image, min_size=MIN_SIZE)
    unit = 1 if sys.platform == "darwin" else 1024
    return len(faces), (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit - before) / 1e6


def main() -> None:
    memory = {}
    for side in SIDES:
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            memory[side] = fresh.submit(faces_and_megabytes, side).result()
    detect = partial(haar_rs.detect_faces, min_size=MIN_SIZE)
    images, cores = {side: mosaic(side) for side in SIDES}, {"one": 1, "all": None}
    jobs = {
        f"{side} {name}": partial(detect, images[side], threads=threads)
        for side, (name, threads) in product(SIDES, cores.items())
    }
    seconds = race(jobs)

    def pace(side: int, name: str) -> str:
        own, smallest = (seconds[f"{each} {name}"] / each**2 for each in (side, SIDES[0]))
        return f"{own * 1e9:.1f} ns ({own / smallest:.2f}x)"

    header = [
        "Image",
        "Faces",
        "A pixel, one thread",
        "A pixel, all cores",
        "Memory beyond the image",
    ]
    rows = [
        [
            f"{side**2 / 1e6:g} megapixels",
            f"{faces:,}",
            *map(partial(pace, side), cores),
            f"{mb:.0f} MB",
        ]
        for side, (faces, mb) in memory.items()
    ]
    publish("limits.md", "large", f"{table(header, rows)}\n\nOn {machine()}.")


if __name__ == "__main__":
    main()
