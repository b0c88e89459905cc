"""Streams, devices and files, as packets with a time on this machine's monotonic clock."""

import time
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import av
from pydantic import SecretStr

from icfusion.errors import InputError
from icfusion.frames.names import Sensor
from icfusion.frames.video import open_video_file

_SILENCE_S = 5.0
_TIMEOUTS_S = (10.0, _SILENCE_S)  # to open, and to read
_POLL_S = 0.005
_FORMAT_OPTIONS = {"input_format", "pixel_format"}
_CLOCK_WINDOW_S = 2.0
_LONGEST_PAUSE_S = 5.0
_WITHOUT_TIMES = ("mpjpeg", "mjpeg", "jpeg_pipe", "h264", "hevc")  # FFmpeg makes up 25 a second
_SLACK_S = 0.25  # a lap that outlasts its file's stated length by less is on time
_ASSUMED_RATE = 25  # frames a second, of a file that states none
_RTSP = {"rtsp_transport": "tcp", "allowed_media_types": "video"}  # UDP smears frames under load


class Timed(NamedTuple):
    time: float
    packet: av.Packet[av.VideoStream]


class Input(Protocol):
    def packets(self) -> Iterator[Timed]:
        """Until the input ends or fails. Calling it again opens it again."""


class Clock:
    """Maps a sender's times to ours, going by the recent packet that was delayed least."""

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


class Url:
    """A stream, or a snapshot that is asked for again and again."""

    def __init__(self, address: str, sensor: Sensor, options: dict[str, str], fps: float) -> None:
        self._address, self._sensor, self._period = address, sensor, 1 / fps
        self._options = {"analyzeduration": "500000", **_RTSP, **options}

    def packets(self) -> Iterator[Timed]:
        is_snapshot = False
        while True:
            asked, count = time.monotonic(), 0
            with av.open(self._address, options=self._options, timeout=_TIMEOUTS_S) as container:
                for timed in _arriving(container, self._sensor):
                    count += 1
                    yield Timed(asked, timed.packet) if is_snapshot else timed
            is_snapshot = count == 1 and self._address.lower().startswith("http")
            if not is_snapshot:
                return
            # On whole periods of the clock, so that a camera's two sensors are asked at once.
            time.sleep(-time.monotonic() % self._period)


class Device:
    """A V4L2 camera."""

    def __init__(self, path: str, sensor: Sensor, options: dict[str, str]) -> None:
        self._path, self._sensor, self._options = path, sensor, options

    def packets(self) -> Iterator[Timed]:
        with self._open() as container:
            yield from _arriving(container, self._sensor)

    def _open(self) -> av.container.InputContainer:
        if self._sensor == "ir" and not self._options.keys() & _FORMAT_OPTIONS:
            # Thermal cores offer 8 bits as well, and FFmpeg would choose those.
            with suppress(av.FFmpegError):
                return self._open_with({"input_format": "gray16le"})
        return self._open_with({})

    def _open_with(self, more: dict[str, str]) -> av.container.InputContainer:
        # No timeout can end a read that blocks in the driver. FFmpeg has no name for this flag.
        flags = f"{self._options.get('fflags', '')}+{av.container.Flags.non_block.value}"
        options = self._options | more | {"fflags": flags}
        return av.open(self._path, format="v4l2", options=options, timeout=_TIMEOUTS_S)


def _arriving(container: av.container.InputContainer, sensor: Sensor) -> Iterator[Timed]:
    """The video's packets, until they stop: sound and empty packets do not keep it open."""
    if not container.streams.video:
        raise InputError(sensor, "it holds no video")
    stream, clock, deadline = container.streams.video[0], Clock(), time.monotonic() + _SILENCE_S
    invented = container.format.name in _WITHOUT_TIMES
    for packet in _polled(container):
        now = time.monotonic()
        # V4L2 gives an empty packet for a damaged frame.
        if packet is not None and packet.stream is stream and packet.size:
            deadline = now + _SILENCE_S
            sent = None if invented else _seconds(packet, packet.pts)
            yield Timed(clock.time_of(sent, now), packet)
        elif now > deadline:
            raise InputError(sensor, "no frame came in time")


def _polled(container: av.container.InputContainer) -> Iterator[av.Packet[Any] | None]:
    """Every stream's packets, and None whenever a device has none ready."""
    while True:
        try:
            yield from container.demux()
            return
        except av.error.BlockingIOError:
            time.sleep(_POLL_S)
            yield None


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

    @staticmethod
    def start_together(inputs: Iterable[Input]) -> None:
        """Start those of a camera's inputs that are files, now."""
        recordings = [each for each in inputs if isinstance(each, Recording)]
        start, length = time.monotonic(), max((each.length for each in recordings), default=0)
        for recording in recordings:
            recording.start, recording.length = start, length

    def packets(self) -> Iterator[Timed]:
        if (behind := time.monotonic() - self.start) > self.length:
            self.start += behind - behind % self.length if self.length else behind
        while True:
            played = yield from self._lap()
            self.start += self.length if played < self.length + _SLACK_S else played

    def _lap(self) -> Generator[Timed, None, float]:
        with open_video_file(self._path, self._sensor) as container:
            stream = container.streams.video[0]
            step = 1 / float(stream.guessed_rate or _ASSUMED_RATE)
            due, last, origin = -step, None, None
            for packet in container.demux(stream):
                if not packet.size:
                    continue
                shown, decoded = _seconds(packet, packet.pts), _seconds(packet, packet.dts)
                gap = step if decoded is None or last is None else decoded - last
                if not 0 <= gap <= max(_LONGEST_PAUSE_S, 2 * step):  # the times jump
                    gap, origin = step, None
                due, last = due + gap, decoded
                time.sleep(max(0, self.start + due - time.monotonic()))
                if origin is None and shown is not None:
                    origin = shown - due
                yield Timed(self.start + (due if shown is None else shown - (origin or 0)), packet)
        if due < 0:
            raise InputError(self._sensor, "the file holds no frame")
        return due + step


def input_at(
    address: str, sensor: Sensor, options: dict[str, str], folder: Path, *, fps: float = 5.0
) -> Input:
    """`fps` is how often a snapshot is asked for."""
    if "://" in address:
        return Url(address, sensor, options, fps)
    if address.startswith("/dev/") and not Path(address).is_file():
        return Device(address, sensor, options)
    if not (path := folder / Path(address).expanduser()).is_file():
        # Not quoted, since it may be a URL that lacks only its scheme.
        raise InputError(sensor, f"expected a URL, a device, or a file as seen from {folder}")
    return Recording(path, sensor)


def inputs_at(
    addresses: Mapping[Sensor, SecretStr],
    options: Mapping[Sensor, dict[str, str]],
    folder: Path,
    fps: float,
) -> dict[Sensor, Input]:
    """As `input_at`, for each sensor of a camera."""
    return {
        sensor: input_at(address.get_secret_value(), sensor, options[sensor], folder, fps=fps)
        for sensor, address in addresses.items()
    }


def _seconds(packet: av.Packet[av.VideoStream], stamp: int | None) -> float | None:
    return None if stamp is None or not packet.time_base else float(stamp * packet.time_base)
