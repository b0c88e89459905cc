"""One sensor's frames: read on a thread of their own, reconnecting, and decoded on demand."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import av

from icfusion.errors import InputError
from icfusion.sources.hardware import on_hardware
from icfusion.sources.inputs import Input
from icfusion.sources.state import SourceState

log = logging.getLogger(__name__)

_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.25, 8.0
# Cameras lock out an address after a handful of failed logins in half an hour.
_FIRST_LOGIN_WAIT_S, _LONGEST_LOGIN_WAIT_S = 300.0, 3600.0
_REFUSALS = (av.error.HTTPUnauthorizedError, av.error.HTTPForbiddenError)
_REFUSED = (
    "the login was refused (401 or 403), so minutes pass between tries. Check the user and the "
    "password, and that the camera allows digest authentication with MD5: FFmpeg lacks SHA-256"
)
_STEADY_AFTER_S = 1.0
_UNDECODABLE_AFTER_S = 5.0
_BEHIND_S = 0.5
_MOST_PACKETS = 1000
_MOST_UNDECODED = 100
_UNDECODABLE = "data comes, but no whole frame can be decoded from it"
_TICKS_A_SECOND = 1_000_000


class _Pending(NamedTuple):
    arrival: float
    decoder: av.VideoCodecContext
    packet: av.Packet[Any] | None
    """None flushes the decoder."""


class Source:
    """Reading never waits for decoding, so no delay builds up in a socket's buffer."""

    def __init__(
        self, name: str, opened: Input, on_packet: Callable[[], None], hardware: str | None = None
    ) -> None:
        self.name, self._hardware = name, hardware
        self.used = 0
        self._input, self._on_packet = opened, on_packet
        self._pending: deque[_Pending] = deque()
        self._lock = threading.Lock()
        self._awaiting_keyframe = True
        self._stream: av.VideoStream | None = None
        self._decoder: av.VideoCodecContext | None = None
        self._failing_since = math.inf
        """When the first keyframe came that has given no frame since."""
        self._is_undecodable = False
        self._connected, self._connections, self._frames = False, 0, 0
        self._frames_offered = self._undecoded = 0
        self._error: str | None = None

    def state(self) -> SourceState:
        return SourceState(
            connected=self._connected,
            error=self._error or (_UNDECODABLE if self._undecoded > _MOST_UNDECODED else None),
            frames=self._frames,
            dropped=max(0, self._frames - self.used - 1),  # the newest may yet be used
            reconnects=max(0, self._connections - 1),
        )

    def read_until(self, stopped: threading.Event) -> None:
        wait, login_wait = _FIRST_WAIT_S, _FIRST_LOGIN_WAIT_S
        while not stopped.is_set():
            began = time.monotonic()
            error = self._read(stopped)
            if error != self._error and not stopped.is_set():
                log.warning("%s is down, and will be tried again: %s", self.name, error)
            if self._connected and time.monotonic() - began > _STEADY_AFTER_S:
                wait, login_wait = _FIRST_WAIT_S, _FIRST_LOGIN_WAIT_S
            self._connected, self._error = False, error
            if error == _REFUSED:
                stopped.wait(login_wait)
                login_wait = min(2 * login_wait, _LONGEST_LOGIN_WAIT_S)
            else:
                stopped.wait(wait)
                wait = min(2 * wait, _LONGEST_WAIT_S)

    def decoded(self) -> Iterator[tuple[float, av.VideoFrame]]:
        """The frames that have come since the last call, with their times."""
        with self._lock:
            pending, self._pending = self._pending, deque()
            self._undecoded += self._frames - self._frames_offered
            self._frames_offered = self._frames
        for arrival, decoder, packet in pending:
            if packet is not None and packet.is_keyframe:
                self._failing_since = min(self._failing_since, arrival)
            with suppress(av.FFmpegError):  # a damaged packet; the next keyframe mends the picture
                for frame in decoder.decode(packet):
                    if frame.pts is not None and not frame.is_corrupt:
                        self._undecoded = 0
                        self._failing_since = math.inf
                        yield frame.pts / _TICKS_A_SECOND, frame
            self._is_undecodable = arrival - self._failing_since > _UNDECODABLE_AFTER_S

    def _read(self, stopped: threading.Event) -> str:
        """Returns why it ended, in words that cannot hold the address."""
        self._awaiting_keyframe = True
        self._failing_since, self._is_undecodable = math.inf, False
        try:
            for moment, packet in self._input.packets():
                if stopped.is_set():
                    break
                if self._is_undecodable:
                    return _UNDECODABLE
                if not packet.size:  # a decoder would take it for the end of the stream
                    continue
                if not self._connected:
                    self._connected, self._error = True, None
                    self._connections += 1
                    log.info("%s is connected", self.name)
                self._keep(moment, packet)
                self._on_packet()
        except _REFUSALS:
            return _REFUSED
        except av.error.ExitError:
            return "no data came in time"
        except av.FFmpegError as error:
            return error.strerror or type(error).__name__
        except InputError as error:
            return error.cause
        except Exception as error:  # this thread must outlive whatever a camera sends
            return type(error).__name__
        finally:
            self._change_stream(None)
        return "the stream ended"

    def _change_stream(self, stream: av.VideoStream | None) -> None:
        """The old decoder still holds the frames that it was reordering."""
        if self._decoder is not None:
            with self._lock:
                self._pending.append(_Pending(time.monotonic(), self._decoder, None))
        self._stream, self._decoder = stream, None
        if stream is not None and (decoder := stream.codec_context) is not None:
            self._decoder = on_hardware(decoder, self._hardware) if self._hardware else decoder
            self._decoder.thread_count = 1  # cameras run side by side, and frame threads add delay

    def _keep(self, moment: float, packet: av.Packet[av.VideoStream]) -> None:
        if packet.stream is not self._stream:
            self._change_stream(packet.stream)
        decoder, now = self._decoder, time.monotonic()
        if decoder is None:
            raise InputError(self.name, "FFmpeg has no decoder for its video")
        self._frames += 1
        with self._lock:
            pending = self._pending
            if packet.is_keyframe:
                self._awaiting_keyframe = False
                if pending and now - pending[0].arrival > _BEHIND_S:
                    pending.clear()
            elif len(pending) >= _MOST_PACKETS:
                self._awaiting_keyframe = True
                pending.clear()
            if not self._awaiting_keyframe:
                pending.append(_Pending(now, decoder, _copied(packet, moment)))


def _copied(packet: av.Packet[av.VideoStream], moment: float) -> av.Packet[Any]:
    """A device's own buffers go when it is closed. The decoder hands the time on to the frame."""
    copy = av.Packet(packet.size)
    copy.update(bytes(packet))
    copy.pts, copy.is_keyframe = round(moment * _TICKS_A_SECOND), packet.is_keyframe
    return copy
