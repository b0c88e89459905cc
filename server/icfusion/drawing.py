"""Boxes and rules drawn on frames."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from icfusion.cameras.camera import Camera
from icfusion.frames import FrameInput, Profile
from icfusion.frames.viewing import picture_of
from icfusion.results import Detection, Result

_COLOURS = ("#2ecc71", "#4dabf7", "#ffd60a", "#ff8787", "#da77f2", "#ffa94d", "#66d9e8")
_RULE_COLOUR, _MASK_COLOUR = "#ffffff", "#868e96"
_WIDTHS = (640, 1280)


class Mark(NamedTuple):
    corners: Sequence[float]
    """As fractions of the frame."""
    text: str
    colour: str


def draw(
    result: Result, rgb: FrameInput | None, ir: FrameInput | None, profile: Profile
) -> Image.Image:
    """The two frames side by side, each with its boxes. A sensor that gave nothing is black.

    A camera's rules go on the frame that they refer to.
    """
    panels = {}
    width = int(np.clip(max(sensor.width or 0 for sensor in result.sensors.values()), *_WIDTHS))
    for name, sensor in result.sensors.items():
        source = rgb if name == "rgb" else ir
        if source is None or sensor.status == "blank":
            continue
        size = np.array([sensor.width, sensor.height] * 2)
        marks = [
            Mark(box / size, _caption(hit), _COLOURS[hit.class_id % len(_COLOURS)])
            for hit in reversed(result.detections)
            if (box := hit.box if name == "rgb" else hit.ir_box)
        ]
        panels[name] = marked(picture_of(source, name, width, profile), marks)
    ruled = "rgb" if rgb is not None else "ir"
    if isinstance(profile, Camera) and ruled in panels and not (ruled == "ir" and profile.rgb_size):
        _draw_rules(panels[ruled], profile)
    black = Image.new("RGB", next(iter(panels.values())).size)
    return side_by_side([panels.get(name, black) for name in result.sensors])


def _caption(hit: Detection) -> str:
    track = "" if hit.track_id is None else f" #{hit.track_id}"
    return f"{hit.label}{track} {hit.score:.2f}"


def _draw_rules(image: Image.Image, camera: Camera) -> None:
    pen, font = ImageDraw.Draw(image), _font_for(image)
    for table, shapes in camera.points().items():
        colour = _MASK_COLOUR if table == "masks" else _RULE_COLOUR
        for name, fractions in shapes.items():
            points = [(x * (image.width - 1), y * (image.height - 1)) for x, y in fractions]
            pen.line(points if table == "lines" else [*points, points[0]], colour, 2)
            left, top = min(points, key=sum)
            text = " ".join(name.split())
            left = max(0, min(left + 4, image.width - pen.textlength(text, font)))
            pen.text((left, top + 2), text, colour, font, stroke_width=1, stroke_fill="black")


def _font_for(image: Image.Image) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(max(11, image.width // 50))


def marked(picture: NDArray[np.uint8], marks: Sequence[Mark]) -> Image.Image:
    image = Image.fromarray(picture).convert("RGB")
    pen, font = ImageDraw.Draw(image), _font_for(image)
    for mark in marks:
        x1, y1, x2, y2 = np.multiply(mark.corners, image.size * 2).tolist()
        pen.rectangle((x1, y1, x2, y2), outline=mark.colour, width=max(1, image.width // 320))
        if mark.text:
            _, _, width, height = pen.textbbox((2, 1), mark.text, font)
            x, y = min(x1, image.width - width - 2), max(y1 - height - 1, 0)
            pen.rectangle((x, y, x + width + 2, y + height + 1), mark.colour)
            pen.text((x + 2, y), mark.text, "black", font)
    return image


def side_by_side(panels: Sequence[Image.Image]) -> Image.Image:
    sheet = Image.new("RGB", (sum(p.width for p in panels), max(p.height for p in panels)))
    left = 0
    for panel in panels:
        sheet.paste(panel, (left, 0))
        left += panel.width
    return sheet
