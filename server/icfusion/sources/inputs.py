"""Streams, devices and files, as packets with a time on this machine's monotonic clock."""

import time
from collections import deque
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import NamedTuple, Protocol

import av

from icfusion.errors import InputError
from icfusion.frames.names import Sensor
from icfusion.frames.video import open_video_file

_TIMEOUTS_S = (10.0, 5.0)  # to open, and to read
_CLOCK_WINDOW_S = 2.0
_LONGEST_PAUSE_S = 5.0
_WITHOUT_TIMES = ("mpjpeg", "mjpeg", "jpeg_pipe", "h264", "hevc")  # FFmpeg makes up 25 a second
_SLACK_S = 0.25
_RTSP = {"rtsp_transport": "tcp", "allowed_media_types": "video"}  # UDP smears frames under load


class Timed(NamedTuple):
    time: float
    packet: av.Packet[av.VideoStream]


class Input(Protocol):
    def packets(self) -> Iterator[Timed]:
        """Until the input ends or fails. Calling it again opens it again."""


class Clock:
    """Maps a sender's times to ours, by the packet that was held up least of late."""

    def __init__(self) -> None:
        self._offsets: deque[tuple[float, float]] = deque()

    def time_of(self, sent: float | None, arrival: float) -> float:
        if sent is None:
            return arrival
        offset, offsets = arrival - sent, self._offsets
        if offsets and offset - offsets[0][1] > _CLOCK_WINDOW_S:  # the sender's clock went back
            offsets.clear()
        # Offsets are kept rising, so that the first is the least.
        while offsets and offsets[-1][1] >= offset:
            offsets.pop()
        offsets.append((arrival, offset))
        while offsets[0][0] < arrival - _CLOCK_WINDOW_S:
            offsets.popleft()
        return sent + offsets[0][1]


class Live:
    """A URL or a device."""

    def __init__(self, address: str, sensor: Sensor, options: dict[str, str]) -> None:
        self._address, self._sensor, self._options = address, sensor, options

    def packets(self) -> Iterator[Timed]:
        clock = Clock()
        with self._open() as container:
            if not container.streams.video:
                raise InputError(self._sensor, "it holds no video")
            invented = container.format.name in _WITHOUT_TIMES
            for packet in container.demux(container.streams.video[0]):
                sent = None if invented else _seconds(packet, packet.pts)
                yield Timed(clock.time_of(sent, time.monotonic()), packet)

    def _open(self) -> av.container.InputContainer:
        if "://" in self._address:
            options = {"analyzeduration": "500000", **_RTSP, **self._options}
            return av.open(self._address, options=options, timeout=_TIMEOUTS_S)
        if self._sensor == "ir" and not self._options:
            try:  # thermal cores offer 8 bits as well, and FFmpeg would choose those
                return self._open_device({"input_format": "gray16le"})
            except av.FFmpegError:
                pass
        return self._open_device(self._options)

    def _open_device(self, options: dict[str, str]) -> av.container.InputContainer:
        return av.open(self._address, format="v4l2", options=options, timeout=_TIMEOUTS_S)


class Recording:
    """A file, played at its own rate in a loop."""

    def __init__(self, path: Path, sensor: Sensor) -> None:
        self._path, self._sensor = path, sensor
        with open_video_file(path, sensor) as container:
            # Such a file's last time less its first need not be its length.
            may_jump = av.format.Flags.ts_discont in av.format.Flags(container.format.flags)
            self.length = 0.0 if may_jump else (container.duration or 0) / av.time_base
        self.start = 0.0
        """Of a lap. A camera's two files get the same start and length, and so stay in step."""

    def packets(self) -> Iterator[Timed]:
        if (behind := time.monotonic() - self.start) > self.length:
            self.start += behind - behind % self.length if self.length else behind
        while True:
            played = yield from self._lap()
            self.start += self.length if played < self.length + _SLACK_S else played

    def _lap(self) -> Generator[Timed, None, float]:
        with open_video_file(self._path, self._sensor) as container:
            stream = container.streams.video[0]
            step = 1 / float(stream.guessed_rate or 25)
            due, last, origin = -step, None, None
            for packet in container.demux(stream):
                shown, decoded = _seconds(packet, packet.pts), _seconds(packet, packet.dts)
                if packet.size:  # the last one is empty, and flushes the decoder
                    gap = step if decoded is None or last is None else decoded - last
                    if not 0 <= gap <= max(_LONGEST_PAUSE_S, 2 * step):  # the times jump
                        gap, origin = step, None
                    due, last = due + gap, decoded
                    time.sleep(max(0, self.start + due - time.monotonic()))
                if due < 0:
                    raise InputError(self._sensor, "the file holds no frame")
                if origin is None and shown is not None:
                    origin = shown - due
                yield Timed(self.start + (due if shown is None else shown - (origin or 0)), packet)
        return due + step


def input_at(address: str, sensor: Sensor, options: dict[str, str], folder: Path) -> Input:
    if "://" in address or (address.startswith("/dev/") and not Path(address).is_file()):
        return Live(address, sensor, options)
    if not (path := folder / Path(address).expanduser()).is_file():
        # Not quoted, since it may be a URL that lacks only its scheme.
        raise InputError(sensor, f"expected a URL, a device, or a file as seen from {folder}")
    return Recording(path, sensor)


def _seconds(packet: av.Packet[av.VideoStream], stamp: int | None) -> float | None:
    return None if stamp is None or not packet.time_base else float(stamp * packet.time_base)
