"""Our own parsers, on damaged files: each gives a result or our error, in bounded memory."""

import struct
import tracemalloc
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from icfusion.cameras.camera import Camera
from icfusion.cameras.file import parse_cameras_file
from icfusion.errors import ConfigError, InputError
from icfusion.frames import open_frame, prepare
from icfusion.frames.intensity import read_intensity
from tests.frames import forms
from tests.frames.radiometric import counts_of, dji_file, flir_file, flir_records
from tests.frames.test_decode import DEEP, SMALL, SPEC
from tests.support import encoded, memory_cap

MOST_BYTES = 32 << 20
COUNTS = counts_of(DEEP[::4, ::4] / 100 - 273.15)
JPEG = forms.rotated_jpeg(SMALL, 3)
RECORDS = 128 + 0x310 + 64  # the directory, the calibration and the image's header
# What is damaged, how many of its first bytes, and what makes a file of it.
FILES = {
    "JPEG segments": (JPEG, JPEG.index(b"\xff\xda") + 14, bytes),
    "FLIR": (flir_records(COUNTS[::4, ::4]), RECORDS, lambda records: flir_file(JPEG, records)),
    "FLIR PNG": (
        flir_records(COUNTS[::4, ::4], "<", ">", "png"),
        RECORDS,
        lambda records: flir_file(JPEG, records),
    ),
    "DJI": (dji_file(JPEG, COUNTS), 8, bytes),
    "npy": (encoded(COUNTS[::4, ::4], "NPY"), 128, bytes),
    "TIFF": (forms.tiff(COUNTS[::4, ::4], compression="zlib", tile=(16, 16)), 330, bytes),
    "TIFF with LZW": (forms.tiff(SMALL, compression="lzw", byteorder=">"), 260, bytes),
    "raw": (struct.pack("<4H", 120, 160, 8, 2) + COUNTS.tobytes(), 12, bytes),
}
TELLING = [b"\xff" * 4, bytes(4), b"\xff\xe1", b"\xff\xc0", b"\0\0\x80\x7f", b"-", b"9" * 12]
EDITS = st.tuples(
    st.integers(0, 9999), st.sampled_from(TELLING) | st.binary(max_size=4), st.booleans()
)


@pytest.mark.timeout(60)
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", FILES)
@settings(max_examples=120)
@given(edits=st.lists(EDITS, min_size=1, max_size=4), length=st.none() | st.integers(0, 2000))
def test_a_damaged_file_gives_a_frame_or_an_input_error(kind, edits, length):
    original, reach, wrap = FILES[kind]
    data = bytearray(original)
    for place, content, overwrites in edits:
        start = place % reach
        data[start : start + overwrites * len(content)] = content
    tracemalloc.start()
    try:
        with suppress(InputError):
            frame = open_frame(wrap(bytes(data[:length])), "ir")
            values = read_intensity(frame, "white-hot").values
            assert values.ndim == 2 and values.size
            assert values.dtype != np.float32 or "FLIR" not in kind or np.isfinite(values).all()
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < MOST_BYTES


def test_a_header_of_endless_segments_is_refused():
    with pytest.raises(InputError, match="over 1000 segments"):
        open_frame(b"\xff\xd8" + b"\xff\xfe\0\2" * 1_000_000, "ir")


NUMBERS = st.sampled_from(
    ["0", "1", "-1", "8", "60", "80", "0.5", "1e-300", "1e308", "inf", "9" * 30]
)
WORDS = st.sampled_from(['"celsius"', '"jet"', '"stretch"', '""', "true", "2027-01-05", "{}", "[]"])


def toml_list(items, length):
    return st.lists(items, min_size=length, max_size=length).map(lambda xs: f"[{', '.join(xs)}]")


SHAPED = {
    "homography": toml_list(toml_list(NUMBERS, 3), 3),
    "zones.a": toml_list(toml_list(NUMBERS, 2), 3),
    **dict.fromkeys(["crop", "rgb_crop"], toml_list(NUMBERS, 4)),
    **dict.fromkeys(["rgb_size", "ir_size", "range"], toml_list(NUMBERS, 2)),
}
LINES = st.one_of(*(values.map(f"{key} = {{}}".format) for key, values in SHAPED.items())) | (
    st.builds("{} = {}".format, st.sampled_from(list(Camera.model_fields)), NUMBERS | WORDS)
    | st.text(max_size=12)
)


@pytest.mark.filterwarnings("error")
@settings(max_examples=400)
@given(st.lists(LINES, max_size=3))
@memory_cap()
def test_any_cameras_file_gives_a_pair_or_our_own_error(lines):
    with suppress(ConfigError, InputError):
        file = parse_cameras_file("\n".join(["[cameras.a]", *lines]), Path("cameras.toml"))
        pair = prepare(SMALL, DEEP[::8, ::8], SPEC, file.cameras["a"])
        assert np.isfinite(pair.alignment.ir.boxes(np.array([[0.2, 0.2, 0.6, 0.6]]))).all()


@pytest.mark.parametrize("value", ["[" * 5000, "9" * 5000], ids=["deep", "long"])
def test_a_cameras_file_beyond_pythons_limits(value):
    with pytest.raises(ConfigError, match="not valid TOML"):
        parse_cameras_file(f"a = {value}", Path("cameras.toml"))
