import runpy

import cv2
import pytest
from filelock import FileLock
from hypothesis import settings

from icfusion import Detector
from icfusion.sample import sample_pair
from tests.support import icfusion, serving, shared

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
cv2.setNumThreads(0)


@pytest.fixture(scope="session")
def detector():
    return Detector(device="cpu")


@pytest.fixture(scope="session")
def pair():
    return sample_pair()


@pytest.fixture(scope="session")
def server():
    with serving("--device", "cpu") as process:
        yield process


@pytest.fixture(scope="session")
def road_val():
    from icfusion_model.data.reader import FOR_SCORING, Reader

    return Reader().read(shared("data/road/val"), FOR_SCORING)


@pytest.fixture(scope="session")
def seeded_checkpoint(tmp_path_factory):
    """In the authors' layout, with the weights that their reference outputs are for."""
    import torch

    state = runpy.run_path(str(shared("reference/seeded_checkpoint.py")))["seeded_state"]()
    path = tmp_path_factory.mktemp("seeded") / "seeded.pth"
    torch.save({"model": state, "date": "2025-07-21T00:00:00", "last_epoch": 59}, path)
    return path


@pytest.fixture(scope="session")
def paper_file(request, tmp_path_factory):
    """The paper preset's model file: of the seeded weights, or of random ones without them."""
    folder = tmp_path_factory.getbasetemp()
    folder = folder.parent if hasattr(request.config, "workerinput") else folder
    path = folder / "paper.onnx"
    with FileLock(folder / "paper.lock"):  # it is slow, so parallel workers share one
        if not path.exists():
            try:
                checkpoint = request.getfixturevalue("seeded_checkpoint")
            except pytest.skip.Exception:
                from tests.model.networks import random_paper_checkpoint

                random_paper_checkpoint().save(checkpoint := folder / "random.pt")
            icfusion("export", checkpoint, "-o", path, "--labels", "person,car,bicycle")
    return path
