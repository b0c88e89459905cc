"""Three servers around an engine that takes no time: ours, and two that a user might write.

python -m benchmarks.null_servers icfusion|fastapi|litserve PORT
"""

import sys
from dataclasses import replace

import cv2
import numpy as np

SIZE = (512, 384)
SCORES = np.full((100, 3), 0.01, np.float32)
SCORES[:5, 0] = 0.9
BOXES = np.tile(np.float32([0.1, 0.2, 0.3, 0.6]), (100, 1))


def decoded(rgb_file, ir_file):
    """What a careful user writes: OpenCV, and the stretch that the starter needs."""
    rgb = cv2.imdecode(np.frombuffer(rgb_file, np.uint8), cv2.IMREAD_COLOR_RGB)
    ir = cv2.imdecode(np.frombuffer(ir_file, np.uint8), cv2.IMREAD_ANYDEPTH)
    low, high = np.percentile(ir[::4, ::4], [0.5, 99.5])
    ir = cv2.addWeighted(ir, 255 / (high - low), ir, 0, -255 * low / (high - low), dtype=cv2.CV_8U)
    return cv2.resize(rgb, SIZE), cv2.resize(ir, SIZE), rgb.shape[1::-1]


def answer(size):
    kept = np.flatnonzero(SCORES.max(axis=1) > 0.5)
    boxes = (BOXES[kept] * (size * 2)).tolist()
    scores = SCORES[kept].max(axis=1).tolist()
    return {
        "detections": [
            {"label": "person", "score": s, "box": b} for s, b in zip(scores, boxes, strict=True)
        ]
    }


def icfusion(port):
    from icfusion.api.logs import start_log
    from icfusion.api.model_watch import ModelWatch
    from icfusion.api.service import Service
    from icfusion.api.settings import Settings

    from icfusion import Detector
    from icfusion.api.server import run_server
    from icfusion.runtime.engine import Outputs
    from icfusion.runtime.loading import load_model

    class Null:
        batch_sizes = (1, 8)

        def run(self, rgb, ir):
            return Outputs(*(np.repeat(part[None], len(rgb), 0) for part in (SCORES, BOXES)))

    start_log("text", "warning")  # as the peers' logs are
    model = ModelWatch(lambda: Detector(replace(load_model(), engine=Null())))
    run_server(Service(Settings(port=port), model))


def fastapi(port):
    import uvicorn
    from fastapi import FastAPI, UploadFile

    app = FastAPI()

    @app.post("/detect")
    def detect(rgb: UploadFile, ir: UploadFile):
        return answer(decoded(rgb.file.read(), ir.file.read())[2])

    uvicorn.run(app, host="127.0.0.1", port=port, log_level="warning")


if sys.argv[1:2] == ["litserve"]:  # its workers import the class by name
    import litserve as ls

    class Api(ls.LitAPI):
        def setup(self, device):
            cv2.setNumThreads(0)

        def decode_request(self, request):
            return decoded(request["rgb"].file.read(), request["ir"].file.read())

        def predict(self, frames):
            return answer(frames[2])


def litserve(port):
    server = ls.LitServer(Api(api_path="/detect"), accelerator="cpu", workers_per_device=2)
    server.run(
        host="127.0.0.1",
        port=port,
        num_api_servers=1,
        log_level="warning",
        generate_client_file=False,
    )


if __name__ == "__main__":
    cv2.setNumThreads(0)
    {"icfusion": icfusion, "fastapi": fastapi, "litserve": litserve}[sys.argv[1]](int(sys.argv[2]))
