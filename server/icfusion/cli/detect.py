"""`icfusion detect`"""

import sys
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from typing import Annotated

from tqdm import tqdm
from typer import Argument, Exit, Option

from icfusion.cameras.camera import Camera
from icfusion.cameras.outages import Outages
from icfusion.cameras.schedule import time_zone
from icfusion.cli import options
from icfusion.cli.answers import Answer, json_line, print_in_words
from icfusion.cli.inputs import Item, open_inputs
from icfusion.detector import Detector
from icfusion.drawing import draw
from icfusion.errors import ConfigError, InputError
from icfusion.frames import Profile
from icfusion.frames.palettes import Palette
from icfusion.frames.profile import Align, Detail
from icfusion.frames.units import Unit
from icfusion.options import Options
from icfusion.results import Result
from icfusion.serving.views import UnusablePairError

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
    detail: Annotated[Detail | None, Option(help="full: close views, for far objects.")] = None,
    unit: Annotated[Unit | None, Option(help="What the thermal values measure.")] = None,
    cameras: options.Cameras = None,
    camera: options.Camera = None,
    start: Annotated[
        str | None, Option(help="When the videos begin, for schedules: 2026-03-01T22:00.")
    ] = None,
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
        detail=detail,
        unit=unit,
    )
    own = options.profile_of(cameras, camera)
    profiles = {camera: own} if camera else None
    began = _unix_time(start, own) if start else 0.0
    failures, warned = 0, list[str]()
    with ExitStack() as cleanup:
        inputs = open_inputs(
            None if rgb == _ABSENT else rgb, None if ir == _ABSENT else ir, save, cleanup
        )
        detector = Detector(
            options.load(model, backend, precision, device, labels), cameras=profiles
        )
        profile = detector.profile_for(asked)
        answers = _answers(_submitted_ahead(detector, inputs.items, asked, began))
        if camera:
            answers = _with_last_events(_with_health(answers, Camera.of(own)), detector, camera)
        for answer in tqdm(answers, total=inputs.count, unit="pair", disable=inputs.single or None):
            item, result, _ = answer
            if isinstance(result, InputError):
                if inputs.single:
                    raise result
                failures += 1
                tqdm.write(f"error: {item.name}: {result}", sys.stderr)
            if as_json:
                tqdm.write(json_line(answer))
            else:
                print_in_words(answer, warned)
            if isinstance(result, Result):
                warned = [] if item.time is None else result.warnings
                if inputs.save:
                    inputs.save(item, draw(result, item.rgb, item.ir, profile))
    if failures:
        raise Exit(1)


def _unix_time(start: str, profile: Profile) -> float:
    try:
        moment = datetime.fromisoformat(start)
    except ValueError:
        raise ConfigError(f"--start {start}: expected a time such as 2026-03-01T22:00") from None
    if moment.tzinfo is None:
        if not (isinstance(profile, Camera) and profile.time_zone):
            raise ConfigError(f"--start {start}: add its offset from UTC, such as +01:00")
        moment = moment.replace(tzinfo=time_zone(profile.time_zone))
    if moment.timestamp() < 0:
        raise ConfigError(f"--start {start}: expected a time after 1970")
    return moment.timestamp()


def _submitted_ahead(
    detector: Detector, items: Iterable[Item], asked: Options, began: float
) -> Iterator[tuple[Item, Future[Result]]]:
    """Decodes the next pairs while the network runs on this one."""
    waiting: deque[tuple[Item, Future[Result]]] = deque()
    try:
        for item in items:
            stamp = {"frame_id": item.name}
            if item.time is not None:  # a video is one camera's, so it keeps state over time
                time = began + item.time
                stamp |= {"captured_at": f"{time:.4f}", "camera": asked.camera or "video"}
            waiting.append(
                (item, detector.submit(item.rgb, item.ir, asked.model_copy(update=stamp)))
            )
            if len(waiting) > _PAIRS_AHEAD:
                yield waiting.popleft()
    except InputError:  # a video that breaks off keeps what came before
        yield from waiting
        raise
    yield from waiting


def _answers(submitted: Iterable[tuple[Item, Future[Result]]]) -> Iterator[Answer]:
    for item, answer in submitted:
        try:
            yield Answer(item, item.fault or answer.result())
        except InputError as error:
            yield Answer(item, error)


def _with_health(answers: Iterable[Answer], camera: Camera) -> Iterator[Answer]:
    outages = Outages()
    for item, result, _ in answers:
        statuses, events = None, None
        if isinstance(result, Result):
            statuses = {sensor: state.status for sensor, state in result.sensors.items()}
        elif isinstance(result, UnusablePairError):
            statuses = result.statuses
        if statuses and item.time is not None:
            events = outages.after_pair(camera, statuses, item.time)
        yield Answer(item, result, events)


def _with_last_events(
    answers: Iterable[Answer], detector: Detector, camera: str
) -> Iterator[Answer]:
    """Holds each result back until the next, so that the last can tell who was still in a zone."""
    held: list[Answer] = []
    broke_off = None
    try:
        for answer in answers:
            if isinstance(answer.result, Result):
                yield from held
                held = []
            held.append(answer)
    except InputError as error:
        broke_off = error
    if held and isinstance(last := held[0].result, Result):
        last.zone_events = [*(last.zone_events or ()), *detector.end(camera)]
    yield from held
    if broke_off:
        raise broke_off
