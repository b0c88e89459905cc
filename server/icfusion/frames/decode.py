"""Files and arrays to pixels, at full depth. Content decides the format, never a name."""

import io
import math
import os
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import simplejpeg
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from icfusion.errors import InputError, TooLargeError

FrameInput = bytes | bytearray | memoryview | str | os.PathLike[str] | NDArray[Any] | Image.Image
Pixels = NDArray[Any]
"""(height, width), or (height, width, 3) in RGB order, of any number type."""
Picture = NDArray[Any]
"""Pixels of 8 bits. OpenCV's annotations lose the number type, so it is left open."""
Size = tuple[int, int]
"""Width and height."""

MAX_PIXELS = 50_000_000
MIN_SIDE = 8
FORMATS = "JPEG, PNG, TIFF, WebP, BMP, PGM or .npy"

_TIFF_MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_HARMLESS_JPEG_QUIRKS = (
    "extraneous bytes",
    "Invalid SOS parameters",
    "JFIF revision",
    "Adobe color",
)
_PILLOW_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "PPM")


@dataclass(frozen=True)
class Frame:
    """A frame whose header has been read and checked, and whose pixels may still be encoded."""

    field: str
    size: Size
    """Upright."""
    bytes_per_pixel: int
    _read: Callable[[int], Pixels]
    orientation: int = 1
    flir_file: bytes | None = None
    """The whole file, if it is a JPEG with FLIR's radiometric records."""

    def pixels(self, shrink: int = 1) -> Pixels:
        """Decode. A format that can do so cheaply comes out up to `shrink` times smaller."""
        with _blaming(self.field):
            return upright(_plain_layout(self._read(shrink)), self.orientation)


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
    if not data:
        raise InputError(field, "the file is empty")
    if data.startswith(np.lib.format.MAGIC_PREFIX):
        return _open_array(_view_npy(data), field, bgr=False)
    if data.startswith(_TIFF_MAGIC):
        return _open_tiff(data, field)

    header = Image.open(io.BytesIO(data), formats=_PILLOW_FORMATS)
    orientation = _orientation_of(header)
    size = _turned(header.size, orientation)
    if header.format not in ("JPEG", "MPO"):
        return Frame(field, size, 8, lambda _: _decode_with_opencv(data), orientation)
    radiometric = any(block.startswith(b"FLIR\0") for _, block in getattr(header, "applist", ()))
    return Frame(
        field,
        size,
        3,
        lambda shrink: _decode_jpeg(data, header, shrink),
        orientation,
        data if radiometric else None,
    )


def _orientation_of(header: Image.Image) -> int:
    tags = Image.Exif()
    # Not `getexif`, which decodes a whole PNG. Viewers show a frame with broken tags as it is.
    with suppress(SyntaxError, ValueError, struct.error):
        tags.load(header.info.get("exif", b""))
        return int(tags.get(ExifTags.Base.Orientation, 1))
    return 1


def _decode_jpeg(data: bytes, header: Image.Image, shrink: int) -> Pixels:
    factor = min(8, 1 << (shrink.bit_length() - 1))  # only powers of two have SIMD kernels
    width, height = (math.ceil(side / factor) for side in header.size)
    colours = "GRAY" if header.mode == "L" else "RGB"
    decode: Callable[..., Pixels] = simplejpeg.decode_jpeg
    try:
        return decode(data, colours, min_width=width, min_height=height)
    except ValueError as error:
        # Cameras pad their frames and bend their headers. Any other complaint means lost pixels.
        if not any(quirk in str(error) for quirk in _HARMLESS_JPEG_QUIRKS):
            raise
    if b"\xff\xd9" not in data[data.rfind(b"\xff\xda") :]:
        raise ValueError("the JPEG file is cut short")
    return decode(data, colours, min_width=width, min_height=height, strict=False)


def _decode_with_opencv(data: bytes) -> Pixels:
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise ValueError("the file is damaged or cut short")
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB) if pixels.ndim == 3 else pixels


def _view_npy(data: bytes) -> Pixels:
    """Unlike `np.load`, this neither copies nor allocates what a header claims."""
    file = io.BytesIO(data)
    if np.lib.format.read_magic(file) == (1, 0):
        shape, fortran, dtype = np.lib.format.read_array_header_1_0(file)
    else:
        shape, fortran, dtype = np.lib.format.read_array_header_2_0(file)
    _check_type(dtype)
    if math.prod(shape) * dtype.itemsize > len(data) - file.tell():
        raise ValueError(f"the file is too short for its {dtype} array of shape {shape}")
    return np.ndarray(shape, dtype, data, file.tell(), order="F" if fortran else "C")


def _open_tiff(data: bytes, field: str) -> Frame:
    import tifffile  # slow to import, and most cameras never need it

    page = tifffile.TiffFile(io.BytesIO(data)).pages.first
    kinds = tifffile.PHOTOMETRIC
    readable = {kinds.MINISBLACK, kinds.MINISWHITE, kinds.RGB, kinds.PALETTE}
    if page.compression == tifffile.COMPRESSION.JPEG:
        readable.add(kinds.YCBCR)
    if page.photometric not in readable or page.samplesperpixel > 4 or page.imagedepth > 1:
        raise ValueError("the TIFF file holds neither a grey nor an RGB frame")
    if math.prod(page.chunks) > 4 * MAX_PIXELS:
        raise _too_large(field, "one tile")
    ends = [
        start + count for start, count in zip(page.dataoffsets, page.databytecounts, strict=True)
    ]
    if max(ends) > len(data):
        raise ValueError("the TIFF file is cut short")

    def read(_: int) -> Pixels:
        pixels = page.asarray(maxworkers=1)
        if page.photometric == kinds.PALETTE and page.colormap is not None:
            return np.asarray(page.colormap.T >> 8, np.uint8).take(pixels, axis=0)
        if page.photometric == kinds.MINISWHITE:
            return -pixels if pixels.dtype.kind == "f" else ~pixels
        return pixels

    orientation = int(page.tags.valueof("Orientation", 1))
    size = _turned((page.imagewidth, page.imagelength), orientation)
    return Frame(field, size, page.nbytes // max(math.prod(size), 1), read, orientation)


def _open_array(array: Pixels, field: str, bgr: bool) -> Frame:
    pixels = _plain_layout(array)
    if bgr and pixels.ndim == 3:
        pixels = pixels[..., ::-1]
    height, width = pixels.shape[:2]
    return Frame(field, (width, height), pixels[:1, :1].nbytes, lambda _: pixels)


def _open_pillow_image(image: Image.Image, field: str) -> Frame:
    def read(_: int) -> Pixels:
        turned = ImageOps.exif_transpose(image)
        is_plain = turned.mode in ("L", "F", "RGB") or turned.mode.startswith("I")
        return np.asarray(turned if is_plain else turned.convert("RGB"))

    return Frame(
        field, _turned(image.size, image.getexif().get(ExifTags.Base.Orientation, 1)), 4, read
    )


def _check_type(dtype: np.dtype[Any]) -> None:
    if dtype.kind not in "uif":
        raise ValueError(f"expected integers or floats, got {dtype}")


def _plain_layout(array: Pixels) -> Pixels:
    """A view with channels last, no alpha, and no axes of length one."""
    _check_type(array.dtype)
    pixels = array.squeeze() if array.ndim > 2 else array
    if pixels.ndim == 3 and pixels.shape[0] <= 4 < pixels.shape[2]:
        pixels = np.moveaxis(pixels, 0, 2)
    if pixels.ndim == 2:
        return pixels
    if pixels.ndim != 3 or not 2 <= pixels.shape[2] <= 4:
        raise ValueError(f"expected one frame of 1, 3 or 4 channels, got shape {array.shape}")
    if pixels.shape[2] == 2:
        # USB cameras deliver YUYV, and 16-bit frames cut into bytes, in this shape too.
        if np.ptp(pixels[..., 1]) > 0:
            raise ValueError("two channels are ambiguous: send grey, RGB or one 16-bit channel")
        return pixels[..., 0]
    return pixels[..., :3]


def _turned(size: Size, orientation: int) -> Size:
    return (size[1], size[0]) if orientation in (5, 6, 7, 8) else size


def upright(pixels: Pixels, orientation: int) -> Pixels:
    """Undo an EXIF orientation, into contiguous memory in this machine's byte order."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("="))
