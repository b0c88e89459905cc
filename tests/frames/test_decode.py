import struct
import subprocess
import sys
import tracemalloc
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from icfusion.errors import InputError, TooLargeError
from icfusion.frames import InputSpec, budget, open_frame, prepare
from icfusion.frames.viewing import picture_of
from icfusion.sample import sample_pair
from tests.frames import forms
from tests.support import encoded, shared

SPEC = InputSpec(width=512, height=384, optional_sensors=("rgb", "ir"))
RGB, DEEP = sample_pair()
IR = picture_of(DEEP, "ir", 640)
SMALL = RGB[::8, ::8]
FILES = {
    kind: encoded(SMALL, kind) for kind in ("JPEG", "PNG", "TIFF", "WEBP", "BMP", "PPM", "NPY")
}


def difference(a, b):
    return np.abs(a.astype(int) - b)[100:].mean()


@pytest.mark.parametrize("form", [*forms.THERMAL, *forms.FALSE_COLOUR])
def test_every_thermal_form_gives_the_clean_picture(form):
    source = (forms.THERMAL | forms.FALSE_COLOUR)[form](IR)
    assert difference(prepare(RGB, source, SPEC).ir, prepare(RGB, IR, SPEC).ir) < 6


@pytest.mark.parametrize("form", forms.COLOUR)
def test_every_colour_form_gives_the_clean_picture(form):
    assert (
        difference(prepare(forms.COLOUR[form](RGB), IR, SPEC).rgb, prepare(RGB, IR, SPEC).rgb) < 2
    )


@pytest.mark.parametrize("orientation", range(2, 9))
def test_exif_orientations_are_undone(orientation):
    frame = open_frame(forms.rotated_jpeg(RGB, orientation), "rgb")
    assert frame.size == (640, 480)
    assert difference(frame.pixels(), RGB) < 3


def test_a_large_jpeg_is_decoded_small_and_gives_the_same_picture():
    large = encoded(RGB.repeat(5, 0).repeat(5, 1), "JPEG", quality=95)
    assert open_frame(large, "rgb").pixels(shrink=6).shape == (600, 800, 3)
    assert difference(prepare(large, IR, SPEC).rgb, prepare(RGB, IR, SPEC).rgb) < 2


@pytest.mark.parametrize("kind", FILES)
@given(share=st.floats(0, 0.97))
def test_a_truncated_file_is_refused(kind, share):
    with pytest.raises(InputError, match=r"^rgb: "):
        prepare(FILES[kind][: int(share * len(FILES[kind]))], None, SPEC)


def test_a_jpeg_that_lost_its_second_half_but_not_its_end_mark_is_refused():
    with pytest.raises(InputError, match="premature end"):
        prepare(encoded(RGB, "JPEG")[:12_000] + b"\xff\xd9", None, SPEC)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", FILES)
@given(changes=st.dictionaries(st.integers(0, 200), st.integers(0, 255), min_size=1, max_size=4))
def test_a_damaged_header_gives_a_frame_or_an_input_error(kind, changes):
    data = bytearray(FILES[kind])
    for place, value in changes.items():
        data[place] = value
    try:
        assert prepare(data, None, SPEC).rgb.shape == (384, 512, 3)
    except InputError as error:
        assert error.field.startswith("rgb")


@pytest.mark.parametrize("side", [7100, 60_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0)
    png = FILES["PNG"][:12] + header + struct.pack(">I", zlib.crc32(header)) + FILES["PNG"][33:]
    for data in (png, b"P5 %d %d 255\n" % (side, side)):
        with pytest.raises(TooLargeError, match="50 megapixels"):
            open_frame(data, "ir")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (b"", "empty"),
        (b"<html>", "not a whole JPEG"),
        (encoded(np.array([[None] * 9] * 9), "NPY"), "integers or floats"),
        (np.zeros((2, 48, 64, 3)), "one frame"),
        (np.zeros((4, 4)), "too small"),
        (np.arange(2 * 48 * 64).reshape(48, 64, 2), "two channels"),
        ("missing.png", "No such file"),
        (7, "got a int"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_frame_is_named(source, message):
    with pytest.raises(InputError, match=f"^ir: .*{message}"):
        prepare(RGB, source, SPEC)


@pytest.mark.parametrize("name", ["road_0.tiff", "celsius_float64.tif", "flir_ducks.jpg"])
def test_real_raw_files_use_the_whole_scale(name):
    picture = prepare(None, shared(f"data/raw/{name}"), SPEC).ir
    assert len(np.unique(picture)) > 200


def test_spare_bytes_between_segments_are_passed_over():
    whole = encoded(RGB, "JPEG")
    place = whole.index(b"\xff\xc0")
    padded = whole[:place] + b"\0\7\xff\0\xff" * 120 + whole[place:]
    assert np.array_equal(open_frame(padded, "rgb").pixels(), open_frame(whole, "rgb").pixels())
    with pytest.raises(InputError, match="premature end"):
        open_frame(padded[:12_000] + b"\xff\xd9", "rgb").pixels()


def test_a_dahua_snapshot():
    file = shared("data/field/dahua_snapshot.jpg")
    assert difference(open_frame(file, "rgb").pixels(), np.asarray(Image.open(file))) < 1


def test_tiffs_are_read_without_imagecodecs(tmp_path):
    grey, deep = IR[::8, ::8], DEEP[::8, ::8] // 4
    planes = {"photometric": "rgb", "planarconfig": "separate"}
    cases = [
        (pixels, forms.tiff(pixels, compression=compression, **settings))
        for compression in (None, "lzw", "zlib", "zstd", "packbits")
        for pixels, settings in [
            (SMALL, {}),
            (deep, {"byteorder": ">"}),
            (deep / 7, {"tile": (16, 16)}),
            (deep.astype(np.int32) - 8000, {"bigtiff": True}),
        ]
    ]
    for compression in ("lzw", "zlib"):
        for pixels in (grey, deep, deep.astype(np.float32)):
            turn = [(0x0112, 3, 1, 6, True)]
            settings = {"compression": compression, "predictor": True, "extratags": turn}
            cases.append((pixels, forms.tiff(np.rot90(pixels), **settings)))
        for pixels in (grey, deep):
            file = forms.tiff(~pixels, compression=compression, photometric="miniswhite")
            cases.append((pixels, file))
    cases.append((deep, forms.tiff(deep, bitspersample=14)))
    colour = SMALL.astype(np.uint16) * 257
    cases.append((colour, forms.tiff(colour.transpose(2, 0, 1), compression="zlib", **planes)))
    for number, (_, file) in enumerate(cases):
        (tmp_path / f"{number}.tif").write_bytes(file)
    script = (
        "import sys, pathlib, numpy; sys.modules['imagecodecs'] = None\n"
        "from icfusion.frames import open_frame\n"
        "for file in pathlib.Path().glob('*.tif'):\n"
        "    numpy.save(file.stem, open_frame(file, 'ir').pixels())"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    for number, (pixels, _) in enumerate(cases):
        assert np.array_equal(np.load(tmp_path / f"{number}.npy"), pixels), number


def test_a_tiff_that_inflates_beyond_its_size_is_refused():
    file = forms.tiff(np.zeros((2000, 2000), np.uint8), compression="zlib", rowsperstrip=2000)
    width = struct.pack("<HHI", 256, 4, 1)
    lying = file.replace(width + struct.pack("<I", 2000), width + struct.pack("<I", 8))
    with pytest.raises(InputError, match="more pixels than its header says"):
        open_frame(lying, "ir").pixels()


@pytest.mark.parametrize("kind", ["float64", "float32", "int32", "false colour of 16 bits"])
def test_the_largest_pair_that_is_taken_fits_the_budget(kind):
    """Memory grows with the frame, so a smaller one shows it."""
    ramp = np.tile(np.linspace(0, 255, 4000).astype(np.uint8), (2000, 1))
    in_colour = cv2.applyColorMap(ramp, cv2.COLORMAP_INFERNO)[..., ::-1] * np.uint16(257)
    pixels = in_colour if "colour" in kind else ramp.astype(kind)
    file = forms.tiff(pixels, compression="zlib", rowsperstrip=len(pixels))
    tracemalloc.start()
    prepare(None, file, SPEC)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak / pixels.nbytes * budget.MOST_BYTES_A_PAIR < budget.DECODED_BYTES


def test_a_pair_that_would_decode_beyond_the_budget_is_refused(detector):
    deep = np.broadcast_to(np.float64(1), (5000, 5000, 3))
    with pytest.raises(TooLargeError, match="would take 600 MB"):
        detector.detect(deep, None)
