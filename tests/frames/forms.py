"""One thermal or RGB frame, in the forms that cameras and tools write."""

import io

import cv2
import numpy as np
import tifffile
from PIL import Image

from icfusion.frames.palettes import ramps
from tests.support import encoded


def tiff(pixels, **settings):
    file = io.BytesIO()
    tifffile.imwrite(file, pixels, **settings)
    return file.getvalue()


def by_opencv(pixels, suffix):
    return cv2.imencode(suffix, pixels[..., ::-1] if pixels.ndim == 3 else pixels)[1].tobytes()


def narrow_band(ir):
    return ir.astype(np.uint16) * 3 + 7600


def celsius(ir):
    return ir * 0.12 - 4.0


def with_dead_pixels(ir):
    values, rng = narrow_band(ir), np.random.default_rng(0)
    dead = rng.random(ir.shape) < 0.015
    values[dead] = rng.choice([0, 65535], dead.sum())
    return values


def with_telemetry(ir):
    row = np.random.default_rng(0).integers(65536, size=(1, ir.shape[1]), dtype=np.uint16)
    return np.vstack([narrow_band(ir), row])


def with_fire(ir):
    values = narrow_band(ir)
    values[:90, :120] = np.random.default_rng(0).integers(12_000, 16_000, (90, 120))
    return values


def with_gaps(ir):
    values = celsius(ir)
    values[:20] = np.nan
    values[-1, -1] = np.inf
    return values


def false_colour(ir, colours):
    painted = colours.round().astype(np.uint8)[ir]
    cv2.rectangle(painted, (4, 4), (150, 36), (40, 40, 40), -1)
    cv2.putText(painted, "21.4 C", (10, 28), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (255, 255, 255), 2)
    return encoded(painted, "JPEG", quality=85)


def rotated_jpeg(pixels, orientation):
    undo = {2: 0, 3: 3, 4: 1, 5: 5, 6: 2, 7: 6, 8: 4}[orientation]
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = np.asarray(Image.fromarray(pixels).transpose(Image.Transpose(undo)))
    return encoded(stored, "JPEG", exif=exif, quality=95)


def with_header_quirks(rgb):
    data = bytearray(encoded(rgb, "JPEG", quality=95, exif=b"Exif\0\0 not really tags"))
    data[data.index(b"\xff\xda") + 12] = 0  # the last coefficient, which should be 63
    return bytes(data)


def with_alpha(pixels):
    return np.dstack([pixels, np.full_like(pixels, 255, shape=pixels.shape[:2])])


def in_mode(pixels, mode, kind):
    file = io.BytesIO()
    Image.fromarray(pixels).convert(mode).save(file, kind, quality=95)
    return file.getvalue()


THERMAL = {
    "png 16": lambda ir: encoded(narrow_band(ir)),
    "png 16 as rgb": lambda ir: by_opencv(np.dstack([narrow_band(ir)] * 3), ".png"),
    "png palette": lambda ir: in_mode(ir, "P", "PNG"),
    "png with alpha": lambda ir: encoded(with_alpha(ir)),
    "jpeg as rgb": lambda ir: encoded(np.dstack([ir] * 3), "JPEG", quality=95),
    "jpeg turned": lambda ir: rotated_jpeg(ir, 6),
    "pgm 16": lambda ir: by_opencv(narrow_band(ir), ".pgm"),
    "bmp": lambda ir: encoded(ir, "BMP"),
    "webp": lambda ir: encoded(ir, "WEBP", lossless=True, method=0),
    "tiff big-endian lzw": lambda ir: tiff(narrow_band(ir), byteorder=">", compression="lzw"),
    "tiff float64": lambda ir: tiff(celsius(ir)),
    "tiff signed": lambda ir: tiff(ir.astype(np.int16) * 9 - 800),
    "tiff min-is-white": lambda ir: tiff(255 - ir, photometric="miniswhite"),
    "npy big-endian": lambda ir: encoded(narrow_band(ir).astype(">u2"), "NPY"),
    "npy fortran": lambda ir: encoded(np.asfortranarray(celsius(ir), np.float32), "NPY"),
    "npy channel first": lambda ir: encoded(narrow_band(ir).astype(np.int32)[None], "NPY"),
    "array with nan": with_gaps,
    "dead pixels": with_dead_pixels,
    "telemetry row": with_telemetry,
    "fire": with_fire,
    "pillow 16": lambda ir: Image.fromarray(narrow_band(ir)),
}
FALSE_COLOUR = {
    f"{name} {number}": lambda ir, colours=colours: false_colour(ir, colours)
    for number, (name, colours) in enumerate(ramps())
}
COLOUR = {
    "png 16": lambda rgb: by_opencv(rgb.astype(np.uint16) * 257, ".png"),
    "png with alpha": lambda rgb: encoded(with_alpha(rgb), compress_level=1),
    "jpeg progressive": lambda rgb: encoded(rgb, "JPEG", progressive=True, quality=95),
    "jpeg cmyk": lambda rgb: in_mode(rgb, "CMYK", "JPEG"),
    "jpeg turned": lambda rgb: rotated_jpeg(rgb, 8),
    "jpeg padded": lambda rgb: encoded(rgb, "JPEG", quality=95)[:-2] + b"\1" * 16 + b"\xff\xd9\0\0",
    "webp": lambda rgb: encoded(rgb, "WEBP", quality=95, method=0),
    "bmp": lambda rgb: encoded(rgb, "BMP"),
    "tiff planar": lambda rgb: tiff(
        rgb.transpose(2, 0, 1), photometric="rgb", planarconfig="separate"
    ),
    "npy fractions": lambda rgb: encoded(rgb.transpose(2, 0, 1) / np.float32(255), "NPY"),
    "jpeg with a broken header": with_header_quirks,
    "floats that overshoot": lambda rgb: np.where(rgb == rgb.max(), 258.0, rgb),
    "array of int64": lambda rgb: rgb.astype(np.int64),
    "pillow": Image.fromarray,
}
