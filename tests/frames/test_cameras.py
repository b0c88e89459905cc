"""What real makers' cameras send: raw layers, palettes, stacked frames and sub-streams."""

import struct

import av
import cv2
import numpy as np
import pytest
from av.video.reformatter import VideoReformatter
from PIL import Image
from pydantic import ValidationError

from icfusion.errors import InputError
from icfusion.frames import Profile, open_frame, prepare
from icfusion.frames.alignment import align
from icfusion.frames.intensity import read_intensity
from icfusion.frames.units import scale_of
from icfusion.frames.video import pixels_of
from icfusion.frames.viewing import picture_of
from tests.frames import forms
from tests.frames.radiometric import counts_of, dji_file, flir_file, flir_records, with_segments
from tests.frames.test_decode import DEEP, IR, RGB, SPEC, difference
from tests.support import encoded, shared

CELSIUS = cv2.resize(DEEP / 100 - 273.15, (320, 240))
COUNTS = counts_of(CELSIUS)
PICTURE = encoded(IR, "JPEG")


def intensity(source, palette="auto"):
    return read_intensity(open_frame(source, "ir"), palette)


def correlation(a, b):
    b = cv2.resize(b.astype(np.float32), a.shape[::-1])
    return np.corrcoef(a.ravel(), b.ravel())[0, 1]


@pytest.mark.parametrize("storage", ["plain", "png", "swapped png"])
@pytest.mark.parametrize(("file_order", "order"), ["><", "<<", ">>"])
def test_flir_records_in_every_byte_order(file_order, order, storage):
    layer = intensity(flir_file(PICTURE, flir_records(COUNTS, file_order, order, storage)))
    assert layer.in_celsius and np.abs(layer.values - CELSIUS).max() < 0.02


@pytest.mark.parametrize(
    ("name", "coldest", "hottest"),
    [  # All but the last are also what flyr 5.1 gives.
        ("raw/flir_car", -10.34, 14.95),
        ("raw/flir_ducks", 7.21, 23.24),
        ("raw/flir_tower", -68.08, -0.23),
        ("field/flir_c2_upright", 4.03, 17.87),
        ("field/flir_xt2", 21.46, 82.92),
    ],
)
def test_real_flir_files(name, coldest, hottest):
    layer = intensity(shared(f"data/{name}.jpg"))
    assert (layer.values.min(), layer.values.max()) == pytest.approx((coldest, hottest), abs=0.01)
    assert layer.in_celsius and not layer.warnings


def test_a_real_layer_that_lies_on_its_side():
    values = intensity(shared("data/field/flir_c2_upright.jpg")).values
    y, x = np.unravel_index(values.argmax(), values.shape)
    assert values.shape == (80, 60) and (4 * x, 4 * y) == pytest.approx((143, 113), abs=6)


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("zoom", [1, 2])
def test_the_layer_is_turned_and_zoomed_like_the_picture(turns, zoom):
    shown = np.rot90(IR if zoom == 1 else cv2.resize(IR[120:360, 160:480], (640, 480)), turns)
    values = intensity(dji_file(encoded(shown, "JPEG"), np.rot90(COUNTS, turns % 2))).values
    assert correlation(values, shown) > 0.98
    values = intensity(flir_file(encoded(shown, "JPEG"), flir_records(COUNTS))).values
    assert correlation(values, shown) > 0.98


def test_the_layer_follows_an_exif_rotation():
    file = flir_file(forms.rotated_jpeg(IR, 6), flir_records(np.rot90(COUNTS)))
    assert np.abs(intensity(file).values - CELSIUS).max() < 0.02


def test_a_damaged_layer_gives_way_to_the_picture_and_says_so():
    read = intensity(flir_file(PICTURE, flir_records(COUNTS)[:9000]))
    assert "unreadable" in read.warnings[0] and difference(read.values, IR) < 2


def test_dji_counts_are_used_and_are_no_temperatures():
    file = dji_file(encoded(~IR, "JPEG"), COUNTS)
    assert np.array_equal(intensity(file).values, COUNTS)
    assert prepare(None, file, SPEC).temperatures is None
    with pytest.raises(InputError, match=r"^unit: .*no temperatures"):
        prepare(None, file, SPEC, Profile(unit="1/64 kelvin"))
    others = with_segments(PICTURE, 0xE3, [b"Meta" + bytes(4000)])
    assert np.array_equal(intensity(others).values, intensity(PICTURE).values)


def test_a_real_dji_file_and_its_picture_alone():
    file = shared("data/field/dji_m3td_rainbow.jpg")
    counts = intensity(file).values
    assert (counts.shape, counts.min(), counts.max()) == ((512, 640), 18752, 19588)
    assert correlation(intensity(np.asarray(Image.open(file))).values, counts) > 0.9


def test_real_red_hot_and_spectra_pictures():
    red_hot = intensity(shared("data/field/dji_red_hot.jpg"))
    trees, kerb, asphalt = (np.median(red_hot.values[y : y + 8, 340:380]) for y in (40, 232, 290))
    assert trees < kerb < asphalt and not red_hot.warnings
    # From green through blue-green to blue, the grass beside the dog only cools.
    grass = cv2.medianBlur(intensity(shared("data/field/seek_spectra.jpg")).values, 5)[345, 170:245]
    assert grass[0] > grass[-1] > 60 and np.abs(np.diff(grass.astype(int))).max() < 10


def test_a_ramp_that_does_not_fit_is_not_applied():
    hues = np.dstack([(255 - IR) // 5 * 3, *np.full((2, *IR.shape), [[[130]], [[255]]], np.uint8)])
    pastel = cv2.cvtColor(hues, cv2.COLOR_HSV2RGB)
    with pytest.raises(InputError, match="no known palette"):
        intensity(pastel)
    assert "fit ironbow badly" in intensity(pastel, "ironbow").warnings[0]


def test_grey_under_a_large_coloured_overlay_is_read():
    marked = np.dstack([IR] * 3)
    marked[:96] = 0, 200, 0
    assert np.array_equal(intensity(marked).values[96:], IR[96:])


def test_a_crop_comes_before_the_palette_is_judged():
    beside_a_photograph = np.hstack([RGB, np.dstack([IR] * 3)])
    pair = prepare(RGB, beside_a_photograph, SPEC, Profile(crop=(640, 0, 1280, 480)))
    assert np.array_equal(pair.ir, prepare(RGB, IR, SPEC).ir)


KELVIN_64 = np.round((cv2.resize(CELSIUS, (256, 192)) + 273.15) * 64).astype(np.uint16)
STACKED = np.vstack([cv2.resize(IR, (256, 192)) + np.uint16(0x8000), KELVIN_64])
AS_BYTES = STACKED[..., None].view(np.uint8)
TOPDON = Profile(crop=(0, 192, 256, 384), unit="1/64 kelvin")


@pytest.mark.parametrize(
    "frame",
    [
        AS_BYTES,
        encoded(STACKED, "NPY"),
        struct.pack("<4H", 384, 256, 8, 2) + STACKED.tobytes(),
        pixels_of(av.VideoFrame.from_ndarray(AS_BYTES, "yuyv422"), VideoReformatter()),
    ],
    ids=["two channels", "uint16", "raw file", "V4L2"],
)
def test_a_picture_above_its_temperatures(frame):
    pair = prepare(RGB, frame, SPEC, TOPDON)
    assert pair.temperatures.peak(TOPDON.crop).celsius == round(KELVIN_64.max() / 64 - 273.15, 2)
    assert np.array_equal(pair.ir, prepare(RGB, KELVIN_64, SPEC).ir)
    assert difference(prepare(RGB, frame, SPEC, Profile(crop=(0, 0, 256, 192))).ir, pair.ir) < 2
    assert correlation(picture_of(frame, "ir", 256, TOPDON)[192:], KELVIN_64) > 0.99
    with pytest.raises(InputError, match=r"crop = \[0, 192, 256, 384\] and unit"):
        prepare(None, frame, SPEC)


def test_a_real_topdon_frame():
    pair = prepare(None, shared("data/field/tc001.raw"), SPEC, TOPDON)
    assert pair.temperatures.peak(TOPDON.crop).celsius == 44.54


def test_yuyv_in_colour_is_not_taken_for_16_bits():
    frame = av.VideoFrame.from_ndarray(RGB, "rgb24").reformat(format="yuyv422")
    assert difference(pixels_of(frame, VideoReformatter()), RGB) < 3
    with pytest.raises(InputError, match="two channels"):
        prepare(None, frame.to_ndarray(), SPEC)


@pytest.mark.parametrize(
    ("unit", "value"),
    [
        ("1/64 kelvin", 19_849.6),
        ("0.02 kelvin", 15_507.5),
        ("0.1 celsius", 370),
        ("0.1 celsius from -100", 1370),
        ("0.5 fahrenheit from 32", 133.2),
        ("centikelvin", 31_015),
    ],
)
def test_any_step_and_zero(unit, value):
    assert scale_of(Profile(unit=unit).unit).celsius(value) == pytest.approx(37)


@pytest.mark.parametrize("unit", ["", "K", "0 kelvin", "1/0 kelvin", "-1 kelvin", "0.1"])
def test_what_is_no_unit(unit):
    with pytest.raises(ValidationError, match="1/64 kelvin"):
        Profile(unit=unit)


@pytest.mark.parametrize("unit", ["decikelvin", "1/64 kelvin", "0.02 kelvin", "0.005 kelvin"])
def test_a_wrong_unit_is_named(unit):
    with pytest.raises(InputError, match=f"^unit: as {unit}, .* the whole scene at"):
        prepare(RGB, DEEP, SPEC, Profile(unit=unit))


def test_a_range_in_other_numbers_is_named():
    with pytest.raises(ValidationError, match="range: as centikelvin it is -273 to -273"):
        Profile(range=(10, 40), unit="centikelvin")
    for frame, fixed in ((DEEP, (10, 40)), (CELSIUS, (28_000, 31_000))):
        with pytest.raises(InputError, match=r"^range: .* nothing would show"):
            prepare(RGB, frame, SPEC, Profile(range=fixed))


MAIN_STREAMS = [[1.9, 0.0, 352.0], [0.0, 1.9, 54.0], [0.0, 0.0, 1.0]]
SUB_STREAMS = [
    ((704, 576), (640, 512)),
    ((1280, 720), (640, 512)),
    ((960, 540), (320, 256)),
    ((1920, 1080), (320, 240)),
    ((1920, 1080), (1280, 720)),
    ((704, 576), (320, 240)),
]


@pytest.mark.parametrize("sizes", SUB_STREAMS)
def test_a_profile_with_sizes_fits_sub_streams_and_one_without_says_so(sizes):
    unsized = Profile(homography=MAIN_STREAMS)
    sized = Profile(homography=MAIN_STREAMS, rgb_size=(1920, 1080), ir_size=(640, 512))
    expected = align((1920, 1080), (640, 512), unsized).ir_onto_rgb()
    assert align(*sizes, sized).ir_onto_rgb() == pytest.approx(expected)
    with pytest.raises(InputError, match="Give it rgb_size and ir_size"):
        align(*sizes, unsized)


def test_sizes_do_not_fit_a_frame_on_its_side():
    with pytest.raises(InputError, match="profile is for 1920x1080"):
        align((1080, 1920), None, Profile(rgb_size=(1920, 1080)))
