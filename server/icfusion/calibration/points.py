"""Alignment from points that someone clicked in both frames."""

import csv
import re
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from icfusion._files import read_text
from icfusion.calibration.edges import WIDTH, Fit
from icfusion.errors import CalibrationError
from icfusion.frames.decode import Size
from icfusion.frames.geometry import map_points

COLUMNS = ("rgb_x", "rgb_y", "ir_x", "ir_y")

_LEAST = 4
_LEAST_FOR_PERSPECTIVE = 8
_MOST_ERROR = 5 / WIDTH  # of the RGB frame's width
_LEAST_SPREAD = 0.05  # of the thermal frame's shorter side, in the points' narrowest direction


def read_points(path: Path) -> NDArray[np.float64]:
    """A CSV file's rows, as (n, `COLUMNS`). Its header says which column is which."""
    lines = read_text(path).splitlines()
    for start, delimiter in product(range(len(lines)), ",;\t"):
        rows = csv.reader(lines[start:], delimiter=delimiter)
        header = [re.sub(r"[\s-]+", "_", cell.strip().lower()) for cell in next(rows)]
        if set(COLUMNS) <= set(header):
            points = [
                _point(row, header, f"{path}, line {start + rows.line_num}")
                for row in rows
                if "".join(row).strip()
            ]
            return np.reshape(points, (-1, 4))
    raise CalibrationError(f"{path} needs a header line with the columns {','.join(COLUMNS)}")


def _point(row: list[str], header: list[str], where: str) -> list[float]:
    # Decimal commas between commas would shift the columns.
    if "".join(row[len(header) :]).strip():
        raise CalibrationError(f"{where} has more cells than the header")
    try:
        return [float(row[header.index(column)].replace(",", ".")) for column in COLUMNS]
    except ValueError, IndexError:
        raise CalibrationError(f"{where}: expected four numbers, got {row}") from None


def align_by_points(points: NDArray[np.float64], rgb_size: Size, ir_size: Size) -> Fit:
    """`points` is (n, `COLUMNS`), in the frames' own pixels."""
    if len(points) < _LEAST:
        raise CalibrationError(
            f"{len(points)} points are too few to check each other. Give {_LEAST} or more"
        )
    inside = ((points >= 0) & (points <= [*rgb_size, *ir_size])).all(axis=1)
    if not inside.all():
        raise CalibrationError(
            f"point {inside.argmin() + 1} is outside the frames, of {rgb_size} and {ir_size}"
        )
    rgb, ir = points[:, :2], points[:, 2:]
    if np.sqrt(np.linalg.eigvalsh(np.cov(ir.T)).clip(0)[0]) < _LEAST_SPREAD * min(ir_size):
        raise CalibrationError("the points lie along a line. Spread them over the view")

    if len(points) >= _LEAST_FOR_PERSPECTIVE:
        matrix = cv2.findHomography(ir, rgb)[0]
    else:
        affine = np.linalg.lstsq(np.column_stack([ir, np.ones(len(ir))]), rgb)[0]
        matrix = np.vstack([affine.T, [0, 0, 1]])
    if matrix is None:
        raise CalibrationError("the points fit no alignment")
    ir_to_rgb = np.asarray(matrix, np.float64)
    errors = np.linalg.norm(map_points(ir, ir_to_rgb) - rgb, axis=1)
    if errors.max() > _MOST_ERROR * rgb_size[0]:
        raise CalibrationError(
            f"the points disagree: point {errors.argmax() + 1} is {errors.max():.0f} px from the "
            "best fit. Check that each point is one spot in both frames"
        )
    return Fit(ir_to_rgb, float(np.median(errors)))
