"""The first release's files, taken from the repository's history, still give their answers."""

import subprocess

import pytest

from icfusion import Detector
from icfusion.runtime.model_file import read_model_file
from icfusion.runtime.probe import deviation
from icfusion_model.checkpoint import load_checkpoint
from icfusion_model.probing import run_on_cpu
from icfusion_model.serving import Served
from icfusion_model.training.recipe import load_recipe
from icfusion_model.training.start import load_start, starting_point
from tests.support import IR, RGB, ROOT, assert_finds_the_sample, program

RELEASE = "8a20068"


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    for path in ("model/icfusion_model/starter.pt", "server/icfusion/assets/starter.onnx"):
        command = [program("git"), "show", f"{RELEASE}:{path}"]
        shown = subprocess.run(command, cwd=ROOT, capture_output=True)
        if shown.returncode:
            pytest.skip(f"needs commit {RELEASE}, which this copy's history lacks")
        (folder / path.rpartition("/")[2]).write_bytes(shown.stdout)
    return folder


def test_the_model_file(released):
    detector = Detector(released / "starter.onnx", device="cpu")
    assert detector.model.description.threshold == 0.52
    assert_finds_the_sample(detector.detect(RGB, IR).detections)


def test_the_checkpoint_computes_what_it_did(released):
    checkpoint = load_checkpoint(released / "starter.pt")
    probe = read_model_file(released / "starter.onnx").metadata.probe
    answer = run_on_cpu(Served(checkpoint.network), *probe.frames())
    assert deviation(answer, probe.answer()) < probe.tolerances["fp16"]  # the file's weights
    assert checkpoint.description.labels == ("person", "car", "bicycle")
    assert not checkpoint.network.config.silent_repeats


def test_training_from_the_checkpoint_silences_its_repeats(released):
    recipe = load_recipe("starter").model_copy(update={"start": str(released / "starter.pt")})
    network, _ = starting_point(recipe, load_start(recipe), ["person"])
    assert network.config.silent_repeats
