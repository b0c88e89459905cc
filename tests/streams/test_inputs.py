"""Sources as cameras and recorders really make them."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import chain, count, cycle, islice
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
from tests.streams.rig import PASSWORD, RtspServer
from tests.streams.test_live import cameras_file, events
from tests.support import encoded, serving, until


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
    times = [moment for moment, packet in islice(recording.packets(), 60)]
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


@contextmanager
def reading(opened):
    """Yields the source, and a function that gives all its frames so far."""
    source, stopped, frames = Source("ir", opened, int), threading.Event(), []
    thread = threading.Thread(target=source.read_until, args=[stopped], daemon=True)
    thread.start()
    try:
        yield source, lambda: frames.extend(frame for _, frame in source.decoded()) or frames
    finally:
        stopped.set()
        thread.join()


def test_a_files_last_frames_come_out_of_the_decoder_on_each_lap(tmp_path):
    file = clip(tmp_path / "a.mp4", range(4), **{"x264-params": "bframes=3:b-adapt=0"})
    with reading(inputs.Recording(file, "ir")) as (_, frames):
        until(lambda: len(frames()) >= 8)
    shades = [pixels_of(frame, VideoReformatter()).mean() for frame in frames()[:8]]
    assert shades == pytest.approx([20, 25, 30, 35] * 2, abs=2)


@pytest.fixture
def device(tmp_path, monkeypatch):
    """Stands in for V4L2, which needs a kernel module. `script` alters each opening's packets."""
    file, really_open = str(clip(tmp_path / "a.mp4", range(20), g="1")), av.open
    device = SimpleNamespace(asked=[], script=iter, formats={"gray16le", "yuyv422", None})

    @contextmanager
    def opened(flags):
        with really_open(file, options={"fflags": flags}) as real:
            assert av.container.Flags.non_block in av.container.Flags(real.flags)
            packets = device.script([packet for packet in real.demux() if packet.size])

            def demux():
                while (packet := next(packets, None)) is not None:
                    time.sleep(0.002)
                    yield packet
                raise av.error.BlockingIOError(11, "no frame yet")

            yield SimpleNamespace(streams=real.streams, format=real.format, demux=demux)

    def open_device(_, format, options, timeout):
        device.asked.append({key: value for key, value in options.items() if key != "fflags"})
        if options.get("input_format") not in device.formats:
            raise av.error.ArgumentError(22, "no such format")
        return opened(options["fflags"])

    monkeypatch.setattr(av, "open", open_device)
    device.at = lambda options: inputs.input_at("/dev/video9", "ir", options, tmp_path)
    return device


def replaced(packet, content):
    other = av.Packet(content)
    other.stream, other.is_keyframe = packet.stream, True
    return other


def test_an_empty_packet_is_skipped(device):
    device.script = lambda packets: cycle([*packets[:5], replaced(packets[0], None), *packets[5:]])
    with reading(device.at({})) as (source, frames):
        until(lambda: len(frames()) > 20, 4)
    assert source.state().reconnects == 0


@pytest.mark.parametrize(
    "afterwards",
    [
        lambda packet: (),
        lambda packet: cycle([replaced(packet, None)]),
        lambda packet: (replaced(packet, b"\0\0\0\4junk") for _ in count()),
    ],
    ids=["silence", "empty packets", "junk"],
)
def test_a_device_that_stops_giving_frames_is_opened_again(device, monkeypatch, afterwards):
    monkeypatch.setattr(inputs, "_SILENCE_S", 0.2)
    monkeypatch.setattr("icfusion.sources.source._UNDECODABLE_AFTER_S", 0.2)
    device.script = lambda packets: chain(packets, afterwards(packets[0]))
    with reading(device.at({})) as (source, frames):
        until(lambda: len(frames()) > 20, 10)
    assert source.state().reconnects >= 1


def test_y16_is_asked_for_unless_the_options_name_a_format(device):
    size, y16 = {"video_size": "640x512"}, {"input_format": "gray16le"}
    for options in (size, {"input_format": "yuyv422"}, {"pixel_format": "gray"}):
        next(device.at(options).packets())
    device.formats.remove("gray16le")
    next(device.at(size).packets())
    assert device.asked == [
        size | y16,
        {"input_format": "yuyv422"},
        {"pixel_format": "gray"},
        size | y16,
        size,
    ]


@contextmanager
def web_camera(status, headers, body=b""):
    """Yields its address, with a user and a password."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response_only(status)
            for header in (*headers.items(), ("Content-Length", len(body))):
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as camera:
        threading.Thread(target=camera.serve_forever, args=[0.02], daemon=True).start()
        yield f"http://admin:{PASSWORD}%40d@127.0.0.1:{camera.server_port}"
        camera.shutdown()


@pytest.mark.parametrize(
    ("path", "kind"),
    [("snap.jpg", "JPEG"), ("cgi-bin/snapshot.cgi?channel=2", "JPEG"), ("picture", "PNG")],
)
def test_a_snapshot_is_polled_at_the_cameras_rate(tmp_path, monkeypatch, path, kind):
    naps = []
    clock = SimpleNamespace(
        monotonic=lambda: 100.1 + sum(naps) + len(naps) / 100, sleep=naps.append
    )
    file = encoded(np.full((48, 64), 90, np.uint8), kind)
    with web_camera(200, {"Content-Type": f"image/{kind.lower()}"}, file) as address:
        opened = inputs.input_at(f"{address}/{path}", "ir", {}, tmp_path, fps=4)
        with monkeypatch.context() as patch:
            patch.setattr(inputs, "time", clock)
            times = [moment for moment, _ in islice(opened.packets(), 4)]
        assert times == pytest.approx([100.1, 100.26, 100.51, 100.76])
        with reading(opened) as (source, frames):
            until(lambda: len(frames()) >= 3, 10)
            assert (source.state().connected, source.state().reconnects) == (True, 0)
    assert (pixels_of(frames()[-1], VideoReformatter()) == 90).all()


def waits_and_error(address, folder, tries=6):
    waits, source = [], Source("ir", inputs.input_at(address, "ir", {}, folder), int)
    source.read_until(SimpleNamespace(is_set=lambda: len(waits) == tries, wait=waits.append))
    return waits, source.state().error


def test_a_wrong_rtsp_password_is_tried_minutes_apart(tmp_path):
    server = RtspServer(tmp_path)
    with server.running():
        waits, error = waits_and_error(server.url("ir", "wrong"), tmp_path, tries=1)
    assert waits == [300] and "password" in error and "wrong" not in error


@pytest.mark.parametrize("status", [401, 403])
def test_a_refused_login_names_sha_256_among_its_causes(tmp_path, status):
    challenge = 'Digest realm="camera", nonce="1", qop="auth", algorithm=SHA-256'
    with web_camera(status, {"WWW-Authenticate": challenge}) as address:
        waits, error = waits_and_error(address, tmp_path)
    assert waits == [300, 600, 1200, 2400, 3600, 3600]
    assert "SHA-256" in error and PASSWORD not in error
