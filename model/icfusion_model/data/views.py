"""Windows on a pair: the same part of both frames, with the boxes that it shows."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from icfusion.frames.decode import Picture
from icfusion.frames.geometry import map_points, onto, scaling, warp
from icfusion_model.data.augment import Augmentation, log_uniform

Window = NDArray[np.float64]
"""x1, y1, x2, y2 as fractions of the frame. It may reach outside, where all is black."""

_LEAST_VISIBLE = 0.35
_LEAST_SIDE = 2.0


class View(NamedTuple):
    rgb: Picture
    ir: Picture
    corners: NDArray[np.floating]
    """(n, 4), as fractions of this view"""
    classes: NDArray[np.int64]


def cut(
    view: View, window: Window, size: tuple[int, int], mirrored: bool, degrees: float = 0.0
) -> View:
    """Show `window` at `size` pixels, turned about its middle."""
    middle = np.array(size) / 2
    turn = np.vstack([cv2.getRotationMatrix2D(middle.tolist(), degrees, 1), [0, 0, 1]])
    x1, y1, x2, y2 = window[[2, 1, 0, 3]] if mirrored else window
    to_pixels = turn @ scaling((1, 1), size) @ np.linalg.inv(onto((x1, y1, x2, y2)))

    centres = map_points((view.corners[:, :2] + view.corners[:, 2:]) / 2, to_pixels)
    # Objects fill an ellipse more than a box, whose turned corners would make it too large.
    halves = (
        np.sqrt((view.corners[:, 2:] - view.corners[:, :2]) ** 2 @ to_pixels[:2, :2].T ** 2) / 2
    )
    whole = np.stack([centres - halves, centres + halves], axis=1) / size
    seen = whole.clip(0, 1)
    sides = seen[:, 1] - seen[:, 0]
    keep = sides.prod(1) >= _LEAST_VISIBLE * (whole[:, 1] - whole[:, 0]).prod(1)
    keep &= (sides * size >= _LEAST_SIDE).all(axis=1)
    from_view = (
        scaling((1, 1), (view.ir.shape[1], view.ir.shape[0]))
        @ np.linalg.inv(to_pixels)
        @ scaling((1, 1), size)
    )
    rgb, ir = (warp(frame, from_view, size) for frame in (view.rgb, view.ir))
    return View(rgb, ir, seen[keep].reshape(-1, 4), view.classes[keep])


def blended(a: View, b: View) -> View:
    rgb, ir = (cv2.addWeighted(x, 0.5, y, 0.5, 0) for x, y in ((a.rgb, b.rgb), (a.ir, b.ir)))
    return View(rgb, ir, np.vstack([a.corners, b.corners]), np.hstack([a.classes, b.classes]))


def window_near_object(
    view: View, share: NDArray[np.floating], chances: Augmentation, rng: np.random.Generator
) -> Window:
    """A window that covers `share` of the frame before magnification. Most hold an object."""
    squeeze = log_uniform(*chances.squeezes, rng)
    extent = share / log_uniform(*chances.scales, rng) * np.array([squeeze, 1 / squeeze])
    centre = rng.random(2)
    if len(view.classes) and rng.random() < 0.8:
        # Choosing the class first gives the rare ones their turn.
        ones = view.corners[view.classes == rng.choice(np.unique(view.classes))]
        centre = rng.choice(ones).reshape(2, 2).mean(0) + rng.uniform(-0.35, 0.35, 2) * extent
    start = (centre - extent / 2).clip(np.minimum(0, 1 - extent), np.maximum(0, 1 - extent))
    return np.concatenate([start, start + extent])


def zoomed_and_cropped_window(view: View, rng: np.random.Generator) -> Window:
    """SSD's zoom-out and IoU crop, which the authors train with."""
    extent = np.full(2, rng.uniform(1, 4) if rng.random() < 0.5 else 1.0)
    start = rng.random(2) * (1 - extent)
    if len(view.corners) and rng.random() < 0.8:
        low, high = view.corners[:, :2], view.corners[:, 2:]
        centres = (low + high) / 2
        for least_iou in rng.choice([0.0, 0.1, 0.3, 0.5, 0.7, 0.9], 40):
            size = extent * rng.uniform(0.3, 1, 2)
            corner = start + rng.random(2) * (extent - size)
            inside = ((centres > corner) & (centres < corner + size)).all(axis=1)
            overlap = (np.minimum(high, corner + size) - np.maximum(low, corner)).clip(0).prod(1)
            iou = overlap / ((high - low).prod(1) + size.prod() - overlap)
            if 0.5 <= size[0] / size[1] <= 2 and (iou[inside] >= least_iou).any():
                return np.concatenate([corner, corner + size])
    return np.concatenate([start, start + extent])
