"""The real server and model, around an engine that misbehaves while a file of that name exists.

python -m tests.server.faulty FOLDER serve ...
"""

import sys
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from icfusion.cli import main, options
from icfusion.runtime.engine import Outputs


class FaultyEngine:
    """It takes batches, as a GPU's does. White RGB frames make it overflow."""

    batch_sizes = (1, 4)

    def __init__(self, engine, folder):
        self.engine, self.folder = engine, folder

    def run(self, rgb, ir):
        with (self.folder / "batches").open("a") as batches:
            print(len(rgb), file=batches)
        wait_while(self.folder / "hang")
        if (self.folder / "fail").exists():
            raise RuntimeError("an illegal memory access was encountered")
        answers = [self.engine.run(a[None], b[None]) for a, b in zip(rgb, ir, strict=True)]
        scores, boxes = (np.concatenate(parts) for parts in zip(*answers, strict=True))
        scores[np.median(np.array(rgb)[:, ::32, ::32], axis=(1, 2, 3)) == 255] = np.nan
        return Outputs(scores, boxes)


def wait_while(path):
    while path.exists():
        time.sleep(0.01)


@contextmanager
def faulty_server(folder, *arguments, **settings):
    from tests.support import ROOT, serving

    command = sys.executable, "-m", __name__, folder, "serve"
    (folder / "batches").touch()
    with serving(
        *arguments, command=command, cwd=ROOT, ICFUSION_DEVICE="cpu", **settings
    ) as server:
        server.batches = lambda: [int(n) for n in (folder / "batches").read_text().split()]
        server.hang, server.fail, server.folder = folder / "hang", folder / "fail", folder
        try:
            yield server
        finally:
            server.hang.unlink(missing_ok=True)


if __name__ == "__main__":
    folder, load = Path(sys.argv.pop(1)), options.load

    def load_faulty(*arguments):
        wait_while(folder / "build")
        model = load(*arguments)
        return replace(model, engine=FaultyEngine(model.engine, folder))

    options.load = load_faulty
    main()
