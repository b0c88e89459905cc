"""Load from wrk, which costs so little that it can share the server's cores."""

import re
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import httpx

from benchmarks.common import ROAD_VAL
from icfusion.timing import sample_jpegs
from tests.support import program

_SCRIPT = """
local requests, sent = {}, 0
function init(given)
  for n = 1, tonumber(given[2]) do
    local file = io.open(given[1] .. "/" .. n, "rb")
    requests[n] = file:read("*a")
    file:close()
  end
end
function request() sent = sent + 1; return requests[sent % #requests + 1] end
function done(all, latency)
  local errors = all.errors.status + all.errors.read + all.errors.write + all.errors.timeout
  print(string.format("= %d %d %d %d", all.requests, all.duration, latency:percentile(50), errors))
end
"""


class Load(NamedTuple):
    pairs: int
    pairs_per_s: float
    median_ms: float


def jpeg_pairs(count):
    """Of 640x480 pixels."""
    names = sorted(path.name for path in (ROAD_VAL / "rgb").glob("*"))[::3][:count]
    real = [[(ROAD_VAL / sensor / name).read_bytes() for sensor in ("rgb", "ir")] for name in names]
    return real or [sample_jpegs()]


def from_cameras(pairs, cameras):
    """Requests to /detect. Each camera sends all the pairs in turn."""
    return [
        httpx.Request("POST", f"http://localhost/detect?camera={n}", files={"rgb": rgb, "ir": ir})
        for rgb, ir in pairs
        for n in range(cameras)
    ]


def as_bytes(request):
    lines = [f"{name}: {value}\r\n" for name, value in request.headers.items()]
    head = f"POST {request.url.raw_path.decode()} HTTP/1.1\r\n{''.join(lines)}\r\n"
    return head.encode() + request.read()


def wrk(url, requests, seconds, clients, threads=1):
    with tempfile.TemporaryDirectory() as folder:
        (script := Path(folder, "script.lua")).write_text(_SCRIPT)
        for number, request in enumerate(requests, 1):
            Path(folder, str(number)).write_bytes(as_bytes(request))
        flags = f"-t{threads}", f"-c{clients}", f"-d{seconds}s", "--timeout=10s", "-s", script
        command = [program("wrk"), *flags, url, "--", folder, str(len(requests))]
        said = subprocess.check_output(command, text=True)
    pairs, microseconds, median, errors = map(int, re.search(r"= (.*)", said)[1].split())
    if errors or not pairs:
        raise RuntimeError(f"{errors} of {pairs} requests failed")
    return Load(pairs, 1e6 * pairs / microseconds, median / 1000)
