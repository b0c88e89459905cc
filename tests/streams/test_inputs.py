"""Sources as cameras and recorders really make them."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice
from types import SimpleNamespace

import av
import numpy as np
import pytest
from av.video.reformatter import VideoReformatter

from icfusion.frames.video import pixels_of
from icfusion.sources import inputs
from icfusion.sources.source import Source
from icfusion.timing import sample_jpegs
from icfusion_client import Client
from tests.streams.test_live import cameras_file, events
from tests.support import serving, until


def clip(path, stamps, **options):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("h264", 10, options, width=64, height=48)
        for number, stamp in enumerate(stamps):
            frame = av.VideoFrame.from_ndarray(np.full((48, 64), 20 + 5 * number, np.uint8), "gray")
            frame.pts, frame.time_base = stamp, Fraction(1, 10)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize(
    ("name", "stamps", "options"),
    [
        ("b_frames.mp4", range(20), {"x264-params": "bframes=3:b-adapt=0"}),
        ("b_frames.mkv", range(20), {"x264-params": "bframes=3:b-adapt=0"}),
        ("late_start.ts", range(500, 520), {}),
        ("gap.ts", [*range(10), *range(36_000, 36_010)], {"bf": "0"}),
        ("no_times.h264", range(20), {"bf": "0"}),
    ],
)
def test_files_play_at_their_own_rate_lap_after_lap(tmp_path, monkeypatch, name, stamps, options):
    monkeypatch.setattr(inputs, "time", SimpleNamespace(monotonic=lambda: 0, sleep=lambda _: None))
    recording = inputs.Recording(clip(tmp_path / name, stamps, **options), "rgb")
    times = [moment for moment, packet in islice(recording.packets(), 63) if packet.size]
    assert sorted(times) == pytest.approx(np.arange(60) / 10, abs=0.01)


@pytest.mark.parametrize(
    ("layout", "value"), [("gray14le", 7500), ("gray16be", 30000), ("grayf32le", 36.5)]
)
def test_deep_frames_keep_their_values(layout, value):
    pixels = np.full((48, 64), value, np.float32 if "f32" in layout else np.uint16)
    assert (
        pixels_of(av.VideoFrame.from_ndarray(pixels, layout), VideoReformatter()) == value
    ).all()


def test_a_source_with_no_whole_frame_says_so(tmp_path):
    def without_keyframes():
        with av.open(str(clip(tmp_path / "a.mp4", range(20)))) as container:
            packets = [p for p in container.demux() if p.size and not p.is_keyframe]
            while not stopped.wait(0.01):
                yield from (inputs.Timed(0, packet) for packet in packets)

    source, stopped = (
        Source("ir", SimpleNamespace(packets=without_keyframes), int),
        threading.Event(),
    )
    threading.Thread(target=source.read_until, args=[stopped], daemon=True).start()
    error = until(lambda: not list(source.decoded()) and source.state().error)
    stopped.set()
    assert "decoded" in error


class NineHertzMjpeg(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response_only(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace;boundary=frame")
        self.end_headers()
        file = sample_jpegs()[1]
        head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(file)
        with suppress(ConnectionError):
            while True:
                self.wfile.write(head + file + b"\r\n")
                time.sleep(1 / 9)


def test_mjpeg_over_http_is_paired_and_the_sdk_waits_out_a_restart(clips, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), NineHertzMjpeg) as camera:
        threading.Thread(target=camera.serve_forever, daemon=True).start()
        sources = {
            "rgb_source": clips / "rgb.mp4",
            "ir_source": f"http://127.0.0.1:{camera.server_port}",
        }
        arguments = cameras_file(tmp_path, gate=sources)
        with serving(*arguments) as server:
            until(lambda: events(server, "gate", 1)[0].skew_ms is not None)
            assert sum(event.skew_ms is not None for event in events(server, "gate", 12)) >= 10
            feed = Client(server.url, retries=1).events("gate")
            before = int(next(feed).frame_id)
        with ThreadPoolExecutor() as pool:
            after = pool.submit(next, (event for event in feed if int(event.frame_id) < before))
            time.sleep(2)
            with serving(*arguments, "--port", server.url.split(":")[2]):
                assert after.result().camera == "gate"
        camera.shutdown()
