"""A street, people and a car, drawn from shapes in colour and in heat at once."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

WIDTH, HEIGHT = 640, 480

_FINE = 4  # drawn larger and shrunk, for smooth edges

Canvas = NDArray[np.uint8]
"""(`HEIGHT * _FINE`, `WIDTH * _FINE`, the four values of a `Paint`)"""
Paint = tuple[int, int, int, int]
"""Red, green, blue and heat."""
Points = Sequence[tuple[float, float]]
Frames = tuple[NDArray[np.uint8], NDArray[np.uint16]]
"""An 8-bit RGB frame, and a radiometric thermal one in hundredths of a kelvin."""


def blank_canvas() -> Canvas:
    return np.zeros((HEIGHT * _FINE, WIDTH * _FINE, 4), np.uint8)


def photograph(canvas: Canvas, rng: np.random.Generator, mottle: NDArray[np.float32]) -> Frames:
    """As two cameras would see it, with their blur and noise."""
    scene = cv2.resize(canvas, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA).astype(np.float32)
    rgb = cv2.GaussianBlur(scene[..., :3], (0, 0), 0.8) * (1 + 0.04 * mottle[..., None])
    rgb = rgb + 2 * rng.standard_normal(rgb.shape, np.float32)
    heat = cv2.GaussianBlur(scene[..., 3], (0, 0), 1.4) * (1 + 0.05 * mottle)
    celsius = 8 + 0.11 * heat + 0.06 * rng.standard_normal(heat.shape, np.float32)
    return rgb.clip(0, 255).astype(np.uint8), ((celsius + 273.15) * 100).astype(np.uint16)


def random_mottle(rng: np.random.Generator) -> NDArray[np.float32]:
    """The unevenness of all surfaces, as (`HEIGHT`, `WIDTH`) around zero."""
    coarse = rng.standard_normal((60, 80), np.float32)
    return np.asarray(cv2.resize(coarse, (WIDTH, HEIGHT)), np.float32)


class Pen:
    """Draws in an object's own units."""

    def __init__(self, canvas: Canvas, x: float, y: float, unit: float) -> None:
        self.canvas, self.origin, self.unit = canvas, np.array([x, y]), unit

    def shape(self, points: Points, paint: Paint) -> None:
        cv2.fillPoly(self.canvas, [self._pixels(points)], paint)

    def block(self, x1: float, y1: float, x2: float, y2: float, paint: Paint) -> None:
        self.shape([(x1, y1), (x2, y1), (x2, y2), (x1, y2)], paint)

    def stroke(self, points: Points, width: float, paint: Paint) -> None:
        thickness = round(width * self.unit * _FINE)
        cv2.polylines(self.canvas, [self._pixels(points)], False, paint, thickness)

    def dot(self, x: float, y: float, width: float, paint: Paint) -> None:
        self.stroke([(x, y), (x, y)], width, paint)

    def _pixels(self, points: Points) -> NDArray[np.int32]:
        return np.asarray((np.array(points) * self.unit + self.origin) * _FINE, np.int32)


def street(pen: Pen) -> None:
    for y in range(0, 280, 4):
        pen.block(0, y, WIDTH, y + 4, (90 + y // 3, 115 + y // 4, 170, y // 14))
    for left, top, right, shade in ((0, 60, 170, 95), (170, 140, 300, 120), (470, 90, 640, 105)):
        pen.block(left, top, right, 285, (shade, shade - 8, shade - 12, shade // 3))
        for x in range(left + 16, right - 24, 38):
            for y in range(top + 18, 215, 42):
                pen.block(x, y, x + 20, y + 22, (60, 70, 85, 48))
    pen.block(0, 280, WIDTH, HEIGHT, (122, 118, 114, 42))
    pen.shape([(320, 280), (480, 280), (900, HEIGHT), (230, HEIGHT)], (78, 78, 82, 54))
    pen.stroke([(326, 282), (250, HEIGHT)], 4, (200, 200, 195, 46))


def caption(canvas: Canvas, words: str) -> None:
    place, size = (10 * _FINE, 24 * _FINE), 0.5 * _FINE
    cv2.putText(canvas, words, place, cv2.FONT_HERSHEY_SIMPLEX, size, (255, 255, 255, 60), _FINE)


def person(pen: Pen, coat: Paint, stride: float = 0) -> None:
    """100 units high, from the top of the head. `stride` moves the feet apart, in units."""
    skin, trousers, shoes = (205, 160, 135, 235), (35, 38, 52, 195), (20, 20, 20, 130)
    left = [(-4, 50), (-7 - stride / 2, 73), (-10 - stride, 95)]
    right = [(4, 50), (7 + stride / 2, 72), (7 + stride, 96)]
    for leg in (left, right):
        pen.stroke(leg[:2], 9.5, trousers)
        pen.stroke(leg[1:], 7, trousers)
        pen.stroke([(leg[2][0], 97), (leg[2][0] + 4, 98)], 4.5, shoes)
    pen.stroke([(0, 10), (0, 19)], 5.5, skin)
    pen.shape([(-4, 16), (4, 16), (11, 20), (9, 52), (-9, 52), (-11, 20)], coat)
    for arm in ([(-10, 21), (-14, 36), (-14, 49)], [(10, 21), (13, 36), (15, 48)]):
        pen.stroke(arm, 5.5, coat)
        pen.dot(arm[2][0], arm[2][1] + 4, 4.5, skin)
    pen.dot(0, 5.5, 11, (40, 30, 25, 190))
    pen.stroke([(0, 7.5), (0, 9.5)], 8.5, skin)


def car(pen: Pen) -> None:
    body, dark = (205, 208, 214, 85), (18, 18, 20, 150)
    pen.stroke([(8, 77), (92, 77)], 9, (35, 35, 38, 100))
    for x in (12, 88):
        pen.stroke([(x, 62), (x, 74)], 13, dark)
    pen.stroke([(12, 68), (88, 68)], 6, (22, 22, 24, 185))
    outline = [(22, 2), (50, 0), (78, 2), (84, 7), (92, 28), (99, 38), (100, 60), (96, 67)]
    pen.shape([*outline, (4, 67), (0, 60), (1, 38), (8, 28), (16, 7)], body)
    pen.shape([(23, 6), (77, 6), (85, 27), (15, 27)], (38, 48, 62, 40))
    pen.stroke([(3, 53), (97, 53)], 1.2, (110, 112, 118, 70))
    pen.stroke([(10, 63), (90, 63)], 5, (50, 50, 54, 115))
    pen.block(39, 41, 61, 50, (240, 240, 232, 60))
    for x, outwards in ((11, -1), (89, 1)):
        pen.stroke([(x - 5, 39), (x + 5, 39)], 8, (190, 25, 25, 140))
        pen.stroke([(x + 4 * outwards, 25), (x + 9 * outwards, 25)], 5, body)
