"""All that a cameras file sets up: cameras, their sources, and the sinks. It follows edits."""

import asyncio
import logging
import secrets
from collections.abc import Awaitable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from icfusion._extras import needing
from icfusion._files import read_text
from icfusion._tasks import start_task
from icfusion.alarms import Evidence
from icfusion.cameras import editing
from icfusion.cameras.camera import Camera
from icfusion.cameras.file import CamerasFile, naming_the_line, parse_cameras_file
from icfusion.cameras.registry import Registry
from icfusion.cameras.report import CameraReport
from icfusion.errors import (
    ConfigError,
    ConflictError,
    InputError,
    OutdatedError,
    UnknownCameraError,
    WrongKeyError,
)
from icfusion.events.outlets import Outlets, Plan
from icfusion.pictures import LiveView
from icfusion.serving.core import Core
from icfusion.serving.file_watch import FileWatch
from icfusion.serving.pipeline import Pair, drawn_evidence
from icfusion.serving.reviewing import Reviews
from icfusion.serving.site_report import SiteReport

if TYPE_CHECKING:  # it needs the `video` extra
    from icfusion.serving.live import LiveCamera, SeenPair

log = logging.getLogger(__name__)

_TICK_S = 0.25


class _Setup(NamedTuple):
    """A file that is sound, with all that it needs. Nothing of it that is new has started."""

    text: str
    file: CamerasFile
    live: dict[str, LiveCamera]
    outlets: Plan


class Site:
    """Its `async` methods take and give plain data, so that other processes can call them."""

    def __init__(self, path: Path | None, *, may_pull: bool = True) -> None:
        """It only checks the file. Nothing is opened before `start`."""
        self._path, self._may_pull = path, may_pull
        self._folder = path.parent if path else Path()
        self.outlets = Outlets(self._folder, self._last_pair_of)
        self.cameras = Registry(outlet=self.outlets.dispatcher)
        self.reviews = Reviews(self.outlets, self.cameras, self._present_of)
        self._watch, self._changing = FileWatch(path), asyncio.Lock()
        self._version = ""
        self._reload_error: str | None = None
        self._labels: Sequence[str] | None = None
        self._core: Core | None = None
        self._stopped = False
        self._live: dict[str, LiveCamera] = {}
        self._setup = self._prepare(read_text(path) if path else "", path or Path())

    async def start(self) -> None:
        await self._use(self._setup)

    async def run(self, core: Core | None) -> None:
        """Until `stop`. `core` detects for the cameras that are pulled."""
        self._core = core
        self._start_cameras(list(self._live.values()))
        while not self._stopped:
            self.cameras.tick(_TICK_S)
            self.outlets.tick(self._camera_reports)
            await asyncio.sleep(_TICK_S)
            if self._watch.has_changed():
                await self.reload()

    async def stop(self) -> None:
        """End what would never end by itself. Requests in hand are still answered."""
        async with self._changing:
            self._stopped = True
        for camera in self._live.values():
            camera.stop()
        self.cameras.close()
        await self.outlets.end_streams()

    async def close(self) -> None:
        self.cameras.close()
        self.outlets.tick(self._camera_reports)
        await self.outlets.close()

    async def reload(self) -> None:
        async with self._changing:
            if self._path is None or self._stopped:
                return
            self._watch.mark_read()
            try:
                setup = self._prepare(self._read(self._path), self._path)
            except ConfigError as error:
                self._reload_error = str(error)
                log.error("The cameras keep their settings, since the new are wrong: %s", error)
            else:
                await self._use(setup)
                log.info("The cameras file was read again")

    async def settings_of(self, camera: str) -> editing.Shown:
        if (found := editing.shown(self._sound_text()[1], camera)) is None:
            raise UnknownCameraError.named(camera)
        return found

    async def edit(self, camera: str, changes: editing.Table | None, version: str | None) -> None:
        """With a `version`, only if the camera's table is still that one."""
        await asyncio.shield(self._edit(camera, changes, version))  # a caller may go at any time

    async def _edit(self, camera: str, changes: editing.Table | None, version: str | None) -> None:
        async with self._changing:
            path, text = self._sound_text()
            before = editing.shown(text, camera)
            if before is None and changes is None:
                raise UnknownCameraError.named(camera)
            if version == editing.ABSENT:
                if before:
                    raise OutdatedError("If-None-Match", "there is already a camera of that name")
            elif version and not (before and version in (before.version, "*")):
                raise OutdatedError("If-Match", "the camera has been changed since")
            try:
                text = await asyncio.to_thread(editing.patched, text, camera, changes)
                setup = self._prepare(text, Path(path.name))
            except ConfigError as error:
                raise InputError("body", str(error)) from None
            try:
                await asyncio.to_thread(editing.write, path, text)
            except OSError as error:
                raise ConflictError("the cameras file", error.strerror or "") from error
            await self._use(setup)

    async def use_labels(self, labels: Sequence[str]) -> None:
        """Raises if a camera asks for a class that is not among them."""
        with naming_the_line(self._setup.text, self._path or Path()):
            self._setup.file.check_labels(labels)
        self._labels = labels

    async def cameras_unless(
        self, known: str | None
    ) -> tuple[str, Mapping[str, Camera] | None] | None:
        """The cameras' settings and their version, unless that version is `known`."""
        if known == self._version:
            return None
        return self._version, self._setup.file.cameras if self._path else None

    async def report(self) -> SiteReport:
        cameras, outlets = self._camera_reports(), dict(self.outlets.report())
        return SiteReport(cameras=cameras, reload_error=self._reload_error, **outlets)

    async def view(self, camera: str) -> LiveView:
        return await self._latest_of(camera).view()

    async def newest_pair(self, camera: str) -> Pair:
        if (pair := self._pulled(camera).newest_pair) is None:
            raise ConflictError("camera", "no frames come from it now")
        return pair

    async def join_feed(self, camera: str) -> str:
        """Returns the reader's name."""
        if camera not in self.cameras.listed:
            raise UnknownCameraError.named(camera)
        self.outlets.feeds.join(camera, reader := secrets.token_hex(8))
        return reader

    async def read_feed(self, camera: str, reader: str) -> list[str] | None:
        is_listed = camera in self.cameras.listed
        return await self.outlets.feeds.read(camera, reader) if is_listed else None

    async def leave_feed(self, camera: str, reader: str) -> None:
        self.outlets.feeds.leave(camera, reader)

    def _pulled(self, camera: str) -> LiveCamera:
        if camera not in self._live:
            raise UnknownCameraError("camera", f"no camera with a source is named {camera!r}")
        return self._live[camera]

    def _latest_of(self, camera: str) -> SeenPair:
        if (latest := self._pulled(camera).latest) is None:
            raise ConflictError("camera", "it has no usable frame now")
        return latest

    def _camera_reports(self) -> list[CameraReport]:
        reports = []
        for name, state in self.cameras.listed.items():
            facts = {"name": name, "pairs": state.pairs, "counts": state.scene.counts()}
            report = CameraReport.model_validate(facts | state.settings.points())
            report.hot, live = state.scene.hot(), self._live.get(name)
            if live is None or live.latest:
                report.sensors, report.occupancy = state.health.statuses, state.scene.occupancy()
            report.is_posting = state.outages.was_heard and not state.outages.is_blind
            reports.append(live.completed(report) if live else report)
        return reports

    def _last_pair_of(self, camera: str) -> Awaitable[Evidence | None] | None:
        """Only of a pulled camera, since posted frames are not kept."""
        if (live := self._live.get(camera)) and (seen := live.last_seen) and self._core:
            return start_task(drawn_evidence(self._core, seen.pair, seen.settings, seen.outcome))
        return None

    async def _present_of(self, camera: str) -> Evidence | None:
        self._latest_of(camera)  # raises if its last pair is an old one
        return await pair if (pair := self._last_pair_of(camera)) else None

    def _read(self, path: Path) -> str:
        """A save that fails, as on a full disk, leaves an empty file. That must end no alarms."""
        if not (text := read_text(path)) and self._setup.file != CamerasFile():
            raise ConfigError(f"{path} is empty. To remove all that it had, leave a comment in it")
        return text

    def _sound_text(self) -> tuple[Path, str]:
        if self._path is None:
            raise ConflictError("the cameras file", "there is none. Start with --cameras FILE")
        try:
            parse_cameras_file(text := self._read(self._path), self._path)
        except ConfigError as error:
            raise ConflictError("the cameras file", f"mend it first: {error}") from None
        return self._path, text

    def _prepare(self, text: str, origin: Path) -> _Setup:
        """All that can fail comes here, so that a wrong file changes nothing."""
        file = parse_cameras_file(text, origin)
        with naming_the_line(text, origin):
            if self._labels is not None:
                file.check_labels(self._labels)
            kept = {n: c for n, c in self._live.items() if c.settings == file.cameras.get(n)}
            live = {n: kept.get(n) or self._open(n, each) for n, each in file.live.items()}
            return _Setup(text, file, live, self.outlets.plan(file))

    async def _use(self, setup: _Setup) -> None:
        await self.outlets.use(setup.outlets)
        self.cameras.update(setup.file.cameras)  # first, for the old cameras' last pictures
        before, self._live = self._live, setup.live
        self._setup, self._version, self._reload_error = setup, secrets.token_hex(8), None
        for name, camera in before.items():
            if camera is not setup.live.get(name):
                camera.stop()
        self._start_cameras([c for name, c in setup.live.items() if c is not before.get(name)])

    def _start_cameras(self, cameras: list[LiveCamera]) -> None:
        for number, camera in enumerate(cameras):
            if self._core:
                camera.start(self._core, number / len(cameras))

    def _open(self, name: str, settings: Camera) -> LiveCamera:
        if not self._may_pull:
            raise WrongKeyError(("cameras", name), "Ray pulls no sources. Use `icfusion serve`")
        with needing("video"):
            from icfusion.serving.live import LiveCamera
        try:
            return LiveCamera(name, settings, self._folder)
        except InputError as error:
            raise WrongKeyError(("cameras", name, f"{error.field}_source"), error.cause) from error
