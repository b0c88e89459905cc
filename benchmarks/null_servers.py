"""Servers around an engine that takes no time: ours, and those that a user might pick instead.

python -m benchmarks.null_servers icfusion|fastapi|litserve|triton PORT WORKERS
"""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.null_engine import BOXES, SCORES, answer, decoded

ROOT = Path(__file__).parents[1]


def icfusion(port, workers):
    from icfusion.api.server import run_server
    from icfusion.runtime.engine import Outputs
    from icfusion.runtime.loading import load_model
    from icfusion.serving.settings import Settings

    class Null:
        batch_sizes = (1, 8)

        def run(self, rgb, ir):
            return Outputs(*(np.repeat(part[None], len(rgb), 0) for part in (SCORES, BOXES)))

    settings = Settings(port=port, workers=workers, log_level="warning")  # as the peers log
    run_server(settings, lambda _: replace(load_model(device="cpu"), engine=Null()))


def fastapi_app():
    from fastapi import FastAPI, UploadFile

    app = FastAPI()

    @app.post("/detect")
    async def detect(rgb: UploadFile, ir: UploadFile):
        return answer(decoded(await rgb.read(), await ir.read())[2])

    return app


def fastapi(port, workers):
    import uvicorn

    app = "benchmarks.null_servers:fastapi_app"
    uvicorn.run(app, factory=True, port=port, workers=workers, log_level="warning")


if sys.argv[1:2] == ["litserve"]:  # its workers import the class by name
    import litserve as ls

    class Api(ls.LitAPI):
        def decode_request(self, request):
            return decoded(request["rgb"].file.read(), request["ir"].file.read())

        def predict(self, frames):
            return answer(frames[2])


def litserve(port, workers):
    server = ls.LitServer(Api(api_path="/detect"), accelerator="cpu", workers_per_device=workers)
    server.run(host="127.0.0.1", port=port, log_level="warning", generate_client_file=False)


def triton(port, workers):
    """The server that `nvidia-pytriton` brings, with a Python process for each worker."""
    python = os.environ["TRITON_PYTHON"]
    asked = "import sys, sysconfig as c; print(c.get_path('purelib'), c.get_config_var('LIBDIR'), "
    asked += "c.get_python_version())"
    packages, libraries, version = subprocess.check_output([python, "-c", asked], text=True).split()
    installed, work = Path(packages, "pytriton/tritonserver"), ROOT / "build/benchmarks/triton"
    shutil.rmtree(work, ignore_errors=True)
    shutil.copytree(ROOT / "benchmarks/triton", work / "models")
    shutil.copytree(installed / "backends", work / "backends")
    stub = installed / "python_backend_stubs" / version / "triton_python_backend_stub"
    shutil.copy(stub, work / "backends/python")
    config = work / "models/detect/config.pbtxt"
    config.write_text(config.read_text().replace("CORES", str(workers)))
    variables = {
        "PYTHONPATH": f"{ROOT}:{packages}",
        "PYTHONHOME": str(Path(libraries).parent),
        "LD_LIBRARY_PATH": f"{libraries}:{installed}/lib:{packages}/nvidia_pytriton.libs",
    }
    server = installed / "bin/tritonserver"
    flags = [
        f"--model-repository={work}/models", f"--backend-directory={work}/backends",
        f"--http-port={port}", "--http-address=127.0.0.1", "--allow-grpc=0", "--allow-metrics=0",
    ]  # fmt: skip
    os.execve(server, [server, *flags], os.environ | variables)


if __name__ == "__main__":
    servers = {"icfusion": icfusion, "fastapi": fastapi, "litserve": litserve, "triton": triton}
    servers[sys.argv[1]](*map(int, sys.argv[2:]))
