"""What changed between a camera's pairs, going by their fingerprints and their objects."""

from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from icfusion.findings import BOX, CLASS, SCORE, Findings
from icfusion.frames.decode import Picture
from icfusion.frames.summary import CELLS, Box, Fingerprint

_MOVED_LEVELS = 12
_MOVED_CELLS = 3
_NOISY_SHARE = 0.25
_LIT_FROM_LEVEL = 60
_SURE = 0.7  # of the threshold: a frozen sensor lowers the scores of what it does not show
_DETAIL_LEVELS = 8
_LEAST_DETAILED_SHARE = 0.3
_MOST_SHARED_DETAIL = 0.6  # chance gives a half


Detections = NDArray[np.float64]
"""As in `Findings`."""


def _cells(data: bytes) -> Picture:
    return np.frombuffer(data, np.uint8).reshape(CELLS[::-1])


def _moved_cells(before: Fingerprint, now: Fingerprint) -> NDArray[np.bool_]:
    """A change of exposure is no movement."""
    change = cv2.subtract(_cells(now.thumbnail), _cells(before.thumbnail), dtype=cv2.CV_16S)
    return np.abs(change - round(cv2.mean(change)[0])) > _MOVED_LEVELS


def moved(before: Fingerprint, now: Fingerprint) -> bool:
    return bool(np.count_nonzero(_moved_cells(before, now)) >= _MOVED_CELLS)


def moved_mostly(before: Fingerprint, now: Fingerprint, where: Picture) -> bool:
    """A light that sweeps over these cells changes far more beside them."""
    cells = _moved_cells(before, now)
    near = cells & cv2.dilate(where.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
    return bool(np.count_nonzero(cells & where) >= _MOVED_CELLS and 2 * near.sum() > cells.sum())


def differs(before: Fingerprint, now: Fingerprint) -> bool:
    return cv2.norm(_cells(before.thumbnail), _cells(now.thumbnail), cv2.NORM_INF) > _MOVED_LEVELS


def restless(run: tuple[bytes, ...]) -> Picture:
    """The cells that changed from each of these samples to the next."""
    first, *others = (a != b for a, b in pairwise(map(_cells, run)))
    for changed in others:
        first &= changed
    return first  # type: ignore[no-any-return]


def is_noise(run: tuple[bytes, ...]) -> bool:
    return bool(np.count_nonzero(restless(run)) > _NOISY_SHARE * len(run[0]))


def is_lit(picture: Fingerprint) -> bool:
    return cv2.mean(_cells(picture.thumbnail))[0] > _LIT_FROM_LEVEL


def is_another_scene(before: Fingerprint, now: Fingerprint) -> bool:
    """Both are full of detail, and not of the same. Other lighting keeps detail, or hides it."""
    pictures = _cells(before.thumbnail), _cells(now.thumbnail)
    if cv2.norm(*pictures, cv2.NORM_L1) < _MOVED_LEVELS * len(now.thumbnail):
        return False
    old, new = (cv2.Laplacian(picture, cv2.CV_16S) for picture in pictures)
    detailed = np.minimum(np.abs(old), np.abs(new)) > _DETAIL_LEVELS
    count, alike = np.count_nonzero(detailed), np.count_nonzero(detailed & ((old > 0) == (new > 0)))
    return bool(count > _LEAST_DETAILED_SHARE * old.size and alike < _MOST_SHARED_DETAIL * count)


def newcomers(known: Detections, now: Findings, watched: Box) -> Detections:
    """The people in the watched part, where not even a faint one was known.

    Other things may be cold, so that a passing light shows them to RGB alone.
    """
    if "person" not in now.labels:
        return known[:0]
    person, found = now.labels.index("person"), now.detections
    old = known[known[:, CLASS] == person, BOX].tolist()
    sure = found[(found[:, CLASS] == person) & (found[:, SCORE] >= _SURE * now.camera_threshold)]
    is_new = [
        _is_within(box, watched) and not any(_is_within(box, each) for each in old)
        for box in sure[:, BOX].tolist()
    ]
    return np.asarray(sure[np.array(is_new, bool)])


def _is_within(box: list[float], area: Box | list[float]) -> bool:
    """Going by its middle."""
    x, y = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
    return area[0] <= x <= area[2] and area[1] <= y <= area[3]
