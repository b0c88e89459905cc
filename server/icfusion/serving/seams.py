"""What the whole view and the close views found, joined into one box for each object."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from icfusion.frames.windows import WHOLE, Window, is_distorted, zoom_of
from icfusion.runtime.engine import Outputs
from icfusion.serving.objects import Objects, objects_in

_LEAST_SCORE = 0.1  # fixed, so that a caller's threshold does not change what is joined
_AT_THE_EDGE = 0.01  # of a view
_SAME_IOU = 0.4
_PART_INSIDE = 0.7  # a box that a seam cuts is a piece of one that holds this share of it
_CUT_DISCOUNT = 0.8  # on the rank of a cut box, and of the whole view's coarser one
_WHOLE_VOTES_FROM = 0.06  # of its height: a smaller object has too few of the whole view's pixels

Boxes = NDArray[np.float64]
"""(..., 4), as fractions of the whole view"""


def joined(outputs: Sequence[Outputs], windows: Sequence[Window], least_score: float) -> Objects:
    """`outputs` are the whole view's, and then each window's.

    An object's score is the mean over the views that could see it well, or else each further
    view would be a further chance of a false box.
    """
    views = np.array([WHOLE, *windows])
    found = [objects_in(each, _LEAST_SCORE) for each in outputs]
    view_numbers = np.repeat(np.arange(len(views)), [len(each.scores) for each in found])
    classes, scores, in_view = map(np.concatenate, zip(*found, strict=True))
    own_views = views[view_numbers]  # (n, 4): the view that each box comes from
    boxes = np.tile(own_views[:, :2], 2) + in_view * np.tile(own_views[:, 2:] - own_views[:, :2], 2)
    inner = _without_seams(views)
    cut = ~_holds(inner[view_numbers], boxes)
    # A close view's box is the finer one, and any whole box is better than a piece.
    rank = scores * np.where(cut | (view_numbers == 0), _CUT_DISCOUNT, 1)

    whole_is_fair = not is_distorted(*zoom_of(windows))
    free, rows = np.ones(len(scores), bool), []
    for first in np.argsort(-rank, kind="stable").tolist():
        if not free[first]:
            continue
        free[first] = False
        members, box, is_cut = [first], boxes[first], cut[first]
        seen_in = own_views[first]
        rivals = np.flatnonzero(free & (classes == classes[first]) & (_shared(boxes, box) > 0))
        for other in rivals[np.argsort(-rank[rivals], kind="stable")].tolist():
            is_new_view = view_numbers[other] not in view_numbers[members]
            # Each is judged only by the part that both views show.
            a, b = _clipped(box, own_views[other]), _clipped(boxes[other], seen_in)
            if is_new_view and _iou(a, b) > _SAME_IOU:
                members.append(other)
                if is_cut:
                    box = _around(box, boxes[other]) if cut[other] else boxes[other]
                    seen_in, is_cut = _around(seen_in, own_views[other]), cut[other]
            elif not cut[other] or _shared(box, boxes[other]) < _PART_INSIDE * _area(boxes[other]):
                continue
            free[other] = False

        votes = np.zeros(len(views))
        votes[view_numbers[members]] = scores[members]
        voters = _holds(inner, box)
        voters[0] = whole_is_fair and box[3] - box[1] >= _WHOLE_VOTES_FROM
        voters = voters if voters.any() else votes > 0
        rows.append([classes[first], votes[voters].mean().round(6), *box])

    table = np.reshape(rows, (-1, 6))
    table = table[np.argsort(-table[:, 1], kind="stable")]
    table = table[table[:, 1] >= least_score]
    return Objects(table[:, 0].astype(np.intp), table[:, 1], table[:, 2:].astype(np.float32))


def _without_seams(views: Boxes) -> Boxes:
    """Each view less a margin at its seams. At the frame's own edges it has no end."""
    margins = _AT_THE_EDGE * np.tile(views[:, 2:] - views[:, :2], 2) * (1, 1, -1, -1)
    return np.where(np.isclose(views, WHOLE), (-np.inf, -np.inf, np.inf, np.inf), views + margins)


def _holds(outer: Boxes, boxes: Boxes) -> NDArray[np.bool_]:
    inside = (outer[..., :2] <= boxes[..., :2]) & (boxes[..., 2:] <= outer[..., 2:])
    return np.asarray(inside.all(axis=-1))


def _clipped(boxes: Boxes, window: Boxes) -> Boxes:
    return boxes.clip(window[[0, 1, 0, 1]], window[[2, 3, 2, 3]])


def _around(a: Boxes, b: Boxes) -> Boxes:
    return np.concatenate([np.minimum(a[:2], b[:2]), np.maximum(a[2:], b[2:])])


def _area(boxes: Boxes) -> NDArray[np.float64]:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def _shared(boxes: Boxes, box: Boxes) -> NDArray[np.float64]:
    return _area(_clipped(boxes, box))


def _iou(a: Boxes, b: Boxes) -> float:
    shared = float(_shared(a, b))
    return shared / max(float(_area(a) + _area(b)) - shared, 1e-12)
