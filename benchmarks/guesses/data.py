"""The real pairs and clips that guesses are measured on, and the count of objects found."""

import sys
from functools import cache
from typing import NamedTuple

import av
import cv2
import numpy as np

from benchmarks.common import WORK
from icfusion import Detector
from icfusion.errors import InputError
from icfusion.frames import open_frame
from icfusion.frames.folders import pair_folders
from icfusion_model.data.reader import FOR_SCORING, Reader
from tests.support import SHARED, iou, starter_with

DATA = SHARED / "data"
PAIR_SETS = (
    "road/train", "road/val", "other_cameras", "unlabelled", "more/m3svd_pairs", "more/tno_vifb",
)  # fmt: skip
LABELLED_SETS = ("road/val", "other_cameras")
CLIPS = ("smoke", "stairs")

_CLIP_STEP = 15  # half a second
_LEAST_IOU = 0.5


class Pair(NamedTuple):
    rgb: np.ndarray
    ir: np.ndarray
    """Grey, of 8 bits."""
    objects: tuple = ()
    """Each one's label and box."""


def step():
    """The command line's STEP: one pair in so many is used."""
    return int(sys.argv[1]) if sys.argv[1:] else 1


def _grey(pixels):
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) if pixels.ndim == 3 else pixels


def _read(rgb, ir, objects=()):
    return Pair(open_frame(rgb, "rgb").pixels(), _grey(open_frame(ir, "ir").pixels()), objects)


def clip(name, every=1):
    with (
        av.open(DATA / f"video/{name}_rgb.mp4") as rgb,
        av.open(DATA / f"video/{name}_ir.mp4") as ir,
    ):
        for number, frames in enumerate(zip(rgb.decode(video=0), ir.decode(video=0), strict=False)):
            if number % every == 0:
                colour, thermal = (frame.to_ndarray(format="rgb24") for frame in frames)
                yield Pair(colour, _grey(thermal))


def pairs(every=1):
    """The pairs of all sets, and the clips' half a second apart; or one in `every` of them."""
    for name in PAIR_SETS:
        for pair in pair_folders(DATA / name / "rgb", DATA / name / "ir")[::every]:
            if pair.rgb and pair.ir:
                yield _read(pair.rgb, pair.ir)
    for name in CLIPS:
        yield from clip(name, _CLIP_STEP * every)


def labelled():
    """Only pairs that the starter was not trained on."""
    for name in LABELLED_SETS:
        dataset = Reader().read(DATA / name, FOR_SCORING)
        for example in dataset.examples:
            labels = [dataset.labels[number] for number in example.classes]
            boxes = example.corners * (example.size * 2)
            yield _read(example.rgb, example.ir, tuple(zip(labels, boxes, strict=True)))


@cache
def detector():
    return Detector(device="cpu")


@cache
def _without_realigning():
    fixed = detector().model.description.input.model_copy(update={"realign": False})
    WORK.mkdir(parents=True, exist_ok=True)
    (WORK / "fixed.onnx").write_bytes(starter_with(input=fixed))
    return Detector(WORK / "fixed.onnx", device="cpu")


def found(objects, rgb, ir, realign=True, **options):
    """How many of the labelled objects the starter finds. A refused pair finds none."""
    finder = detector() if realign else _without_realigning()
    try:
        hits = finder.detect(rgb, ir, **options).detections
    except InputError:
        return 0
    return sum(
        any(hit.label == label and iou(hit.box, box) >= _LEAST_IOU for hit in hits)
        for label, box in objects
    )


def share(count, total):
    return f"{count} of {total}"
