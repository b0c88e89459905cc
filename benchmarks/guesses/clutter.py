"""What cameras and sites add to a clean frame. Each function takes and gives 8-bit pixels."""

from fractions import Fraction
from itertools import cycle

import av
import cv2
import numpy as np

from icfusion.frames import open_frame
from tests.support import encoded

_WHITE, _BLACK = (255, 255, 255), (0, 0, 0)


def _write(pixels, text, place, colour):
    height, width = pixels.shape[:2]
    origin, scale = (round(place[0] * width), round(place[1] * height)), width / 800
    for ink, thickness in ((_BLACK, 4), (colour, 2)):
        cv2.putText(pixels, text, origin, cv2.FONT_HERSHEY_SIMPLEX, scale, ink, thickness)


def with_clock(pixels, second=0):
    """An IP camera's date and name."""
    pixels = pixels.copy()
    _write(pixels, f"2027-01-05 21:{second // 60:02}:{second % 60:02}", (0.02, 0.07), _WHITE)
    _write(pixels, "Camera 01", (0.75, 0.95), _WHITE)
    return pixels


def with_overlay(pixels):
    """A thermometry display: a shaded banner, a green region, a red marker and their readings."""
    pixels = np.dstack([pixels] * 3) if pixels.ndim == 2 else pixels.copy()
    height, width = pixels.shape[:2]
    pixels[-height // 12 :] //= 2
    corners = (width // 4, height // 4), (3 * width // 4, 3 * height // 4)
    cv2.rectangle(pixels, *corners, (0, 255, 0), 2)
    cv2.drawMarker(pixels, (width // 2, height // 2), (255, 0, 0), cv2.MARKER_CROSS, 24, 2)
    _write(pixels, "R1 max 36.4 min 8.1", (0.25, 0.23), (0, 255, 0))
    return with_clock(pixels)


def darkened(pixels):
    """A night at a quarter of the light, with the sensor's noise."""
    noise = np.random.default_rng(0).standard_normal(pixels.shape[:2], np.float32) * 2
    dim = pixels / np.float32(4) + (noise if pixels.ndim == 2 else noise[..., None])
    return dim.clip(0, 255).astype(np.uint8)


def as_jpeg(pixels, quality):
    return open_frame(encoded(pixels, "JPEG", quality=quality), "frame").pixels()


def through_codec(frames, codec, crf, rate=25, keyframes_every=250):
    """The frames as they come out of a camera's stream. `codec` is `h264` or `hevc`."""
    encoder, decoder = av.CodecContext.create(codec, "w"), av.CodecContext.create(codec, "r")
    encoder.pix_fmt, encoder.time_base = "yuv420p", Fraction(1, rate)
    encoder.gop_size = keyframes_every
    encoder.thread_count = decoder.thread_count = 1
    encoder.options = {"crf": str(crf), "preset": "ultrafast", "tune": "zerolatency"}
    if codec == "hevc":
        encoder.options["x265-params"] = "log-level=none:pools=none"
    packets = []
    for number, pixels in enumerate(frames):
        even = np.ascontiguousarray(pixels[: len(pixels) // 2 * 2, : pixels.shape[1] // 2 * 2])
        frame = av.VideoFrame.from_ndarray(even, "rgb24" if pixels.ndim == 3 else "gray")
        if number == 0:
            encoder.width, encoder.height = frame.width, frame.height
        frame.pts = number
        packets += encoder.encode(frame)
    packets += [*encoder.encode(None), None]
    return [frame.to_ndarray(format="rgb24") for p in packets for frame in decoder.decode(p)]


CLUTTER = {
    "clean": lambda pixels: pixels,
    "clock, JPEG 75": lambda pixels: as_jpeg(with_clock(pixels), 75),
    "overlay, JPEG 50": lambda pixels: as_jpeg(with_overlay(pixels), 50),
    "H.264 CRF 23": lambda pixels: through_codec([with_clock(pixels)], "h264", 23)[0],
    "H.264 CRF 35": lambda pixels: through_codec([with_clock(pixels)], "h264", 35)[0],
    "overlay, H.265 CRF 28": lambda pixels: through_codec([with_overlay(pixels)], "hevc", 28)[0],
    "H.265 CRF 35": lambda pixels: through_codec([with_clock(pixels)], "hevc", 35)[0],
}


def in_turn(items):
    """Each item with the next kind of clutter, so that one pass over the data meets them all."""
    return zip(items, cycle(CLUTTER.values()))


def railing(rng):
    """A mask of upright bars under a handrail, over part or all of a 640x480 frame."""
    mask = np.zeros((480, 720), np.uint8)
    top, spacing, width = rng.choice([0, 120, 240]), rng.integers(36, 90), rng.integers(4, 10)
    for x in range(rng.integers(spacing), 720, spacing):
        mask[top:, x : x + width] = 255
    mask[top : top + width] = 255
    return mask


def branches(rng):
    mask = np.zeros((480, 720), np.uint8)
    for _ in range(14):
        steps = rng.normal((0, 45), (40, 20), (8, 2))
        points = np.cumsum([(rng.uniform(0, 720), -20), *steps], axis=0).astype(np.int32)
        cv2.polylines(mask, [points], False, 255, int(rng.integers(2, 7)), cv2.LINE_AA)
    return mask


def behind(mask, pixels, parallax, tone):
    """The frame behind something near, which this sensor sees `parallax` px to the right."""
    cover = cv2.resize(mask[:, 40 - parallax : 680 - parallax], pixels.shape[1::-1]) / 255
    cover = cover[..., None] if pixels.ndim == 3 else cover
    return (pixels * (1 - cover) + tone * cover).astype(np.uint8)


def with_noise(pixels, rng, levels=2):
    noise = rng.standard_normal(pixels.shape[:2], np.float32) * levels
    return (
        (pixels + (noise if pixels.ndim == 2 else noise[..., None])).clip(0, 255).astype(np.uint8)
    )


def _spot(rgb, phase, radius):
    """Each pixel's distance from a spot that sweeps to and fro, in its radii."""
    y, x = np.ogrid[: rgb.shape[0], : rgb.shape[1]]
    across, down = np.multiply((0.5 + 0.45 * np.sin(phase), 0.55), rgb.shape[1::-1])
    return (np.hypot(x - across, y - down, dtype=np.float32) / radius)[..., None]


# Each takes an RGB frame and the seconds that have passed. Thermal sees none of them.
LIGHTS = {
    "glow": lambda rgb, t: rgb + 160 * np.exp(-(_spot(rgb, t, 70) ** 2)),
    "lamp": lambda rgb, t: np.where(_spot(rgb, t, 40) < 1, 255, rgb),
    "torch": lambda rgb, t: rgb * np.where(_spot(rgb, t, 110) < 1, 1.5, 0.1),
    "shadow": lambda rgb, t: rgb * np.where(_spot(rgb, t, 90) < 1, 0.4, 1),
    "switch": lambda rgb, t: rgb * (1.2 if t % 4 < 2 else 0.15),
    "smoke": lambda rgb, t: rgb + (170.0 - rgb) * np.exp(-(_spot(rgb, t / 2, 220) ** 2)),
}
