"""Real frames in every form score like the clean pair."""

import numpy as np
import pytest
from PIL import Image

from icfusion_model.evaluation import find_all
from icfusion_model.metrics import score
from tests.frames import forms


def map50(detector, dataset, colour=np.asarray, thermal=np.asarray):
    def detect(rgb, ir):
        rgb, ir = np.asarray(Image.open(rgb)), np.asarray(Image.open(ir))
        return detector.detect(colour(rgb), thermal(ir), threshold=0)

    return score(dataset, find_all(detect, dataset)).summary()["mAP50"]


@pytest.fixture(scope="module")
def clean(detector, road_val):
    return map50(detector, road_val)


@pytest.mark.parametrize("form", [*forms.THERMAL, *forms.FALSE_COLOUR])
def test_thermal_forms(detector, road_val, clean, form):
    assert map50(detector, road_val, thermal=(forms.THERMAL | forms.FALSE_COLOUR)[form]) > clean - 5


@pytest.mark.parametrize("form", forms.COLOUR)
def test_colour_forms(detector, road_val, clean, form):
    assert map50(detector, road_val, colour=forms.COLOUR[form]) > clean - 5


def test_undeclared_black_hot(detector, road_val, clean):
    assert map50(detector, road_val, thermal=np.invert) > clean - 5
