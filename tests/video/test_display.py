"""Frames reach the scan as a player shows them, whatever their pixel format and orientation."""

from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image, ImageOps

import haar_rs
from clips import FACE, centres, scene, write_clip
from haar_rs.video.display import Display


def only_frame(path):
    [frame] = haar_rs.detect_video(haar_rs.Detector.faces(), path, min_size=60, keep_pictures=True)
    return frame.detections


def assert_shows_the_scene(found):
    assert found.image_size == scene().size
    assert np.abs(np.asarray(found.source, int) - scene()).mean() < 6
    assert centres(found.xyxy)[0] == pytest.approx(FACE, abs=15)


def test_luma_is_the_decoders_own_plane_without_its_padding():
    frame = av.VideoFrame.from_image(scene()).reformat(format="yuv420p")
    plane = np.frombuffer(frame.planes[0], np.uint8).reshape(frame.height, -1)
    grey = Display("clip", frame, Fraction(1)).grey(frame)
    assert plane.shape[1] > frame.width
    assert np.shares_memory(grey, plane)
    assert np.array_equal(grey, plane[:, : frame.width])


FORMATS = (
    "yuv420p yuvj422p yuva444p yuv420p10le yuv444p12le yuv420p10be yuv444p16le gray gray16le "
    "nv12 p010le yuyv422 uyvy422 rgb24 bgra gbrp gbrp10le rgb48be rgb565le pal8"
)


@pytest.mark.parametrize("pixel_format", FORMATS.split())
def test_every_pixel_format_gives_the_brightness(pixel_format):
    if pixel_format == "pal8":
        indices = 255 - np.asarray(scene().convert("L"))
        palette = np.repeat(np.arange(255, -1, -1, np.uint8)[:, None], 4, axis=1)
        palette[:, 0] = 255
        frame = av.VideoFrame.from_ndarray((indices, palette), "pal8")
    else:
        frame = av.VideoFrame.from_image(scene()).reformat(format=pixel_format)
    grey, expected = (
        Display("clip", frame, Fraction(1)).grey(frame),
        np.asarray(scene().convert("L")),
    )
    assert grey.dtype == np.uint8
    assert np.corrcoef(grey.ravel(), expected.ravel())[0, 1] > 0.998
    # Video's own range is 16 to 235.
    assert np.abs(grey.astype(int) - expected).max() <= 24


@pytest.mark.parametrize(
    ("codec", "pixel_format"), [("libx264", "yuv420p10le"), ("ffv1", "bgr0"), ("mjpeg", "yuvj444p")]
)
def test_deep_and_rgb_files_show_the_scene(tmp_path, codec, pixel_format):
    path = write_clip(tmp_path / "clip.mkv", [scene()], codec, pix_fmt=pixel_format)
    assert_shows_the_scene(only_frame(path))


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("anticlockwise", [0, 90, 180, 270])
def test_all_eight_orientations_are_turned_upright(tmp_path, anticlockwise, mirrored):
    stored = (ImageOps.mirror(scene()) if mirrored else scene()).rotate(-anticlockwise, expand=True)
    path = write_clip(tmp_path / "clip.mov", [stored], turn=(anticlockwise, mirrored))
    assert_shows_the_scene(only_frame(path))


@pytest.mark.parametrize("anticlockwise", [0, 90])
def test_wide_pixels_are_made_square_before_turning(tmp_path, anticlockwise):
    stored = scene().rotate(-anticlockwise, expand=True)
    stored = stored.resize((stored.width * 2 // 3, stored.height), Image.Resampling.LANCZOS)
    path = write_clip(
        tmp_path / "clip.mp4", [stored], turn=(anticlockwise,), sample_aspect_ratio=Fraction(3, 2)
    )
    assert_shows_the_scene(only_frame(path))
