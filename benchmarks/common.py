"""The models that benchmarks run, and taking turns between contestants."""

import runpy
import statistics
import time
import warnings
from functools import cache

from tests.support import ROOT, SHARED

WORK = ROOT / "build/benchmarks"
ROAD_VAL = SHARED / "data/road/val"
LABELS = ("person", "car", "bicycle")


@cache
def paper_checkpoint():
    """Untrained weights cost the same time as trained ones."""
    import torch

    from icfusion_model.checkpoint import load_checkpoint
    from tests.model.networks import random_paper_checkpoint

    script = SHARED / "reference/seeded_checkpoint.py"
    if not script.exists():
        return random_paper_checkpoint()
    WORK.mkdir(parents=True, exist_ok=True)
    torch.save({"model": runpy.run_path(str(script))["seeded_state"]()}, WORK / "paper.pth")
    return load_checkpoint(WORK / "paper.pth", LABELS)


def made(name, make):
    """A file under build/benchmarks, made once. Delete it after a change to export."""
    path = WORK / name
    if not path.exists():
        WORK.mkdir(parents=True, exist_ok=True)
        make(path)
    return path


def exported(name, checkpoint, int8=False):
    def make(path):
        from dataclasses import replace

        from icfusion_export import Int8, export
        from icfusion_model.data.reader import FOR_SCORING, Reader

        settings = None
        if int8:
            data = Reader().read(ROAD_VAL, FOR_SCORING)
            # A few pairs do, since untrained weights have no accuracy to measure.
            settings = Int8(replace(data, examples=data.examples[::15]), accepted_loss=100)
        export(checkpoint(), path, int8=settings)

    return made(name, make)


def stock_export(path):
    """The paper network through plain torch.onnx.export, with only RepVGG merged."""
    import copy

    import torch
    from torch import nn

    from icfusion_model.network.encoder import CspBlock
    from icfusion_model.rewrites import plain_conv
    from icfusion_model.serving import Served

    network = copy.deepcopy(paper_checkpoint().network)
    with torch.no_grad():
        for block in [module for module in network.modules() if isinstance(module, CspBlock)]:
            merged = [nn.Sequential(plain_conv(*rep.folded()), nn.SiLU()) for rep in block.blocks]
            block.blocks = nn.Sequential(*merged)
    frames = torch.zeros(1, 640, 640, 3), torch.zeros(1, 640, 640)
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            Served(network).eval(), frames, path, input_names=["rgb", "ir"], opset_version=18,
            external_data=False, verbose=False,
        )  # fmt: skip


def interleaved(contestants, rounds, calls=1, pause=0.0):
    """Each one's median time in milliseconds. They take turns, so a noisy moment hits all alike.

    `pause` lets the last one's threads stop spinning.
    """
    times = {name: [] for name in contestants}
    for _ in range(rounds):
        for name, call in contestants.items():
            time.sleep(pause)
            call()
            for _ in range(calls):
                started = time.perf_counter()
                call()
                times[name].append(1000 * (time.perf_counter() - started))
    return {name: statistics.median(values) for name, values in times.items()}


def print_table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        cells = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |")
    print(flush=True)
