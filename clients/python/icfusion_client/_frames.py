"""Frames to the files that carry them. Nothing is lost: arrays and images travel uncompressed."""

import copy
import io
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from icfusion_client._errors import FrameError

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from PIL.Image import Image

Frame: TypeAlias = "bytes | bytearray | memoryview | str | os.PathLike[str] | NDArray[Any] | Image"


def as_file(frame: Frame, field: str, *, bgr: bool) -> bytes:
    try:
        if isinstance(frame, bytes | bytearray | memoryview):
            return bytes(frame)
        if isinstance(frame, str | os.PathLike):
            return Path(frame).read_bytes()
        if hasattr(frame, "getexif"):
            return _image_file(frame)
        if hasattr(frame, "__array__"):
            return _array_file(frame, bgr)
    except (OSError, ValueError) as error:
        raise FrameError(f"{field}: {error}") from error
    kinds = "a path, bytes, a NumPy array or a Pillow image"
    raise FrameError(f"{field}: expected {kinds}, got a {type(frame).__name__}")


def snapshot(frame: "Frame | None") -> "Frame | None":
    """Capture loops fill the same buffer again, while we would still be sending it."""
    if isinstance(frame, bytearray | memoryview):
        return bytes(frame)
    return copy.copy(frame) if hasattr(frame, "__array__") else frame


def _image_file(image: Any) -> bytes:
    from PIL import ImageOps  # only callers who have Pillow get here

    image = ImageOps.exif_transpose(image)
    if image.mode not in ("L", "F", "RGB") and not image.mode.startswith("I"):
        image = image.convert("RGB")
    file = io.BytesIO()
    image.save(file, "TIFF", compression="raw")
    return file.getvalue()


def _array_file(frame: Any, bgr: bool) -> bytes:
    import numpy as np  # likewise

    array = np.asarray(frame)
    if bgr and (array := array.squeeze()).ndim == 3:
        channels = 2 if array.shape[2] <= 4 else 0
        array = array.take([2, 1, 0], channels) if array.shape[channels] >= 3 else array
    file = io.BytesIO()
    np.save(file, array, allow_pickle=False)
    return file.getvalue()
