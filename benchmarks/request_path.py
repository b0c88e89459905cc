"""Pairs a second through the request path alone. Needs the `peers` extra."""

import http.client
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager

import httpx
import numpy as np

from benchmarks.common import ROAD_VAL, print_table
from benchmarks.null_servers import decoded
from icfusion.timing import measure, sample_jpegs
from tests.support import free_port

CLIENTS = 8


def jpeg_pair():
    if not ROAD_VAL.exists():
        return sample_jpegs()
    return [(ROAD_VAL / sensor / "00510D.jpg").read_bytes() for sensor in ("rgb", "ir")]


def poster(port, pair):
    """A client that costs little, since it shares the server's cores."""
    request = httpx.Request(
        "POST", "http://localhost", files=dict(zip(("rgb", "ir"), pair, strict=True))
    )
    body, headers, own = (
        request.read(),
        {"Content-Type": request.headers["content-type"]},
        threading.local(),
    )

    def post():
        if not hasattr(own, "connection"):
            own.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
        own.connection.request("POST", "/detect", body, headers)
        answer = own.connection.getresponse()
        if answer.read().count(b'"person"') != 5:
            raise ConnectionError(f"a wrong answer, with status {answer.status}")

    return post


@contextmanager
def null_server(name, pair):
    port = free_port()
    command = [sys.executable, "-m", "benchmarks.null_servers", name, str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, start_new_session=True) as process:
        try:
            for _ in range(300):
                try:
                    poster(port, pair)()
                    break
                except ConnectionError:
                    time.sleep(0.2)
            yield port
        finally:
            os.killpg(process.pid, signal.SIGKILL)  # LitServe leaves its workers behind


def main():
    pair = jpeg_pair()
    with ExitStack() as stack:
        ports = {
            name: stack.enter_context(null_server(name, pair))
            for name in ("icfusion", "fastapi", "litserve")
        }
        rates = {name: [] for name in [*ports, "the peers' decoding, with no server"]}
        for _ in range(3):
            for name, found in rates.items():
                call = poster(ports[name], pair) if name in ports else lambda: decoded(*pair)
                found.append(measure(call, 3, CLIENTS).pairs_per_s)
    ours = np.median(rates["icfusion"])
    rows = [
        [name, round(np.median(found)), ours / np.median(found)] for name, found in rates.items()
    ]
    print_table([f"null engine, {CLIENTS} clients", "pairs/s", "ours as a multiple"], rows)


if __name__ == "__main__":
    main()
