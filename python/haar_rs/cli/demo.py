"""`haar-rs demo`: find faces at several angles in a sample photo."""

import argparse
import sys
import time
from itertools import count
from pathlib import Path

from PIL import Image, ImageDraw

from ..batch.pictures import PICTURE_SUFFIXES, save_picture
from ..batch.records import Origin
from ..detector import Detector
from ..support.extras import needs_extra
from ..support.files import as_path, check_replaceable
from ..support.text import counted, printable
from .formats import Layout, write_table
from .options import add_force_option
from .outputs import check_suffix

_ROLLS = (0, 35, 90, 180, -125, -50)
_COLUMNS = 3
_PORTRAIT = (104, 4, 344, 244)  # Head and shoulders in scikit-image's photo.
_TILE, _GAP, _MIN_SIZE = 300, 16, 80
_PAPER = (22, 27, 34)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="the picture to save (default: haar-rs-demo.jpg)"
    )
    add_force_option(parser)


def run(arguments: argparse.Namespace) -> int:
    path = as_path(arguments.output) if arguments.output else _unused_name()
    check_suffix(str(path), PICTURE_SUFFIXES)
    check_replaceable(path, arguments.force)
    sheet, detector = _turned_portraits(), Detector.faces()
    start = time.perf_counter()
    faces = detector.detect(sheet, max_roll=180, min_size=_MIN_SIZE)
    milliseconds = 1000 * (time.perf_counter() - start)
    captions = [f"roll {round(roll)}°" for roll in faces.roll]
    save_picture(faces.draw(captions=captions), path, arguments.force)
    write_table([Origin(str(path), str(path)).record(faces)], sys.stdout, Layout(detector.labels))
    print(
        f"Found {counted(len(faces), 'face')} in {len(_ROLLS)} portraits, at any rotation and "
        f"from {_MIN_SIZE} pixels, in {milliseconds:.0f} ms. The picture is {printable(path)}.\n"
        "Next, try your own: haar-rs detect photo.jpg --draw found.jpg",
        file=sys.stderr,
    )
    return 0


def _unused_name() -> Path:
    names = (Path(f"haar-rs-demo{f'-{n}' if n > 1 else ''}.jpg") for n in count(1))
    return next(name for name in names if not name.exists())


def _turned_portraits() -> Image.Image:
    """A sheet with NASA's public-domain portrait of Eileen Collins, turned to each angle."""
    with needs_extra("demo", "The demo"):
        from skimage.data import astronaut
    portrait = Image.fromarray(astronaut()).resize(
        (_TILE, _TILE), Image.Resampling.LANCZOS, _PORTRAIT
    )
    disc = Image.new("L", (4 * _TILE, 4 * _TILE))
    ImageDraw.Draw(disc).ellipse((4, 4, disc.width - 5, disc.height - 5), 255)
    pitch = _TILE + _GAP
    size = (_COLUMNS * pitch + _GAP, len(_ROLLS) // _COLUMNS * pitch + _GAP)
    sheet = Image.new("RGB", size, _PAPER)
    for place, roll in enumerate(_ROLLS):
        row, column = divmod(place, _COLUMNS)
        turned = portrait.rotate(-roll, Image.Resampling.BICUBIC)
        sheet.paste(turned, (_GAP + column * pitch, _GAP + row * pitch), disc.reduce(4))
    return sheet
