"""Real frames in every form score like the clean pair."""

import hashlib
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from icfusion import Detector
from icfusion_model.evaluation import find_all, local
from icfusion_model.metrics import score
from tests.frames import forms


class Remembering:
    """Most lossless forms give the very same input, which need not be run again."""

    def __init__(self, engine):
        self.engine, self.batch_sizes, self.answers = engine, engine.batch_sizes, {}

    def run(self, rgb, ir):
        key = hashlib.sha256(b"".join(view.tobytes() for view in (*rgb, *ir))).digest()
        if key not in self.answers:
            self.answers[key] = self.engine.run(rgb, ir)
        return self.answers[key]


@pytest.fixture(scope="module")
def detector(detector):
    return Detector(replace(detector.model, engine=Remembering(detector.model.engine)))


def map50(detector, dataset, colour=np.asarray, thermal=np.asarray):
    def detect(rgb, ir):
        rgb, ir = np.asarray(Image.open(rgb)), np.asarray(Image.open(ir))
        return detector.detect(colour(rgb), thermal(ir), threshold=0)

    return score(dataset, find_all(detect, dataset)).summary()["mAP50"]


@pytest.fixture(scope="module")
def clean(detector, road_val):
    return map50(detector, road_val)


def test_the_clean_pairs(clean):
    assert clean > 68


def but_for(quick, all_forms):
    """Each form takes a pass over the whole set, so most are left to the slow tests."""
    return [pytest.param(f, marks=[] if f == quick else [pytest.mark.slow]) for f in all_forms]


@pytest.mark.parametrize("form", but_for("png 16", forms.THERMAL))
def test_thermal_forms(detector, road_val, clean, form):
    assert map50(detector, road_val, thermal=forms.THERMAL[form]) > clean - 5


@pytest.mark.parametrize("form", but_for("ironbow 0", forms.FALSE_COLOUR))
def test_false_colour(detector, road_val, clean, form):
    assert map50(detector, road_val, thermal=forms.FALSE_COLOUR[form]) > clean - 5


@pytest.mark.slow
@pytest.mark.parametrize("form", forms.COLOUR)
def test_colour_forms(detector, road_val, clean, form):
    assert map50(detector, road_val, colour=forms.COLOUR[form]) > clean - 5


@pytest.mark.slow
def test_undeclared_black_hot(detector, road_val, clean):
    assert map50(detector, road_val, thermal=np.invert) > clean - 5


@pytest.mark.slow
def test_thermal_shifted_by_8_px(detector, road_val, clean):
    assert map50(detector, road_val, thermal=lambda ir: np.roll(ir, 8, axis=1)) > clean - 5


@pytest.fixture(scope="module")
def alone(detector, road_val):
    found = {sensor: find_all(local(detector), road_val, [sensor]) for sensor in ("ir", "rgb")}
    return {sensor: score(road_val, each).summary()["mAP50"] for sensor, each in found.items()}


@pytest.mark.slow
def test_each_sensor_alone(clean, alone):
    assert clean > alone["ir"] > 55 and clean > alone["rgb"] > 0.5 * clean


@pytest.mark.slow
@pytest.mark.xfail(strict=True, reason="the starter keeps 84%; see its model card")
def test_thermal_alone_keeps_85_per_cent(clean, alone):
    assert alone["ir"] >= 0.85 * clean
