"""A model's grey stages take the images that have no colour, and no others."""

from dataclasses import replace

import numpy as np
import pytest

from haar_rs import Detector, ModelError
from haar_rs.model import GreyStages
from haar_rs.training.data.scenes import _pyramid
from random_models import constant_judge, random_model

RANDOM = np.random.default_rng(0)
GREY = RANDOM.integers(60, 200, (64, 80), np.uint8)
COLOURED = np.dstack([GREY] * 3)
COLOURED[20:36, 20:36] = 200, 120, 90
IMAGES = {
    "one channel": (GREY, True),
    "three equal channels": (np.dstack([GREY] * 3), True),
    "sepia": (np.dstack([GREY + 25, GREY + 5, GREY - 25]), True),
    "a patch of skin": (COLOURED, False),
}


@pytest.mark.parametrize("name", IMAGES)
def test_which_images_are_monochrome(name):
    image, is_monochrome = IMAGES[name]
    assert _pyramid(image, True).is_monochrome == is_monochrome


@pytest.mark.parametrize("name", IMAGES)
def test_each_image_gets_its_own_stages(name):
    colour = random_model(np.random.default_rng(1), labels=1, judges=1, colour=True)
    stages = GreyStages(colour.screen, (constant_judge(logit=3),), midpoint=1, slope=0.5)
    both = replace(colour, grey_stages=stages)
    image, is_monochrome = IMAGES[name]
    found, in_colour, in_grey = (
        Detector.from_model(model).detect(image, min_score=0).scores.tolist()
        for model in (both, colour, both.for_grey)
    )
    assert Detector.from_model(both).uses_colour and in_colour != in_grey
    assert found == (in_grey if is_monochrome else in_colour)


def test_grey_stages_must_be_for_the_same_views_and_one_label():
    one, two = (random_model(np.random.default_rng(1), labels=count) for count in (1, 2))
    fewer = replace(one.screen, views=one.screen.views[:1])
    for model, screen in [(one, fewer), (two, two.screen)]:
        with pytest.raises(ModelError, match="grey stages"):
            Detector.from_model(replace(model, grey_stages=GreyStages(screen, (), 0, 1)))
