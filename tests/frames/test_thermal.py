import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from icfusion.errors import InputError
from icfusion.frames import Profile, open_frame, prepare
from tests.frames import forms
from tests.frames.test_decode import DEEP, IR, RGB, SPEC, difference
from tests.support import shared

CLEAN = prepare(None, IR, SPEC).ir


@given(st.floats(-3, 3), st.floats(-100, 1000), st.sampled_from([np.float32, np.float64]))
def test_scaling_ignores_gain_and_offset(power, offset, dtype):
    values = ((IR + offset) * 10.0**power).astype(dtype)
    assert np.abs(prepare(None, values, SPEC).ir.astype(int) - CLEAN).max() <= 1


@given(st.integers(1, 200), st.integers(0, 14_000))
def test_16_bits_look_like_8(gain, offset):
    values = IR.astype(np.uint16) * gain + offset
    assert np.abs(prepare(None, values, SPEC).ir.astype(int) - CLEAN).max() <= 1


@given(st.integers(1, 60), st.integers(1, 640), st.integers(10_000, 65_535) | st.integers(0, 6000))
def test_an_outlier_of_up_to_an_eighth_of_the_frame_leaves_the_rest(rows, columns, value):
    values = forms.narrow_band(IR)
    values[10 : 10 + rows, :columns] = value
    assert difference(prepare(None, values, SPEC).ir, CLEAN) < 12


def test_a_small_hot_spot_is_no_dead_pixel():
    values = forms.celsius(IR)
    values[50:52, 50] = 300
    pair = prepare(None, values, SPEC, Profile(unit="celsius"))
    assert pair.temperatures.peak((0, 0, 640, 480)) == (300, None)


@pytest.mark.parametrize(
    ("value", "counts", "word"), [(39_315, True, "120 degrees"), (65_535, False, "left out")]
)
def test_a_lone_hot_pixel_in_a_box_gets_a_word(detector, value, counts, word):
    clean = cv2.resize(DEEP, (160, 120), interpolation=cv2.INTER_AREA)
    spotted = clean.copy()
    spotted[76, 32] = spotted[10, 150] = value  # on the near person, and in the sky
    before, after = (detector.detect(RGB, ir, unit="centikelvin") for ir in (clean, spotted))
    peaks = [max(hit.peak_celsius for hit in each.detections) for each in (before, after)]
    assert peaks[1] == (120 if counts else peaks[0]) and not before.warnings
    [warning] = after.warnings
    assert "(32, 76)" in warning and word in warning


@pytest.mark.parametrize("fill", [0, 65535])
def test_padding_does_not_flatten_the_scene(fill):
    padded = np.pad(DEEP, [(80, 80), (107, 107)], constant_values=fill)
    assert prepare(None, padded, SPEC).ir[48:336, 64:448].std() == pytest.approx(
        CLEAN.std(), rel=0.05
    )


@pytest.mark.parametrize("flip", [1, -1])
def test_telemetry_is_no_temperature(flip):
    rows = np.random.default_rng(0).integers(65536, size=(2, 640), dtype=np.uint16)
    pair = prepare(None, np.vstack([DEEP, rows])[::flip], SPEC, Profile(unit="centikelvin"))
    assert pair.temperatures.peak((0, 0, 640, 482)).celsius == pytest.approx(
        DEEP.max() / 100 - 273.15
    )


def test_a_person_before_a_plain_wall_is_no_outlier():
    wall = np.random.default_rng(0).normal(8000, 4, (120, 160))
    wall[30:100, 70:90] += 300
    picture = prepare(None, wall, SPEC).ir
    assert picture[:, :150].std() < 12 and picture[200, 256] > picture[200, 50] + 100


def test_a_fixed_range():
    picture = prepare(
        None,
        np.tile([[10.0] * 16 + [25.0] * 16 + [90.0] * 16], (36, 1)),
        SPEC,
        Profile(range=(20, 30)),
    ).ir
    assert picture[0, [0, 256, -1]].tolist() == [0, 128, 255]


def test_a_scene_that_lies_just_outside_the_range_is_blank():
    assert prepare(RGB, forms.celsius(IR), SPEC, Profile(range=(30, 40))).statuses["ir"] == "blank"


def test_a_fixed_range_is_in_a_black_hot_frames_own_numbers():
    values = np.tile(np.repeat([7000, 7100, 7900], 16), (36, 1)).astype(np.uint16)
    picture = prepare(None, values, SPEC, Profile(range=(7000, 7500), palette="black-hot")).ir
    assert picture[0, [0, 256, -1]].tolist() == [255, 204, 0]


def test_a_deep_monochrome_camera_is_no_swap():
    grey = cv2.cvtColor(RGB, cv2.COLOR_RGB2GRAY)
    assert (
        difference(prepare(grey.astype(np.uint16) * 16, IR, SPEC).rgb, prepare(grey, IR, SPEC).rgb)
        < 1
    )


def test_the_authors_weights_get_8_bits_untouched_and_16_stretched():
    spec = SPEC.model_copy(update={"thermal": "keep-8-bit", "width": 640, "height": 480})
    assert np.array_equal(prepare(None, IR // 3, spec).ir, IR // 3)
    assert prepare(None, DEEP, spec).ir.max() == 255


@pytest.mark.parametrize("source", [255 - IR, 20_000 - forms.narrow_band(IR), np.dstack([~IR] * 3)])
def test_declared_black_hot(source):
    assert difference(prepare(None, source, SPEC, Profile(palette="black-hot")).ir, CLEAN) < 1


@pytest.mark.parametrize("rgb", [RGB, RGB[..., 1]], ids=["day", "night"])
def test_an_unknown_tint_goes_by_brightness_and_says_so(rgb):
    pair = prepare(rgb, (IR[..., None] * [0.3, 1.0, 0.5]).astype(np.uint8), SPEC)
    assert difference(pair.ir, CLEAN) < 2 and "not a known one" in pair.warnings[0]


@pytest.mark.parametrize("thermal", [IR, DEEP])
def test_a_swap_is_refused(thermal):
    with pytest.raises(InputError, match="swapped"):
        prepare(thermal, RGB, SPEC)


def test_a_swap_with_a_grey_night_frame_is_refused_if_depth_shows_it():
    with pytest.raises(InputError, match="swapped"):
        prepare(DEEP, cv2.cvtColor(RGB, cv2.COLOR_RGB2GRAY), SPEC)


def test_every_real_swap_is_refused(road_val):
    for example in road_val.examples:
        with pytest.raises(InputError, match="swapped"):
            prepare(example.ir, example.rgb, SPEC)


def test_a_radiometric_jpeg_gives_its_raw_layer_or_else_its_picture():
    file = shared("data/raw/flir_car.jpg")
    raw = prepare(None, file, SPEC)
    assert raw.temperatures.peak((0, 0, 320, 240)).celsius == pytest.approx(14.95, abs=0.05)
    painted = prepare(None, open_frame(file, "ir").pixels(), SPEC)
    assert painted.temperatures is None
    middle = np.s_[80:300, 100:420]
    assert np.corrcoef(raw.ir[middle].ravel(), painted.ir[middle].ravel())[0, 1] > 0.85


@pytest.mark.parametrize(
    ("unit", "from_celsius"),
    [
        ("celsius", lambda c: c),
        ("fahrenheit", lambda c: c * 1.8 + 32),
        ("kelvin", lambda c: c + 273.15),
        ("centikelvin", lambda c: np.round(c * 100 + 27315).astype(np.uint16)),
    ],
)
def test_each_detection_has_its_peak_temperature(detector, unit, from_celsius):
    degrees = DEEP / 100 - 273.15
    degrees[300:304, 128:132] = 39.5
    found = detector.detect(RGB, from_celsius(degrees), unit=unit).detections
    near, far, car = (hit.peak_celsius for hit in sorted(found, key=lambda hit: hit.box[0]))
    assert near == pytest.approx(39.5, abs=0.01) and 32 < far < 37 and 25 < car < 32


def test_a_picture_has_no_temperatures(detector):
    assert detector.detect(RGB, DEEP).detections[0].peak_celsius is None
    for picture in (IR, forms.FALSE_COLOUR["ironbow 0"](IR)):
        with pytest.raises(InputError, match="holds no temperatures"):
            detector.detect(RGB, picture, unit="centikelvin")


def test_four_rows_of_telemetry_below_the_scene():
    scene = cv2.resize(DEEP, (256, 192))
    telemetry = np.random.default_rng(0).integers(0, 65_535, (4, 256), np.uint16)
    pair = prepare(None, np.vstack([scene, telemetry]), SPEC, Profile(unit="centikelvin"))
    assert pair.temperatures.peak((0, 0, 256, 196)) == (round(scene.max() / 100 - 273.15, 2), None)
