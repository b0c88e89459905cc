"""Alignment from the outlines in ordinary scenes. Over many pairs, the right place stands out."""

from collections.abc import Sequence
from itertools import pairwise, product
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from icfusion.errors import CalibrationError
from icfusion.frames.decode import Picture, Size
from icfusion.frames.geometry import Matrix, map_points, resize, scaling, warp
from icfusion.frames.outlines import outlines, peak_of

Field = NDArray[np.float32]
"""(height, width, 2), as `outlines` gives it"""

WIDTH = 640
"""Pictures come at this width, and distances are in its pixels."""

_COARSE_WIDTH = 128
_VIEW_SHARES = np.geomspace(0.42, 1.12, 26)  # of the RGB view's width, that thermal covers
_TURNS = (-2.5, 0.0, 2.5)  # degrees
_MOST_HEIGHT_SHARE = 1.2
_PADDING = 1.3  # of each side, so that shifts do not wrap round
_RIVALS_FROM = WIDTH / 10  # a placement this far from the best is another one
_REFINEMENTS = ((2, 10), (2, 4), (1, 6))  # how much to shrink, and how many pixels to search
_REWEIGHTINGS = 20
_WIDESCREEN = 16 / 9
_THERMAL_SHAPES = (5 / 4, 4 / 3)
_SAME_STRETCH = 0.04
_BLOCKS = (5, 4)
_AGREES_WITHIN = 3.0
_LEAST_AGREEING = 0.55
_LEAST_STANDING_OUT = 1.4  # the best placement's strength over its best rival's


class Fit(NamedTuple):
    ir_to_rgb: Matrix
    error: float
    """The typical disagreement of the evidence with the fit."""


def align_by_edges(rgb: Sequence[Picture], ir: Sequence[Picture]) -> Fit:
    """Both are grey pictures, `WIDTH` wide."""
    doubts = []
    for stretch in _stretches(rgb[0].shape[::-1], ir[0].shape[::-1]):
        try:
            return _align_at(rgb, ir, stretch)
        except CalibrationError as doubt:
            doubts.append(doubt)
    raise doubts[0]


def _stretches(rgb_size: Size, ir_size: Size) -> list[float]:
    """How much taller thermal pixels may be in the RGB frame, the likeliest first.

    A stream's shape need not be its sensor's: cameras squeeze a view into any standard size.
    """
    rgb_shape, ir_shape = rgb_size[0] / rgb_size[1], ir_size[0] / ir_size[1]
    found: list[float] = []
    for lens, sensor in product((rgb_shape, _WIDESCREEN), (ir_shape, *_THERMAL_SHAPES, rgb_shape)):
        stretch = lens / rgb_shape * ir_shape / sensor
        if all(abs(stretch / other - 1) > _SAME_STRETCH for other in found):
            found.append(stretch)
    return found


def _align_at(rgb: Sequence[Picture], ir: Sequence[Picture], stretch: float) -> Fit:
    ir_to_rgb, standing_out = _search(rgb, ir, stretch)
    if standing_out < _LEAST_STANDING_OUT:
        raise _unsure("no placement fits clearly better than the others")
    for shrink, reach in _REFINEMENTS:
        centres, shifts = _block_shifts(rgb, ir, ir_to_rgb, shrink, reach)
        correction, errors = _robust_affine(centres, centres + shifts)
        ir_to_rgb = correction @ ir_to_rgb
    if (errors < _AGREES_WITHIN).mean() < _LEAST_AGREEING:
        raise _unsure("the parts of the view disagree about the placement")
    return Fit(ir_to_rgb, float(np.median(errors)))


def _unsure(reason: str) -> CalibrationError:
    return CalibrationError(
        f"cannot align these frames: {reason}. Use about 20 pairs, each taken at one moment, with "
        "outlines that both sensors see all over the view; or give clicked points with --points"
    )


def _outlines(picture: Picture) -> Field:
    return outlines(cv2.GaussianBlur(picture, (0, 0), 0.8))


def _spectra(fields: Sequence[Field], shape: Sequence[int]) -> NDArray[np.complexfloating]:
    return np.fft.fft2(np.array(fields).view(np.complex64)[..., 0], shape)


def _placed_outlines(ir: Picture, ir_to_canvas: Matrix, size: Size) -> Field:
    from_view = np.linalg.inv(ir_to_canvas) @ scaling((1, 1), size)
    seen = warp(np.full_like(ir, 255), from_view, size) == 255
    picture = warp(ir, from_view, size)
    if seen.any():
        picture[~seen] = np.median(picture[seen])
    # The frame's own border is no outline.
    inside = cv2.erode(seen.view(np.uint8), np.ones((5, 5), np.uint8), borderValue=0)
    return _outlines(picture) * inside[..., None]


def _search(rgb: Sequence[Picture], ir: Sequence[Picture], stretch: float) -> tuple[Matrix, float]:
    """The best of all scales, turns and shifts, and how far it beats the best one elsewhere."""
    rgb_size, ir_size = rgb[0].shape[::-1], ir[0].shape[::-1]
    small = _COARSE_WIDTH, round(_COARSE_WIDTH * rgb_size[1] / rgb_size[0])
    padded = [cv2.getOptimalDFTSize(round(_PADDING * side)) for side in small[::-1]]
    spectra = _spectra([_outlines(resize(picture, small)) for picture in rgb], padded)
    shrunk = [resize(picture, (ir_size[0] // 4, ir_size[1] // 4)) for picture in ir]
    to_shrunk = scaling(ir_size, shrunk[0].shape[::-1])
    corners = np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * ir_size

    candidates = []
    for share, turn in product(_VIEW_SHARES, _TURNS):
        scale = share * _COARSE_WIDTH / WIDTH
        if scale * stretch * ir_size[1] > _MOST_HEIGHT_SHARE * small[1]:
            continue
        place = np.vstack([cv2.getRotationMatrix2D((0, 0), turn, scale), [0, 0, 1]])
        place = place @ np.diag([1, stretch, 1])
        place[:2, 2] = -map_points(corners, place).min(axis=0)
        width, height = np.ceil(map_points(corners, place).max(axis=0)).astype(int).tolist()
        fields = [
            _placed_outlines(p, place @ np.linalg.inv(to_shrunk), (width, height)) for p in shrunk
        ]
        fit = np.fft.ifft2((spectra * _spectra(fields, padded).conj()).sum(axis=0)).real
        y, x = np.unravel_index(fit.argmax(), fit.shape)
        # A shift past the RGB frame's middle, for the thermal frame's middle, is a negative one.
        place[:2, 2] += [
            x - padded[1] * (x > small[0] - width / 2),
            y - padded[0] * (y > small[1] - height / 2),
        ]
        strength = fit.max() / (np.linalg.norm(np.array(fields)) + 1e-9)
        candidates.append((strength, scaling(small, rgb_size) @ place))
    if not candidates:
        raise _unsure("the thermal frame is much taller than the RGB frame")

    strength, best = max(candidates, key=lambda candidate: candidate[0])
    rivals = [
        other
        for other, matrix in candidates
        if np.linalg.norm(map_points(corners, matrix) - map_points(corners, best), axis=1).mean()
        > _RIVALS_FROM
    ]
    return best, strength / max([*rivals, 1e-9])


def _block_shifts(
    rgb: Sequence[Picture], ir: Sequence[Picture], ir_to_rgb: Matrix, shrink: int, reach: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The centres of blocks of the thermal view, and how far each should still move."""
    full = rgb[0].shape[::-1]
    size = full[0] // shrink, full[1] // shrink
    to_canvas = scaling(full, size) @ ir_to_rgb
    seen = map_points(np.array([[0, 0], ir[0].shape[::-1]]), to_canvas).clip(0, size)
    xs, ys = (np.linspace(seen[0, n], seen[1, n], _BLOCKS[n] + 1).astype(int) for n in (0, 1))
    blocks = list(product(pairwise(xs), pairwise(ys)))
    if min(np.diff(xs).min(), np.diff(ys).min()) < 4:
        raise _unsure("the two views hardly overlap")

    fits = np.zeros((len(blocks), 2 * reach + 1, 2 * reach + 1), np.float32)
    for colour, thermal in zip(rgb, ir, strict=True):
        target = np.pad(_outlines(resize(colour, size)), [(reach,), (reach,), (0,)])
        placed = _placed_outlines(thermal, to_canvas, size)
        for fit, ((x1, x2), (y1, y2)) in zip(fits, blocks, strict=True):
            around = target[y1 : y2 + 2 * reach, x1 : x2 + 2 * reach]
            fit += cv2.matchTemplate(around, placed[y1:y2, x1:x2], cv2.TM_CCORR)
    centres = np.mean(blocks, axis=2)
    return centres * shrink, np.array([peak_of(fit) - reach for fit in fits]) * shrink


def _robust_affine(
    source: NDArray[np.float64], target: NDArray[np.float64]
) -> tuple[Matrix, NDArray[np.float64]]:
    """A fit that blocks of empty sky or of near objects cannot pull away, and each one's error."""
    rows = np.column_stack([source, np.ones(len(source))])
    errors = np.linalg.norm(target - source - np.median(target - source, axis=0), axis=1)
    for _ in range(_REWEIGHTINGS):
        weights = (1 / (1 + (errors / _AGREES_WITHIN) ** 2))[:, None]
        solution = np.linalg.lstsq(rows * weights, target * weights)[0]
        errors = np.linalg.norm(rows @ solution - target, axis=1)
    return np.vstack([solution.T, [0, 0, 1]]), errors
