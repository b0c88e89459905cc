"""The request path alone, with an engine that takes no time. Needs wrk and the `peers` extra.

To include Triton, set TRITON_PYTHON to a Python, 3.13 or older, with nvidia-pytriton and OpenCV.
"""

import json
import os
import signal
import struct
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress

import httpx
import numpy as np
import psutil

from benchmarks.common import interleaved, print_table
from benchmarks.null_engine import PEOPLE
from benchmarks.wrk import from_cameras, jpeg_pairs, wrk
from icfusion._cores import usable_cores
from icfusion.frames import open_frame
from tests.support import HTTP, free_port, serving, until

CAMERAS, CLIENTS, SECONDS, ROUNDS = 8, 16, 3, 3
PAIRS = jpeg_pairs(24)


def for_triton(pair):
    tensors = [struct.pack("<I", len(file)) + file for file in pair]
    inputs = [
        {"name": name, "datatype": "BYTES", "shape": [1], "parameters": {"binary_data_size": size}}
        for name, size in zip(("rgb", "ir"), map(len, tensors), strict=True)
    ]
    head = json.dumps({"inputs": inputs}).encode()
    return httpx.Request(
        "POST",
        "http://localhost/v2/models/detect/infer",
        headers={"Inference-Header-Content-Length": str(len(head))},
        content=b"".join([head, *tensors]),
    )


def requests_for(name):
    return [*map(for_triton, PAIRS)] if name == "triton" else from_cameras(PAIRS, CAMERAS)


@contextmanager
def null_server(name, workers):
    port, request = free_port(), requests_for(name)[0]
    url = f"http://127.0.0.1:{port}"

    def answers():
        assert process.poll() is None, f"{name} has stopped"
        with suppress(httpx.TransportError):
            path = request.url.raw_path.decode()
            answer = HTTP.post(url + path, content=request.read(), headers=request.headers)
            return answer.text.count("person") == PEOPLE

    command = [sys.executable, "-m", "benchmarks.null_servers", name, str(port), str(workers)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, start_new_session=True) as process:
        try:
            until(answers)
            time.sleep(2)  # for the other workers
            process.url, process.requests = url, requests_for(name)
            yield process
        finally:
            os.killpg(process.pid, signal.SIGKILL)  # LitServe leaves its workers behind


def rates(servers):
    found = {name: [] for name in servers}
    for _ in range(ROUNDS):
        for name, server in servers.items():
            found[name].append(wrk(server.url, server.requests, SECONDS, CLIENTS).pairs_per_s)
    medians = {name: np.median(each) for name, each in found.items()}
    ours = max(rate for name, rate in medians.items() if name.startswith("icfusion"))
    rows = [[name, round(rate), ours / rate] for name, rate in medians.items()]
    print_table([f"{CLIENTS} clients", "pairs/s", "ours as a multiple"], rows)


def unshared_ms(server):
    """The main process's time for each pair. Everything else happens in the workers."""
    main = psutil.Process(server.pid)
    before, load = sum(main.cpu_times()), wrk(server.url, server.requests, 2 * SECONDS, CLIENTS)
    return 1000 * (sum(main.cpu_times()) - before) / load.pairs


def decoding_ms():
    def decode():
        for rgb, ir in PAIRS:
            open_frame(rgb, "rgb").pixels(), open_frame(ir, "ir").pixels()

    return interleaved({"all": decode}, rounds=5)["all"] / len(PAIRS)


def idle_mb():
    with serving() as server:
        time.sleep(2)
        main = psutil.Process(server.pid)
        return sum(each.memory_full_info().pss for each in [main, *main.children()]) >> 20


def main():
    cores = usable_cores()
    with ExitStack() as stack:
        ours = {
            f"icfusion --workers {n}": stack.enter_context(null_server("icfusion", n))
            for n in (1, cores)
        }
        names = ["fastapi", "litserve", *["triton"] * ("TRITON_PYTHON" in os.environ)]
        rates(ours | {name: stack.enter_context(null_server(name, cores)) for name in names})
        decoding = decoding_ms()
        print(f"Decoding the two JPEGs: {decoding:.2f} ms")
        for name, server in ours.items():
            lone = wrk(server.url, server.requests, SECONDS, clients=1).median_ms
            print(f"{name} adds {lone - decoding:.2f} ms to a lone request")
        print(f"Work that workers cannot share: {unshared_ms(server):.3f} ms a pair")
    print(f"Idle, with the starter and default settings: {idle_mb()} MB (PSS)")


if __name__ == "__main__":
    main()
