"""TIFF files. tifffile reads every layout, and OpenCV the compressions that Python lacks."""

import io
import lzma
import math
import zlib
from collections.abc import Callable
from compression import zstd
from typing import Any

import numpy as np
import tifffile
from tifffile import COMPRESSION, PHOTOMETRIC, PLANARCONFIG, PREDICTOR

from icfusion.frames.pixels import MAX_PIXELS, Pixels, decoded_by_opencv, plain_layout, upright

_DECOMPRESSORS: dict[COMPRESSION, Callable[[], Any]] = {
    COMPRESSION.ADOBE_DEFLATE: zlib.decompressobj,
    COMPRESSION.DEFLATE: zlib.decompressobj,
    COMPRESSION.LZMA: lzma.LZMADecompressor,
    COMPRESSION.ZSTD: zstd.ZstdDecompressor,
}
_READABLE = {PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE}
_MOST_TILE_BYTES = 8 * MAX_PIXELS


class Tiff:
    """The first page. Raises ValueError where it is no whole frame."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._page = page = tifffile.TiffFile(io.BytesIO(data)).pages.first
        is_jpeg = (page.compression, page.photometric) == (COMPRESSION.JPEG, PHOTOMETRIC.YCBCR)
        is_frame = page.samplesperpixel <= 4 and page.imagedepth == 1
        if page.dtype is None or not is_frame or not (is_jpeg or page.photometric in _READABLE):
            raise ValueError("the TIFF file holds neither a grey nor an RGB frame")
        self._tile_bytes = math.prod(page.chunks) * page.dtype.itemsize
        if self._tile_bytes > max(_MOST_TILE_BYTES, page.nbytes):
            raise ValueError("the TIFF file's tiles are far larger than its frame")
        self._tiles = list(zip(page.dataoffsets, page.databytecounts, strict=True))
        if max(start + length for start, length in self._tiles) > len(data):
            raise ValueError("the TIFF file is cut short")
        self.size = page.imagewidth, page.imagelength
        """As stored."""
        self.orientation = int(page.tags.valueof("Orientation", 1))
        self.bytes_per_pixel = page.samplesperpixel * page.dtype.itemsize

    def decode(self) -> Pixels:
        """Upright."""
        page = self._page
        is_plain = page.bitspersample % 8 == 0 and page.predictor <= PREDICTOR.HORIZONTAL
        if is_plain and page.compression in (COMPRESSION.NONE, *_DECOMPRESSORS):
            return upright(plain_layout(self._by_tifffile()), self.orientation)
        return self._by_opencv()

    def _by_tifffile(self) -> Pixels:
        page = self._page
        if decompressor := _DECOMPRESSORS.get(COMPRESSION(page.compression)):
            # tifffile would inflate a tile to whatever size it comes to.
            for start, length in self._tiles:
                tile = memoryview(self._data)[start : start + length]
                if len(decompressor().decompress(tile, self._tile_bytes + 1)) > self._tile_bytes:
                    raise ValueError("the TIFF file holds more pixels than its header says")
        pixels = page.asarray(maxworkers=1)
        if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
            return np.asarray(page.colormap.T >> 8, np.uint8).take(pixels, axis=0)
        return self._with_black_lowest(pixels)

    def _by_opencv(self) -> Pixels:
        """OpenCV applies the orientation, and to 8 bits the palette and the polarity too."""
        page = self._page
        is_deep = page.bitspersample > 8
        if is_deep and page.samplesperpixel > 1 and page.planarconfig == PLANARCONFIG.SEPARATE:
            raise ValueError(
                "deep TIFF channels in separate planes need deflate, or no compression"
            )
        try:
            pixels = decoded_by_opencv(self._data)
        except ValueError as error:
            compression = COMPRESSION(page.compression).name
            raise ValueError(f"{error}, or this kind of {compression} TIFF is not read") from None
        if pixels.dtype == np.uint16:
            pixels >>= 16 - page.bitspersample  # OpenCV scales 10, 12 and 14 bits up
        return self._with_black_lowest(pixels) if is_deep else pixels

    def _with_black_lowest(self, pixels: Pixels) -> Pixels:
        if self._page.photometric != PHOTOMETRIC.MINISWHITE:
            return pixels
        return -pixels if pixels.dtype.kind == "f" else ~pixels
