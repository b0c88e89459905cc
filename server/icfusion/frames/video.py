"""Video files: their frames at full depth, paired by time."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import av
from av.video.reformatter import VideoReformatter
from PIL import Image

from icfusion.errors import InputError
from icfusion.frames.pixels import Pixels, upright

MOST_SKEW_S = 0.25
"""A frame further than this from the other sensor's would put boxes in the wrong place."""

_EXIF_OF_ROTATION = {90: 8, 180: 3, 270: 6}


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

    def __iter__(self) -> Iterator[Timed]:
        with open_video_file(self._path, self._field) as container:
            first, converter = None, VideoReformatter()
            try:
                for number, frame in enumerate(container.decode(video=0)):
                    time = float(number / self.rate) if frame.time is None else frame.time
                    first = time if first is None else first
                    yield Timed(time - first, pixels_of(frame, converter))
            except av.FFmpegError as error:
                raise InputError(
                    self._field, f"{self._path} is damaged: {error.strerror}"
                ) from error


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
    else:
        pixels = converter.reformat(
            frame, format="rgb48le" if deep else "rgb24", threads=1
        ).to_ndarray()
    return upright(pixels, _EXIF_OF_ROTATION.get(frame.rotation % 360, 1))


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


class VideoWriter:
    """Writes pictures of any sizes at the size of the first."""

    def __init__(self, path: Path, rate: Fraction) -> None:
        try:
            self._container = av.open(str(path.resolve()), "w")
            self._stream = self._container.add_stream("h264", rate.limit_denominator(1001))
        except (av.FFmpegError, ValueError) as error:
            raise InputError(
                "--save", f"cannot write a video to {path}. Try an .mp4 file"
            ) from error
        self._size: tuple[int, int] | None = None

    def write(self, picture: Image.Image) -> None:
        if self._size is None:
            self._size = picture.width // 2 * 2, picture.height // 2 * 2  # H.264 needs even sides
            self._stream.width, self._stream.height = self._size
            self._stream.options = {"preset": "veryfast"}
        frame = av.VideoFrame.from_image(picture.resize(self._size))
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        if self._size:
            self._container.mux(self._stream.encode())
        self._container.close()
