"""`icfusion train`, `eval` and `export`, as a user runs them."""

import json
import subprocess
import sys
import time
from functools import partial

import numpy as np
import pytest
import torch
from PIL import Image

from icfusion import Detector
from icfusion.cli.remote import Remote
from icfusion.frames import Profile
from icfusion_model.checkpoint import STARTER_CHECKPOINT, load_checkpoint
from icfusion_model.data.reader import FOR_SCORING, Reader
from icfusion_model.evaluation import find_all, local, with_profile
from icfusion_model.training.recipe import RECIPES
from tests.support import ICFUSION, IR, RGB, encoded, environment, icfusion
from tests.training import layouts

RECIPE = """
start = "starter"
batch_size = 2
frozen = ["ir.stem", "rgb.stem"]
frozen_norms = ["ir", "rgb"]
input = { width = 256, height = 192 }

[optimizer]
muon = true
rate = 1e-3
backbone_rate = 1e-4
weight_decay = 0.05
clip = 10
cooldown = 0.5
ema = 0.9

[[stages]]
epochs = 4
sizes = [[128, 128], [192, 160]]
augment = { other_camera = 0.3 }

[[stages]]
epochs = 16
augment = { mosaic = 0, scales = [0.9, 1.1], without_rgb = 0.1 }
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A data set whose people have a name that the starter does not know."""
    folder = tmp_path_factory.mktemp("site")
    layouts.yolo(folder / "data")
    (folder / "data/data.yaml").write_text("names: [car, walker]\n")
    (folder / "recipe.toml").write_text(RECIPE)
    return folder


def training(site, name, *more):
    return [
        "train",
        site / "data",
        "--recipe",
        site / "recipe.toml",
        "-o",
        site / name,
        "--device",
        "cpu",
        *more,
    ]


@pytest.fixture(scope="module")
def run(site):
    assert "Serve this run, since the start does not know walker" in (
        icfusion(*training(site, "gate")).stdout
    )
    return site / "gate"


def test_a_new_class_is_learnt_exported_and_served(site, run):
    assert Image.open(run / "curves.png").width > 500
    icfusion("export", run / "best.pt", "-o", site / "gate.onnx")
    report = json.loads(
        icfusion(
            "eval", site / "data", "--model", site / "gate.onnx", "--json", "--device", "cpu"
        ).stdout
    )
    assert report["scores"]["class walker"]["mAP50"] > 70
    assert list(report["scores"]) == ["all", "class car", "class walker", "ir alone"]
    result = Detector(site / "gate.onnx", device="cpu").detect(RGB, IR)
    assert result.model.name == "gate" and "walker" in {hit.label for hit in result.detections}


@pytest.mark.slow
def test_a_killed_run_resumes_to_the_same_weights(site, run):
    command = [*ICFUSION, *map(str, training(site, "killed"))]
    with subprocess.Popen(command, env=environment(), stdout=subprocess.DEVNULL) as process:
        while not (site / "killed/last.pt").exists():
            assert process.poll() is None
            time.sleep(0.02)
        process.kill()
    assert load_checkpoint(site / "killed/last.pt").training["step"] < 40
    assert "Resuming at step" in icfusion(*training(site, "killed")).stderr
    resumed, straight = (load_checkpoint(folder / "last.pt") for folder in (site / "killed", run))
    torch.testing.assert_close(resumed.network.state_dict(), straight.network.state_dict())


def test_a_folder_of_another_run_is_not_written_over(site, run):
    before = (run / "last.pt").read_bytes()
    (site / "cameras.toml").write_text('[cameras.gate]\npalette = "black-hot"\n')
    other = "--batch-size", 3, "--cameras", site / "cameras.toml", "--camera", "gate"
    refusal = icfusion(*training(site, "gate", *other), succeeds=False).stderr
    assert "differs in its camera profile, recipe." in refusal
    assert (run / "last.pt").read_bytes() == before


@pytest.mark.parametrize(
    "start",
    [
        ["--start-from", "starter"],
        ["--recipe", "paper", "--start-from", "random"],
    ],
)
@pytest.mark.slow
def test_two_processes(site, start, tmp_path):
    if "paper" in start:  # its own settings, at a size that a test can afford
        lines = (RECIPES / "paper.toml").read_text().replace("= 640", "= 160").splitlines()
        (tmp_path / "paper.toml").write_text(
            "\n".join(line for line in lines if not line.startswith("sizes"))
        )
        start = ["--recipe", tmp_path / "paper.toml", "--start-from", "random", "--batch-size", 2]
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", 2]
    launcher += [
        "--rdzv-backend",
        "c10d",
        "--rdzv-endpoint",
        "127.0.0.1:0",
        "--local-addr",
        "127.0.0.1",
    ]
    command = [*launcher, "-m", "icfusion", *training(site, tmp_path, "--epochs", 1, *start)]
    done = subprocess.run(
        list(map(str, command)),
        capture_output=True,
        text=True,
        timeout=600,
        env=environment(GLOO_SOCKET_IFNAME="lo"),
    )
    assert done.returncode == 0, done.stderr
    state = load_checkpoint(tmp_path / "last.pt").training
    assert (state["step"], state["identity"]["processes"]) == (2, 2)
    assert done.stdout.count("Done.") == 1


def test_a_blank_frame_scores_as_nothing_found_when_its_sensor_is_alone(tmp_path, detector):
    layouts.coco(tmp_path)
    layouts.write(tmp_path / "val/rgb/b1.jpg", layouts.RGB * 0)
    dataset = Reader().read(tmp_path, FOR_SCORING).in_terms_of(detector.labels)
    assert [len(f.scores) for f in find_all(local(detector), dataset, ["rgb"])] == [0, 100]


def test_eval_scores_a_server_and_a_checkpoint_alike(tmp_path, server):
    layouts.coco(tmp_path / "data")
    printed = icfusion(
        "eval", tmp_path / "data", "--url", server.url, "-o", tmp_path / "report"
    ).stdout
    remote = json.loads((tmp_path / "report/scores.json").read_text())["scores"]
    local = json.loads(
        icfusion("eval", tmp_path / "data", "--model", STARTER_CHECKPOINT, "--json").stdout
    )["scores"]
    assert remote["all"]["mAP50"] == local["all"]["mAP50"] == 100 and "rgb alone" in printed
    for picture in ("precision_recall.png", "worst_frames.jpg"):
        assert Image.open(tmp_path / "report" / picture).width > 500


def test_scoring_by_a_cameras_profile_takes_each_pair_by_itself(server, detector, pair):
    rgb, ir = encoded(pair[0]), pair[1].astype(float)
    middle = np.median(ir)
    frames = [encoded((middle + (ir - middle) * gain).astype(np.uint16)) for gain in (3, 0.2)]
    there = partial(Remote(server.url).detect, threshold=0)
    here = with_profile(detector.model, Profile())
    for by_camera, alone in (
        (here, local(detector)),
        (partial(there, camera="scored", stateless=True), there),
    ):
        for frame in frames:
            assert by_camera(rgb, frame).detections == alone(rgb, frame).detections
