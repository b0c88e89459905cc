"""A site on loopback: a camera that posts a walker, and receivers for its alarms."""

import json
import threading
import time
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

import numpy as np

from icfusion.sample import sample_pair
from tests.support import encoded, serving

RULES = """
zones.gate = [[0.27, 0.8], [0.36, 0.8], [0.36, 1], [0.27, 1]]
lines.fence = [[0.25, 0.8], [0.25, 1]]
"""
_moments = count(1_800_000_000 * 5)


@contextmanager
def site(folder, text=None, *arguments, **variables):
    if text is not None:
        (folder / "cameras.toml").write_text(text)
    files = "--cameras", folder / "cameras.toml"
    with serving("--device", "cpu", *files, *arguments, **variables) as server:
        yield server


@cache
def frames_at(step):
    """The sample with its nearer person so many steps to the right, from x = 0.2."""
    rgb, ir = (np.roll(frame, 18 * step, axis=1) for frame in sample_pair(step))
    return encoded(rgb, "JPEG", quality=90), encoded(ir, compress_level=1)


def walk_into_the_gate(client, camera="yard"):
    """It crosses the fence on its way. Returns the events that the answers gave."""
    answers = [
        client.detect(*frames_at(step), camera=camera, captured_at=next(_moments) / 5)
        for step in range(6)
    ]
    return [event for answer in answers for event in answer.zone_events]


@contextmanager
def receiver(port=0):
    """It answers with its `status`, and keeps what it has taken in `taken`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            server.answering.wait()
            if (status := server.status) == 204:
                server.arrivals.append(time.monotonic())
                server.taken.append(json.loads(body))
                server.requests.append((body, dict(self.headers)))
            self.send_response(status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        server.status, server.taken, server.requests, server.arrivals = 204, [], [], []
        server.url = f"http://127.0.0.1:{server.server_port}/hook/t0ken"
        server.answering = threading.Event()
        server.answering.set()
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server
        finally:
            server.answering.set()
            server.shutdown()
