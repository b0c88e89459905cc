"""A camera that the server pulls: from its sources, to pairs, into the pipeline."""

import asyncio
import logging
import threading
import time
from collections import deque
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import av

from icfusion.cameras.attention import Attention, check_period
from icfusion.cameras.camera import Camera
from icfusion.cameras.health import repeat_warning
from icfusion.cameras.report import CameraReport, CameraStatus
from icfusion.errors import IcfusionError, WrongKeyError
from icfusion.findings import Outcome
from icfusion.pictures import LiveView, Pictures, pictures_of
from icfusion.serving import pipeline
from icfusion.serving.core import Core
from icfusion.serving.ledger import Account
from icfusion.serving.lookout import Lookout
from icfusion.sources.hardware import hardware_fault
from icfusion.sources.inputs import Recording, inputs_at
from icfusion.sources.pairing import Paired, Pairing
from icfusion.sources.source import Source

log = logging.getLogger(__name__)

_TICK_S = 0.25
_SILENT_AFTER_S = 3.0
_RECENT_PAIRS = 20
_FEWEST_PAIRS = 5
_OVERRUN_PERIODS = 1.5  # a pair that takes so many periods has overrun
_STARVED_SHARE = 0.5
"""Of the recent pairs. If more have overrun, the server cannot keep up."""


@dataclass
class SeenPair:
    """A pair, and what was found in it."""

    outcome: Outcome
    pair: pipeline.Pair
    settings: Camera
    _drawing: asyncio.Future[Pictures] | None = None

    async def view(self) -> LiveView:
        """However many people watch, a pair is drawn once."""
        self._drawing = self._drawing or asyncio.get_running_loop().run_in_executor(
            None, pictures_of, self.pair.rgb, self.pair.ir, self.settings
        )
        return LiveView(result=self.outcome.event(), pictures=await asyncio.shield(self._drawing))


class LiveCamera:
    """It has one pair in the pipeline at most, and takes the newest when that one is done."""

    def __init__(self, name: str, settings: Camera, folder: Path) -> None:
        if settings.decoder and (fault := hardware_fault(settings.decoder)):
            raise WrongKeyError(("cameras", name, "decoder"), fault)
        self.name, self.settings = name, settings
        self._news, self._stopped = threading.Event(), threading.Event()
        self._inputs = inputs_at(settings.sources, settings.source_options, folder, settings.fps)
        self._sources = {
            sensor: Source(
                f"cameras.{name}.{sensor}_source", opened, self._news.set, settings.decoder
            )
            for sensor, opened in self._inputs.items()
        }
        self._pairing = Pairing[av.VideoFrame](
            self._sources, settings.max_skew_ms / 1000, settings.ir_delay_ms / 1000
        )
        self._due = 0.0
        self._tried: deque[float] = deque(maxlen=_RECENT_PAIRS)
        self._overran: deque[bool] = deque(maxlen=_RECENT_PAIRS)
        self._starved = False
        self._last: SeenPair | str | None = None
        """Of the last pair: what was seen, or what went wrong."""
        self._last_pair: pipeline.Pair | None = None

    def start(self, core: Core, phase: float) -> None:
        """`phase`, from 0 to 1, keeps the cameras from all wanting the engine at once."""
        self._due = time.monotonic() + phase / self.settings.fps
        Recording.start_together(self._inputs.values())
        for source in self._sources.values():
            threading.Thread(target=source.read_until, args=[self._stopped], daemon=True).start()
        loop = asyncio.get_running_loop()
        period = partial(_check_period, core)
        attention = Attention(time.monotonic() + phase * period(), period)
        lookout = Lookout(self.name, self.settings, attention)
        threading.Thread(target=self._watch, args=[core, lookout, loop], daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    @property
    def last_seen(self) -> SeenPair | None:
        """However long ago."""
        return last if isinstance(last := self._last, SeenPair) else None

    @property
    def latest(self) -> SeenPair | None:
        return None if self._is_silent() else self.last_seen

    @property
    def newest_pair(self) -> pipeline.Pair | None:
        """Whether or not it could be used."""
        return None if self._is_silent() else self._last_pair

    def status(self) -> CameraStatus:
        if latest := self.latest:
            statuses = latest.outcome.findings.statuses
            whole = all(statuses[sensor] == "ok" for sensor in self._sources)
            in_doubt = self._starved or repeat_warning(latest.outcome.findings)
            return "live" if whole and not in_doubt else "degraded"
        if not self._is_silent():
            return "failing"
        never_came = not self._tried and not all(s.state().error for s in self._sources.values())
        return "connecting" if never_came else "offline"

    def completed(self, report: CameraReport) -> CameraReport:
        """With what only a pulled camera has."""
        report.status = self.status()
        report.error = last if isinstance(last := self._last, str) else None
        report.sources = {sensor: source.state() for sensor, source in self._sources.items()}
        if latest := self.latest:
            findings = latest.outcome.findings
            report.fps, report.delay_ms = self._rate(), findings.delay_ms
            report.skew_ms = findings.skew_ms
            report.error = self._shortfall() if self._starved else repeat_warning(findings)
        return report

    def _rate(self) -> float:
        tried = self._tried.copy()
        return round((len(tried) - 1) / max(tried[-1] - tried[0], 1e-9), 1)

    def _shortfall(self) -> str:
        return (
            f"the server is overloaded, and detects on {self._rate():g} of this camera's "
            f"{self.settings.fps:g} pairs a second. Lower `fps`, or watch fewer cameras"
        )

    def _is_silent(self) -> bool:
        patience = _SILENT_AFTER_S + 1 / self.settings.fps
        if isinstance(last := self._last, SeenPair):  # on a crowded engine a turn takes long
            patience += 2 * last.outcome.findings.timing_ms["queue"] / 1000
        return not self._tried or time.monotonic() - self._tried[-1] > patience

    def _watch(self, core: Core, lookout: Lookout, loop: asyncio.AbstractEventLoop) -> None:
        while not self._stopped.is_set():
            self._news.wait(_TICK_S)
            self._news.clear()
            try:
                if paired := self._pair_that_is_due():
                    began = time.monotonic()
                    for sensor in paired.frames:
                        self._sources[sensor].used += 1
                    look = lookout.prepare(paired, core.snapshot.ready().id)
                    self._last_pair = look.pair
                    work = asyncio.run_coroutine_threadsafe(lookout.finish(core, look), loop)
                    self._last = SeenPair(work.result(), look.pair, self.settings)
                    self._tried.append(time.monotonic())
                    self._note_pace(time.monotonic() - began)
            except Exception as error:  # the next pair may be better
                if str(error) != self._last and not self._stopped.is_set():
                    unforeseen = not isinstance(error, IcfusionError)
                    log.warning("cameras.%s: %s", self.name, error, exc_info=unforeseen)
                self._last = str(error)
                self._tried.append(time.monotonic())

    def _note_pace(self, seconds: float) -> None:
        """A source slower than `fps` is no fault of the server's, so its own period counts too."""
        period = max(1 / self.settings.fps, self._pairing.period)
        self._overran.append(seconds > _OVERRUN_PERIODS * period)
        share = sum(self._overran) / max(len(self._overran), _FEWEST_PAIRS)
        starved = share > (_STARVED_SHARE / 2 if self._starved else _STARVED_SHARE)
        if starved and not self._starved:
            log.warning("cameras.%s: %s", self.name, self._shortfall())
        self._starved = starved

    def _pair_that_is_due(self) -> Paired[av.VideoFrame] | None:
        for sensor, source in self._sources.items():
            for moment, frame in source.decoded():
                self._pairing.add(sensor, moment, frame)
        now, period = time.monotonic(), 1 / self.settings.fps
        # A pair that comes early is dropped and not kept, since the next will be fresher.
        if (pair := self._pairing.take()) is None or now < self._due or self._stopped.is_set():
            return None
        self._due += period * max(1, (now - self._due) // period)  # whole periods keep the phase
        return pair


def _check_period(core: Core) -> float:
    pulled = sum(bool(camera.sources) for camera in (core.snapshot.cameras or {}).values())
    return check_period(pulled, core.ledger.total(Account.ENGINE_MICROSECONDS) / 1e6)
