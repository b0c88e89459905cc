"""`icfusion detect`"""

import json
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from tqdm import tqdm
from typer import Argument, Exit, Option

from icfusion.cli import options
from icfusion.cli.inputs import Item, open_inputs
from icfusion.detector import Detector
from icfusion.drawing import draw
from icfusion.errors import InputError
from icfusion.frames.palettes import Palette
from icfusion.frames.profile import Align
from icfusion.frames.units import Unit
from icfusion.options import Options
from icfusion.results import Result

_ABSENT = Path("-")
_PAIRS_AHEAD = 2


def detect(
    rgb: Annotated[Path, Argument(help="A frame, a folder or a video; - if there is none.")],
    ir: Annotated[Path, Argument(help="The same for thermal.")],
    model: options.Model = None,
    as_json: Annotated[bool, Option("--json", help="Print a line of JSON for each pair.")] = False,
    save: Annotated[
        Path | None, Option(help="Draw the boxes into this picture, folder or video.")
    ] = None,
    threshold: Annotated[float | None, Option(help="The least score, from 0 to 1.")] = None,
    classes: Annotated[str | None, Option(help="Labels to keep, separated by commas.")] = None,
    palette: Annotated[Palette | None, Option(help="How the thermal frames are coloured.")] = None,
    align: Annotated[Align | None, Option(help="stretch: other shapes, same view.")] = None,
    unit: Annotated[Unit | None, Option(help="What the thermal values measure.")] = None,
    cameras: options.Cameras = None,
    camera: options.Camera = None,
    backend: options.Backend = "auto",
    precision: options.Precision = "auto",
    device: options.Device = None,
    labels: options.Labels = None,
) -> None:
    """Find the objects in two frames, two folders or two videos."""
    asked = Options(
        threshold=threshold,
        classes=options.names(classes),
        camera=camera,
        palette=palette,
        align=align,
        unit=unit,
    )
    own = options.profile_of(cameras, camera)
    profiles = {camera: own} if camera else None
    failures = 0
    with ExitStack() as cleanup:
        inputs = open_inputs(
            None if rgb == _ABSENT else rgb, None if ir == _ABSENT else ir, save, cleanup
        )
        detector = Detector(
            options.load(model, backend, precision, device, labels), cameras=profiles
        )
        profile = detector.profile_for(asked)
        answers = _submitted_ahead(detector, inputs.items, asked)
        for item, answer in tqdm(
            answers, total=inputs.count, unit="pair", disable=inputs.single or None
        ):
            try:
                if item.fault:
                    raise item.fault
                result = answer.result()
            except InputError as error:
                if inputs.single:
                    raise
                failures += 1
                tqdm.write(f"error: {item.name}: {error}", sys.stderr)
                if as_json:
                    tqdm.write(json.dumps({"frame_id": item.name, "error": str(error)}))
                continue
            _report(result, item, as_json)
            if inputs.save:
                inputs.save(item, draw(result, item.rgb, item.ir, profile))
    if failures:
        raise Exit(1)


def _submitted_ahead(
    detector: Detector, items: Iterable[Item], asked: Options
) -> Iterator[tuple[Item, Future[Result]]]:
    """Decodes the next pairs while the network runs on this one."""
    waiting: deque[tuple[Item, Future[Result]]] = deque()
    try:
        for item in items:
            stamp = {"frame_id": item.name}
            if item.time is not None:  # a video is one camera's, so it keeps state over time
                stamp |= {"captured_at": f"{item.time:.4f}", "camera": asked.camera or "video"}
            waiting.append(
                (item, detector.submit(item.rgb, item.ir, asked.model_copy(update=stamp)))
            )
            if len(waiting) > _PAIRS_AHEAD:
                yield waiting.popleft()
    except InputError:  # a video that breaks off keeps what came before
        yield from waiting
        raise
    yield from waiting


def _report(result: Result, item: Item, as_json: bool) -> None:
    if as_json:
        tqdm.write(result.model_dump_json())
        return
    prefix = "" if item.name is None else f"{item.name}: "
    for warning in result.warnings:
        tqdm.write(f"warning: {prefix}{warning}", sys.stderr)
    for hit in result.detections:
        box = " ".join(f"{side:4.0f}" for side in hit.box)
        heat = "" if hit.peak_celsius is None else f"  {hit.peak_celsius:.1f} C"
        tqdm.write(f"{prefix}{hit.label:10} {hit.score:.2f}  [{box}]{heat}")
    if not result.detections:
        tqdm.write(f"{prefix}nothing found")
