"""Video files: their frames at full depth, paired by time."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from icfusion.errors import InputError
from icfusion.frames.pixels import MIN_SIDE, Pixels, upright
from icfusion.frames.yuyv import is_stacked

MOST_SKEW_S = 0.25
"""A frame further than this from the other sensor's would put boxes in the wrong place."""

_EXIF_OF_ROTATION = {90: 8, 180: 3, 270: 6}
_FEWEST_CELLS_ACROSS, _MOST_CELL_SIDE = 160, 6
_LEVELS_IN_A_FLOAT_UNIT = 255  # floats are fractions or degrees, so far less than 1 is a change
_TS_PACKET_BYTES = (188, 192, 204)
# By how much a whole file's last packet may fall short of the length that its header gives.
_SLACK_S, _SLACK_FRAMES = 0.1, 2


class Timed(NamedTuple):
    time: float
    """Seconds from the video's start."""
    pixels: Pixels


class Video:
    def __init__(self, path: Path, field: str) -> None:
        self._path, self._field = path, field
        with open_video_file(path, field) as container:
            stream = container.streams.video[0]
            rate = stream.average_rate
            self.rate = Fraction(rate.numerator, rate.denominator) if rate else Fraction(25)
            self.frames = stream.frames or None
            self.seconds = container.duration / av.time_base if container.duration else None

    def __iter__(self) -> Iterator[Timed]:
        first, converter = None, VideoReformatter()
        for number, frame in enumerate(self._decoded()):
            time = float(number / self.rate) if frame.time is None else frame.time
            first = time if first is None else first
            yield Timed(time - first, pixels_of(frame, converter))

    def _decoded(self) -> Iterator[av.VideoFrame]:
        with open_video_file(self._path, self._field) as container:
            stream, reached = container.streams.video[0], 0.0
            try:
                for packet in container.demux():  # all streams, since sound may outlast video
                    stamp = packet.dts if packet.pts is None else packet.pts
                    if stamp is not None and packet.time_base:
                        end = (stamp + (packet.duration or 0)) * packet.time_base
                        reached = max(reached, float(end))
                    if packet.stream is stream:
                        yield from stream.decode(packet)
            except av.FFmpegError as error:
                raise InputError(
                    self._field, f"{self._path} is damaged: {error.strerror}"
                ) from error
            if _is_cut_short(container, reached + max(_SLACK_S, _SLACK_FRAMES / float(self.rate))):
                raise InputError(
                    self._field, f"{self._path} is damaged: it is cut short at {reached:.1f} s"
                )


def _is_cut_short(container: av.container.InputContainer, reached: float) -> bool:
    """False also where the container cannot tell, as with a bare H.264 stream."""
    stream = container.streams.video[0]
    match container.format.name.split(",")[0]:
        case "matroska" | "mov":
            return reached < (container.duration or 0) / av.time_base
        case "avi":  # FFmpeg fits its duration to what is left, but keeps the header's count
            return reached < stream.frames * float(stream.time_base or 0)
        case "mpegts":
            return all((container.size or 0) % size for size in _TS_PACKET_BYTES)
    return False


def open_video_file(path: Path, field: str) -> av.container.InputContainer:
    try:
        # A playlist must not make us open a connection.
        container = av.open(str(path.resolve()), options={"protocol_whitelist": "file"})
    except av.FFmpegError as error:
        raise InputError(field, f"{path}: {error.strerror}") from error
    if not container.streams.video:
        container.close()
        raise InputError(field, f"{path} holds no video")
    return container


def pixels_of(frame: av.VideoFrame, converter: VideoReformatter) -> Pixels:
    """Keep one converter for each stream: setting one up costs more than using it."""
    deep = frame.format.components[0].bits > 8
    if frame.format.name.startswith("gray"):
        pixels = frame.to_ndarray()  # converting would rescale 14 bits, and clip floats
    elif frame.format.name == "yuyv422" and is_stacked(frame.to_ndarray().view("<u2")[..., 0]):
        pixels = frame.to_ndarray()  # half of it is temperatures, and no colours
    else:
        pixels = converter.reformat(
            frame, format="rgb48le" if deep else "rgb24", threads=1
        ).to_ndarray()
    return upright(pixels, _EXIF_OF_ROTATION.get(frame.rotation % 360, 1))


def cells_of(frame: av.VideoFrame, converter: VideoReformatter) -> NDArray[np.float32]:
    """Its brightness, in cells that are small enough for a far person to fill a few."""
    side = min(frame.width // _FEWEST_CELLS_ACROSS, frame.height // MIN_SIDE, _MOST_CELL_SIDE) or 1
    width, height = frame.width // side, frame.height // side
    if frame.format.name.startswith("gray"):  # at full depth, as in `pixels_of`
        values = frame.to_ndarray()
        scale = _LEVELS_IN_A_FLOAT_UNIT if values.dtype.kind == "f" else 1
        levels = np.nan_to_num(scale * values.astype(np.float32), posinf=0, neginf=0)
        cells = cv2.resize(levels, (width, height), interpolation=cv2.INTER_AREA)
    else:
        small = converter.reformat(frame, width, height, "gray", interpolation="AREA", threads=1)
        cells = small.to_ndarray()
    turned = upright(cells, _EXIF_OF_ROTATION.get(frame.rotation % 360, 1))
    return np.ascontiguousarray(turned, np.float32)


def paired(
    rgb: Video | None, ir: Video | None
) -> Iterator[tuple[float, Pixels | None, Pixels | None]]:
    """Each RGB frame with the thermal frame nearest in time, then any thermal ones left over."""
    thermal = iter(ir or ())
    nearest, following = next(thermal, None), next(thermal, None)
    end = -MOST_SKEW_S
    for end, pixels in rgb or ():
        while nearest and following and abs(following.time - end) <= abs(nearest.time - end):
            nearest, following = following, next(thermal, None)
        in_step = nearest and abs(nearest.time - end) <= MOST_SKEW_S
        yield end, pixels, nearest.pixels if nearest and in_step else None
    for frame in chain(filter(None, (nearest, following)), thermal):
        if frame.time >= end + MOST_SKEW_S:
            yield frame.time, None, frame.pixels
