"""Cameras on loopback: clips, an RTSP server, and what plays the one into the other."""

import threading
import time
from contextlib import contextmanager, suppress
from fractions import Fraction
from itertools import count

import av
import numpy as np
from paho.mqtt import client as paho

from icfusion.frames.viewing import picture_of
from icfusion.sample import sample_pair
from tests.support import free_port, program, running, until

PASSWORD = "hunter2"

_MEDIAMTX = """
rtspAddress: 127.0.0.1:{port}
rtspTransports: [tcp]
rtmp: no
hls: no
webrtc: no
srt: no
authInternalUsers:
  - {{user: admin, pass: {password}, permissions: [{{action: publish}}, {{action: read}}]}}
paths: {{all_others: }}
"""


def write_clip(path, frames, rate, codec="h264", layout="yuv420p"):
    """As a camera encodes: a keyframe each second, and no frame out of order."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate)
        if codec == "h264":
            stream.cctx.options = {"preset": "veryfast", "tune": "zerolatency", "g": str(rate)}
        for number, pixels in enumerate(frames):
            kind = "rgb24" if pixels.ndim == 3 else "gray" if pixels.itemsize == 1 else "gray16le"
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), kind)
            if number == 0:
                stream.cctx.width, stream.cctx.height = frame.width, frame.height
                stream.cctx.pix_fmt = layout
            frame.pts, frame.time_base = number, Fraction(1, rate)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def swaying(sensor, rate, seconds=6, reach=60, deep=False):
    """The sample, panned to the right and back, so that its loop has no jump."""
    rgb, ir = sample_pair()
    frame = rgb if sensor == "rgb" else ir if deep else picture_of(ir, "ir", ir.shape[1])
    rng = np.random.default_rng(0)
    for number in range(rate * seconds):
        shift = round(reach * (1 - abs(2 * number / (rate * seconds) - 1)))
        moved = np.pad(frame, [(0, 0), (shift, 0), (0, 0)][: frame.ndim], "edge")[:, :640]
        yield moved + rng.integers(3, size=moved.shape, dtype=moved.dtype) if deep else moved


def as_camera_clip(source, path, rate=30):
    with av.open(str(source)) as container:
        frames = (frame.to_ndarray(format="rgb24") for frame in container.decode(video=0))
        return write_clip(path, (f for n, f in enumerate(frames) if n % (30 // rate) == 0), rate)


class RtspServer:
    def __init__(self, folder):
        self.port, self.config = free_port(), folder / "mediamtx.yml"
        self.config.write_text(_MEDIAMTX.format(port=self.port, password=PASSWORD))
        self.epoch = time.monotonic()

    def url(self, name, password=PASSWORD):
        return f"rtsp://admin:{password}@127.0.0.1:{self.port}/{name}"

    @contextmanager
    def running(self):
        with running([program("mediamtx"), self.config], cwd=self.config.parent) as process:
            until(lambda: "[RTSP]" in process.log() or process.poll() is not None)
            assert process.poll() is None, process.log()
            yield process

    @contextmanager
    def playing(self, name, clip):
        """In a loop, in step with all other clips, and again whenever the server is back."""
        with av.open(str(clip)) as source:
            video, stopped = source.streams.video[0], threading.Event()
            packets = [(bytes(p), p.is_keyframe) for p in source.demux(video) if p.size]

            def play():
                while not stopped.wait(0.05):
                    with suppress(av.FFmpegError):
                        self._push(name, video, packets, stopped)

            thread = threading.Thread(target=play, daemon=True)
            thread.start()
            try:
                yield
            finally:
                stopped.set()
                thread.join()

    def _push(self, name, video, packets, stopped):
        rate, options = round(float(video.average_rate)), {"rtsp_transport": "tcp"}
        with av.open(self.url(name), "w", "rtsp", options=options) as output:
            stream = output.add_stream_from_template(video)
            for number in count(first := int((time.monotonic() - self.epoch) * rate)):
                if stopped.wait(self.epoch + number / rate - time.monotonic()):
                    return
                content, is_keyframe = packets[number % len(packets)]
                packet = av.Packet(content)
                packet.stream, packet.time_base = stream, Fraction(1, rate)
                packet.pts = packet.dts = number - first
                packet.is_keyframe = is_keyframe
                output.mux(packet)


@contextmanager
def mosquitto(folder, port, more_settings=""):
    config = folder / "mosquitto.conf"
    settings = f"listener {port} 127.0.0.1\nallow_anonymous true\nmax_queued_messages 0\n"
    config.write_text(settings + more_settings)
    with running([program("mosquitto"), "-c", config]) as process:
        until(lambda: "running" in process.log())
        yield process


@contextmanager
def subscriber(port):
    """Yields the messages so far, by topic."""
    heard, client = {}, paho.Client(paho.CallbackAPIVersion.VERSION2)
    subscribed = threading.Event()
    client.on_connect = lambda *_: client.subscribe("#", 1)
    client.on_subscribe = lambda *_: subscribed.set()
    client.on_message = lambda _c, _d, m: heard.setdefault(m.topic, []).append(m.payload)
    client.connect("127.0.0.1", port)
    client.loop_start()
    try:
        until(subscribed.is_set)
        yield heard
    finally:
        client.disconnect()
        client.loop_stop()
