"""On a GPU, with whichever back ends are here: the paper network against PyTorch eager FP32, and
both models through HTTP. That part needs wrk.
"""

from functools import partial
from importlib.util import find_spec

import numpy as np
import torch

from benchmarks.common import exported, interleaved, made, paper_checkpoint, print_table
from benchmarks.wrk import from_cameras, jpeg_pairs, wrk
from icfusion.errors import BackendError
from icfusion.runtime.loading import load_model
from icfusion_model.serving import Served
from icfusion_model.torch_engine import load_torch_model
from tests.support import serving


def through_http(backend, paper):
    rows, requests = [], from_cameras(jpeg_pairs(8), cameras=64)
    for name, model in (("starter", []), ("paper", ["--model", paper])):
        flags = "--backend", backend, "--max-queue", 256
        with serving(*model, *flags) as server:
            lone = wrk(server.url, requests, seconds=3, clients=1)
            full = wrk(server.url, requests, seconds=10, clients=128, threads=2)
        rows.append([name, lone.median_ms, round(full.pairs_per_s), full.median_ms])
    print_table([f"{backend}, through HTTP", "ms alone", "pairs/s", "ms under that load"], rows)


def main():
    checkpoint = made("paper.pt", lambda path: paper_checkpoint().save(path))
    files = {"torch": checkpoint}
    for backend, module in (("tensorrt", "tensorrt"), ("cuda", "onnxruntime")):
        if find_spec(module) and find_spec("openvino"):  # export checks its graph with OpenVINO
            files[backend] = exported("paper.onnx", paper_checkpoint)
    models = {}
    for backend, path in files.items():
        try:
            load = (
                partial(load_torch_model, path)
                if backend == "torch"
                else partial(load_model, path, backend)
            )
            models[backend] = load("fp16", "cuda")
        except BackendError as error:
            print(error)

    eager = Served(paper_checkpoint().network).cuda()

    @torch.no_grad()
    def run_eager(*frames):
        return [result.cpu() for result in eager(*(torch.tensor(f).cuda() for f in frames))]

    runs = {"PyTorch eager FP32": run_eager} | {name: m.engine.run for name, m in models.items()}
    for batch in (1, 8):
        rgb = np.random.default_rng(0).integers(256, size=(batch, 640, 640, 3), dtype=np.uint8)
        calls = {name: partial(run, rgb, rgb[..., 0].copy()) for name, run in runs.items()}
        times = interleaved(calls, rounds=5, calls=10)
        rows = [
            [
                name,
                ms,
                1000 * batch / ms,
                times["PyTorch eager FP32"] / ms,
                models[name].deviation if name in models else "",
            ]
            for name, ms in times.items()
        ]
        print_table(
            [
                f"{torch.cuda.get_device_name()}, batch {batch}",
                "ms",
                "pairs/s",
                "x eager",
                "deviation",
            ],
            rows,
        )

    if models:
        fastest = min(models, key=times.get)
        through_http(fastest, files[fastest])


if __name__ == "__main__":
    main()
