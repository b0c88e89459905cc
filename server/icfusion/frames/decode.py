"""Files and arrays to pixels, at full depth. Content decides the format, never a name."""

import io
import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from icfusion.errors import InputError, TooLargeError
from icfusion.frames.exif import orientation_in
from icfusion.frames.jpeg import JPEG_MAGIC, Jpeg
from icfusion.frames.pixels import (
    MAX_PIXELS,
    MIN_SIDE,
    Picture,
    Pixels,
    Size,
    check_type,
    decoded_by_opencv,
    plain_layout,
    turned,
    upright,
)
from icfusion.frames.yuyv import dumped_frame, one_channel

__all__ = ["MIN_SIDE", "Frame", "FrameInput", "Picture", "Pixels", "Size", "open_frame"]

FrameInput = bytes | bytearray | memoryview | str | os.PathLike[str] | NDArray[Any] | Image.Image
FORMATS = "JPEG, PNG, TIFF, WebP, BMP, PGM or .npy"

_TIFF_MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_PILLOW_FORMATS = ("PNG", "WEBP", "BMP", "PPM")
_PNG_DEPTH = 24  # where the header gives it: Pillow shows deep colour as 8 bits


@dataclass(frozen=True)
class Frame:
    """A frame whose header has been read and checked, and whose pixels may still be encoded."""

    field: str
    size: Size
    """Upright."""
    bytes_per_pixel: int
    _read: Callable[[int], Pixels]
    orientation: int = 1
    jpeg: Jpeg | None = None
    """The file, if it is a JPEG, whose header may hold a raw thermal layer."""

    def pixels(self, shrink: int = 1, crop: Callable[[Pixels], Pixels] = np.asarray) -> Pixels:
        """Decode. A format that can do so cheaply comes out up to `shrink` times smaller.

        `crop` picks a part of the upright frame, before anything is concluded from its content.
        """
        with _blaming(self.field):
            pixels = crop(upright(plain_layout(self._read(shrink)), self.orientation))
            return one_channel(pixels) if pixels.shape[2:] == (2,) else pixels


def open_frame(source: FrameInput, field: str, *, bgr: bool = False) -> Frame:
    """Read a frame's header. `field` names it in errors, and `bgr` describes an array."""
    with _blaming(field):
        if isinstance(source, np.ndarray):
            frame = _open_array(source, field, bgr)
        elif isinstance(source, Image.Image):
            frame = _open_pillow_image(source, field)
        elif isinstance(source, str | os.PathLike):
            frame = _open_file(_read_path(Path(source), field), field)
        elif isinstance(source, bytes | bytearray | memoryview):
            frame = _open_file(bytes(source), field)
        else:
            kinds = "a path, bytes, a NumPy array or a Pillow image"
            raise InputError(field, f"expected {kinds}, got a {type(source).__name__}")

    width, height = frame.size
    if width * height > MAX_PIXELS:
        raise _too_large(field, f"{width}x{height}")
    if min(width, height) < MIN_SIDE:
        raise InputError(field, f"{width}x{height} is too small: a side needs {MIN_SIDE} pixels")
    return frame


def _too_large(field: str, what: str) -> TooLargeError:
    return TooLargeError(field, f"{what} is over the limit of {MAX_PIXELS // 10**6} megapixels")


@contextmanager
def _blaming(field: str) -> Iterator[None]:
    try:
        yield
    except InputError, MemoryError:
        raise
    except Image.DecompressionBombError as error:
        raise _too_large(field, "the frame") from error
    except UnidentifiedImageError as error:
        raise InputError(field, f"not a whole {FORMATS} file") from error
    except Exception as error:  # decoders raise all kinds of things on damaged files
        raise InputError(field, f"cannot be decoded: {error}") from error


def _read_path(path: Path, field: str) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(field, f"{path}: {error.strerror}") from error


def _open_file(data: bytes, field: str) -> Frame:
    if data.startswith(JPEG_MAGIC):
        return _open_jpeg(data, field)
    if not data:
        raise InputError(field, "the file is empty")
    if data.startswith(np.lib.format.MAGIC_PREFIX):
        return _open_array(_view_npy(data), field, bgr=False)
    if data.startswith(_TIFF_MAGIC):
        return _open_tiff(data, field)
    if (dumped := dumped_frame(data)) is not None:
        return _open_array(dumped, field, bgr=False)

    header = Image.open(io.BytesIO(data), formats=_PILLOW_FORMATS)
    # Not `getexif`, which decodes a whole PNG.
    orientation = orientation_in(header.info.get("exif", b""))
    size = turned(header.size, orientation)
    is_deep = header.format == "PPM" or (header.format == "PNG" and data[_PNG_DEPTH] > 8)
    channels = (
        1 if header.mode in ("1", "L", "I", "I;16", "F") else 3 if header.mode == "RGB" else 4
    )
    depth = 4 if header.mode == "F" else 2 if is_deep else 1
    return Frame(field, size, channels * depth, lambda _: decoded_by_opencv(data), orientation)


def _open_jpeg(data: bytes, field: str) -> Frame:
    file = Jpeg(data)
    size = turned(file.size, file.orientation)
    return Frame(field, size, 3, file.decode, file.orientation, file)


def _open_tiff(data: bytes, field: str) -> Frame:
    from icfusion.frames.tiff import Tiff  # slow to import, and most cameras never need it

    file = Tiff(data)
    size = turned(file.size, file.orientation)
    return Frame(field, size, file.bytes_per_pixel, lambda _: file.decode())


def _view_npy(data: bytes) -> Pixels:
    """Unlike `np.load`, this neither copies nor allocates what a header claims."""
    file = io.BytesIO(data)
    if np.lib.format.read_magic(file) == (1, 0):
        shape, fortran, dtype = np.lib.format.read_array_header_1_0(file)
    else:
        shape, fortran, dtype = np.lib.format.read_array_header_2_0(file)
    check_type(dtype)
    if math.prod(shape) * dtype.itemsize > len(data) - file.tell():
        raise ValueError(f"the file is too short for its {dtype} array of shape {shape}")
    return np.ndarray(shape, dtype, data, file.tell(), order="F" if fortran else "C")


def _open_array(array: Pixels, field: str, bgr: bool) -> Frame:
    pixels = plain_layout(array)
    if bgr and pixels.shape[2:] == (3,):
        pixels = pixels[..., ::-1]
    height, width = pixels.shape[:2]
    return Frame(field, (width, height), pixels[:1, :1].nbytes, lambda _: pixels)


def _open_pillow_image(image: Image.Image, field: str) -> Frame:
    def read(_: int) -> Pixels:
        turned = ImageOps.exif_transpose(image)
        is_plain = turned.mode in ("L", "F", "RGB") or turned.mode.startswith("I")
        return np.asarray(turned if is_plain else turned.convert("RGB"))

    return Frame(
        field, turned(image.size, image.getexif().get(ExifTags.Base.Orientation, 1)), 4, read
    )
