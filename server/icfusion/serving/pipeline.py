"""The one way of a pair, whether it was posted, pulled from a camera or read from a recording.

measure -> the camera's owner decides -> render views -> engine -> merge -> tracks and rules
"""

import asyncio
import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import AsyncExitStack, ExitStack, contextmanager
from typing import Literal, NamedTuple

from icfusion._tasks import start_task
from icfusion.alarms import Evidence
from icfusion.cameras.camera import Camera
from icfusion.cameras.registry import Sender, Ticket
from icfusion.cameras.sightings import FAINT_SHARE
from icfusion.cameras.state import Decision
from icfusion.errors import BusyError
from icfusion.findings import Findings, Outcome
from icfusion.frames import Frame, FrameInput, Profile
from icfusion.frames.alignment import Spot
from icfusion.frames.budget import DECODED_BYTES, working_bytes
from icfusion.frames.measure import measure
from icfusion.frames.prepare import opened
from icfusion.frames.summary import summarise
from icfusion.options import Options
from icfusion.serving.area_heat import area_heat
from icfusion.serving.core import Core, Inference, Job
from icfusion.serving.evidence import evidence_of
from icfusion.serving.ledger import Account
from icfusion.serving.merge import merge
from icfusion.serving.model_info import ModelInfo
from icfusion.serving.views import Layout, render_views

log = logging.getLogger(__name__)

_REQUESTS = ""  # no camera has this name, so all requests share a lane of their own
_QUICK_BYTES = 32 << 20  # of working memory: up to about 1080p, and a few milliseconds


class Pair(NamedTuple):
    rgb: FrameInput | None
    ir: FrameInput | None
    options: Options
    origin: Literal["posted", "pulled", "trial"] = "posted"
    """A trial uses its camera's profile, and leaves the camera's state alone."""
    bgr: bool = False
    small: bool = False
    """Whether the frames came in a small body, and so may be worked on without a thread."""
    skew_ms: float | None = None
    arrived: float | None = None
    """On the monotonic clock, if it was before this call."""
    spots: Sequence[Spot] = ()
    """Where a live camera has reason to look closely."""
    queue_limit: int | None = None
    """How many views may wait, for a request. Its first has its place already."""


async def detect(core: Core, pair: Pair) -> Outcome:
    started, options, snapshot = time.monotonic(), pair.options, core.snapshot
    model, profile = snapshot.ready(), snapshot.profile_for(options)
    named = None if pair.origin == "trial" or options.stateless else options.camera
    sender = Sender(named, pair.origin == "pulled") if named else None
    turn, queued = None, ExitStack()
    try:
        async with AsyncExitStack() as holding:
            if named and not pair.small:
                await holding.enter_async_context(core.lock_of(named))
            frames = await core.compute(pair.small, _opened, pair)
            size = working_bytes(*frames)
            if not (quick := pair.small and size <= _QUICK_BYTES):
                room = core.ledger.holding(Account.DECODED_BYTES, size, DECODED_BYTES)
                await holding.enter_async_context(room)
            measured = await core.compute(quick, measure, *frames, model.input, profile, pair.spots)
            if measured.windows:
                quick = False
                queued.enter_context(_queued(core, pair, len(measured.windows)))
                _check_room(core, pair, 1 + len(measured.windows))
            decision = Decision(measured.statuses)
            if sender:
                summary = summarise(measured)
                decision, ticket = await core.cameras.decide(sender, summary, options.stamp())
                turn = decision.turn
                if ticket:
                    start_task(_give_evidence(core, ticket, pair, profile, None))
            views, layout = await core.compute(
                quick, render_views, measured, decision, model.input, profile
            )
            del frames, measured  # only the views wait for the engine

        rendered = time.monotonic()
        if layout.suspicion:  # its views come twice
            queued.enter_context(_queued(core, pair, len(views) // 2))
        lane = sender.camera if sender and sender.pulled else _REQUESTS
        inference = await core.engines.run(Job(model.id, lane, views))
        own = snapshot.listed(options.camera) or profile
        findings = _findings(pair, model, profile, own, layout, inference, started, rendered)
        core.tally.count_pair(findings)
        if sender is None:
            return Outcome(findings, None)
        turn = None  # `follow` ends it, come what may
        tracking, ticket = await core.cameras.follow(sender, decision.turn, decision.time, findings)
        outcome = Outcome(findings, tracking)
        if ticket:  # the alarm stands even if the client hangs up now
            await asyncio.shield(start_task(_give_evidence(core, ticket, pair, profile, outcome)))
        return outcome
    finally:
        queued.close()
        if sender and turn is not None:
            start_task(core.cameras.give_up(sender, turn))


async def carry_on(core: Core, pair: Pair, earlier: Findings) -> Outcome:
    """For a live camera whose scene is still. Its tracks and rules go on from earlier findings."""
    options, now = pair.options, time.monotonic()
    assert options.camera is not None
    findings = earlier._replace(
        is_carried_on=True,
        drift_check=None,
        timing_ms=dict.fromkeys(earlier.timing_ms, 0.0),
        echoed=_echoed(options),
        skew_ms=pair.skew_ms,
        delay_ms=round(1000 * (now - (pair.arrived or now)), 1),
    )
    sender = Sender(options.camera, pulled=True)
    tracking, ticket = await core.cameras.carry_on(sender, options.stamp(), findings)
    outcome = Outcome(findings, tracking)
    if ticket:
        await _give_evidence(core, ticket, pair, core.snapshot.profile_for(options), outcome)
    return outcome


@contextmanager
def _queued(core: Core, pair: Pair, views: int) -> Iterator[None]:
    """Only requests count, since a live camera has a lane of its own."""
    counted = 0 if pair.queue_limit is None else views
    core.ledger.add(Account.QUEUED_VIEWS, counted)
    try:
        yield
    finally:
        core.ledger.add(Account.QUEUED_VIEWS, -counted)


def _check_room(core: Core, pair: Pair, views: int) -> None:
    """A request with none beside it always fits, however short the queue is."""
    limit = pair.queue_limit
    if limit is not None and core.ledger.total(Account.QUEUED_VIEWS) > max(limit, views):
        raise BusyError(f"the queue has no room for this pair's {views} views")


async def _give_evidence(
    core: Core, ticket: Ticket, pair: Pair, profile: Profile, outcome: Outcome | None
) -> None:
    await core.cameras.attach(ticket, await drawn_evidence(core, pair, profile, outcome))


async def drawn_evidence(
    core: Core, pair: Pair, profile: Profile, outcome: Outcome | None
) -> Evidence | None:
    try:
        result = outcome.result() if outcome else None
        return await core.compute_on_frames(evidence_of, pair.rgb, pair.ir, profile, result)
    except Exception:  # the alarm matters more than its picture
        log.exception("An alarm's picture could not be drawn")
        return None


def _opened(pair: Pair) -> tuple[Frame | None, Frame | None]:
    return opened(pair.rgb, "rgb", bgr=pair.bgr), opened(pair.ir, "ir", bgr=pair.bgr)


def _echoed(options: Options) -> dict[str, str | None]:
    return {key: getattr(options, key) for key in ("camera", "frame_id", "captured_at")}


def _findings(
    pair: Pair,
    model: ModelInfo,
    asked: Profile,
    own: Profile,
    layout: Layout,
    inference: Inference,
    started: float,
    rendered: float,
) -> Findings:
    """`own` is the camera's profile, and `asked` is that with the request's options over it."""
    options, now = pair.options, time.monotonic()
    threshold, camera_threshold = (
        model.threshold if each.threshold is None else each.threshold for each in (asked, own)
    )
    least = min(threshold, FAINT_SHARE * camera_threshold) if options.camera else threshold
    merged = merge(inference.outputs, layout, least, model.threshold)
    peaks, heat_warnings = area_heat(own, layout) if isinstance(own, Camera) else ([], [])
    placements = {"rgb": layout.alignment.rgb, "ir": layout.alignment.ir}
    seconds = {
        "decode": rendered - started,
        "queue": max(0, now - rendered - inference.seconds),
        "inference": inference.seconds,
    }
    return Findings(
        detections=merged.detections,
        labels=model.labels,
        threshold=threshold,
        classes=asked.classes,
        camera_threshold=camera_threshold,
        statuses=layout.statuses,
        sizes={sensor: at.size for sensor in layout.statuses if (at := placements[sensor])},
        alignment=layout.alignment.kind,
        drift_check=merged.drift_check,
        warnings=layout.warnings + merged.warnings + tuple(heat_warnings),
        model={"name": model.name, "id": model.id},
        timing_ms={stage: round(1000 * spent, 2) for stage, spent in seconds.items()},
        echoed=_echoed(options),
        skew_ms=pair.skew_ms,
        delay_ms=round(1000 * (now - (pair.arrived or started)), 1),
        area_celsius=peaks,
    )
