"""Windows on a pair: the same part of both frames, with the boxes that it shows."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from icfusion.frames.decode import Picture
from icfusion.frames.geometry import Region, map_points, onto, scaling, warp
from icfusion_model.data.augment import Range, log_uniform

Window = NDArray[np.float64]
"""x1, y1, x2, y2 as fractions of the frame. It may reach outside, where all is black."""

_LEAST_VISIBLE = 0.35  # of a box's area
_LEAST_SIDE = 2.5  # pixels
_LEAST_LENGTH = 6.0  # pixels, of the longer side
_MOST_STRETCH = 4 / 3  # that of a 16:9 frame served at 4:3
_LEAST_CLOSE_UP = 0.1  # of the frame's height: a smaller object would be a blur
_CLOSE_UP_HEIGHTS = (0.8, 1.5)  # of the object's
_CLOSE_UP_OFF_CENTRE = (0.3, 0.1)  # of the window, across and down
_CHANCE_OF_AN_OBJECT, _OBJECT_OFF_CENTRE = 0.75, 0.35
# SSD's augmentation.
_ZOOM_OUT_CHANCE, _MOST_ZOOM_OUT = 0.5, 4
_CROP_CHANCE, _CROP_TRIES, _LEAST_CROP = 0.8, 40, 0.3
_CROP_IOUS = (0.0, 0.1, 0.3, 0.5, 0.7, 0.9)


class View(NamedTuple):
    rgb: Picture | None
    ir: Picture | None
    corners: NDArray[np.floating]
    """(n, 4), as fractions of this view"""
    classes: NDArray[np.int64]
    ignored: NDArray[np.bool_]
    """(n,): the box is no object to learn, and what it holds of its class is no background"""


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
    keep, pixels = sides.min(axis=1) > 0, sides * size
    slight = sides.prod(1) < _LEAST_VISIBLE * (whole[:, 1] - whole[:, 0]).prod(1)
    slight |= (pixels.min(axis=1) < _LEAST_SIDE) | (pixels.max(axis=1) < _LEAST_LENGTH)

    from_view = np.linalg.inv(to_pixels) @ scaling((1, 1), size)
    rgb, ir = (
        None
        if frame is None
        else warp(frame, scaling((1, 1), frame.shape[1::-1]) @ from_view, size)
        for frame in (view.rgb, view.ir)
    )
    ignored = view.ignored | slight
    return View(rgb, ir, seen[keep].reshape(-1, 4), view.classes[keep], ignored[keep])


def tiled(tiles: Sequence[tuple[Region, View]], size: tuple[int, int]) -> View:
    """Views laid into their regions of one frame. A sensor that a view lacks is black there."""
    rgb, ir = np.zeros((*size[::-1], 3), np.uint8), np.zeros(size[::-1], np.uint8)
    placed = []
    for (x1, y1, x2, y2), view in tiles:
        for frame, part in ((rgb, view.rgb), (ir, view.ir)):
            if part is not None:
                frame[y1:y2, x1:x2] = part
        corners = (view.corners.reshape(-1, 2) * (x2 - x1, y2 - y1) + (x1, y1)) / size
        placed.append(view._replace(corners=corners.reshape(-1, 4)))
    return _with_boxes_of(placed, rgb, ir)


def blended(a: View, b: View) -> View:
    """Of two frames that `tiled` made."""
    assert a.rgb is not None and a.ir is not None and b.rgb is not None and b.ir is not None
    rgb, ir = (cv2.addWeighted(x, 0.5, y, 0.5, 0) for x, y in ((a.rgb, b.rgb), (a.ir, b.ir)))
    return _with_boxes_of([a, b], rgb, ir)


def _with_boxes_of(views: Sequence[View], rgb: Picture, ir: Picture) -> View:
    return View(rgb, ir, *map(np.concatenate, zip(*(view[2:] for view in views), strict=True)))


def drawn_shape(stretch: float, squeezes: Range, rng: np.random.Generator) -> NDArray[np.float64]:
    """Factors for a window's width and height, which make its objects thinner or shorter.

    `stretch` is how much wider the frame is kept than it was taken. Only some of that stays,
    or people in upright photographs would be twice as wide as any camera shows them.
    """
    kept = np.clip(stretch, 1 / _MOST_STRETCH, _MOST_STRETCH) ** rng.random()
    squeeze = log_uniform(*squeezes, rng) * np.sqrt(stretch / kept)
    return np.array([squeeze, 1 / squeeze])


def close_up_window(view: View, aspect: float, rng: np.random.Generator) -> Window | None:
    """A window about as high as one object, and `aspect` times as wide. None if all are small."""
    objects = view.corners[~view.ignored]
    objects = objects[objects[:, 3] - objects[:, 1] >= _LEAST_CLOSE_UP]
    if not len(objects):
        return None
    low, high = rng.choice(objects).reshape(2, 2)
    extent = (high - low)[1] * log_uniform(*_CLOSE_UP_HEIGHTS, rng) * np.array([aspect, 1])
    off_centre = rng.uniform(-1, 1, 2) * _CLOSE_UP_OFF_CENTRE * extent
    return _inside_frame((low + high) / 2 + off_centre, extent)


def window_near_object(
    view: View, extent: NDArray[np.floating], rng: np.random.Generator
) -> Window:
    """A window of this width and height. Most hold an object."""
    corners, classes = view.corners[~view.ignored], view.classes[~view.ignored]
    centre = rng.random(2)
    if len(classes) and rng.random() < _CHANCE_OF_AN_OBJECT:
        # Choosing the class first gives the rare ones their turn.
        ones = corners[classes == rng.choice(np.unique(classes))]
        centre = rng.choice(ones).reshape(2, 2).mean(0)
        centre = centre + rng.uniform(-_OBJECT_OFF_CENTRE, _OBJECT_OFF_CENTRE, 2) * extent
    return _inside_frame(centre, extent)


def _inside_frame(centre: NDArray[np.floating], extent: NDArray[np.floating]) -> Window:
    start = (centre - extent / 2).clip(np.minimum(0, 1 - extent), np.maximum(0, 1 - extent))
    return np.concatenate([start, start + extent])


def zoomed_and_cropped_window(view: View, rng: np.random.Generator) -> Window:
    """SSD's zoom-out and IoU crop, which the authors train with."""
    extent = np.full(2, rng.uniform(1, _MOST_ZOOM_OUT) if rng.random() < _ZOOM_OUT_CHANCE else 1.0)
    start = rng.random(2) * (1 - extent)
    objects = view.corners[~view.ignored]
    if len(objects) and rng.random() < _CROP_CHANCE:
        low, high = objects[:, :2], objects[:, 2:]
        centres = (low + high) / 2
        for least_iou in rng.choice(_CROP_IOUS, _CROP_TRIES):
            size = extent * rng.uniform(_LEAST_CROP, 1, 2)
            corner = start + rng.random(2) * (extent - size)
            inside = ((centres > corner) & (centres < corner + size)).all(axis=1)
            overlap = (np.minimum(high, corner + size) - np.maximum(low, corner)).clip(0).prod(1)
            iou = overlap / ((high - low).prod(1) + size.prod() - overlap)
            if 0.5 <= size[0] / size[1] <= 2 and (iou[inside] >= least_iou).any():
                return np.concatenate([corner, corner + size])
    return np.concatenate([start, start + extent])
