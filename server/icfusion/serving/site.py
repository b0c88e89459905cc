"""All that a cameras file sets up: cameras, their sources, and the sinks. It follows edits."""

import asyncio
import logging
import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from icfusion._extras import needing
from icfusion.cameras.camera import Camera, check_classes
from icfusion.cameras.file import CamerasFile, read_cameras_file
from icfusion.cameras.registry import Registry
from icfusion.cameras.report import CameraReport
from icfusion.errors import ConfigError, InputError, NoFrameError, UnknownCameraError
from icfusion.events.feed import Feeds
from icfusion.pictures import LiveView
from icfusion.serving.core import Core
from icfusion.serving.file_watch import FileWatch
from icfusion.serving.site_report import SiteReport

if TYPE_CHECKING:  # these need the `video` extra
    from icfusion.events.mqtt import Publisher
    from icfusion.serving.live import LiveCamera

log = logging.getLogger(__name__)

_TICK_S = 0.25


class Site:
    """Its `async` methods take and give plain data, so that other processes can call them."""

    def __init__(self, path: Path | None, *, may_pull: bool = True) -> None:
        self.cameras = Registry()
        self._path, self._may_pull = path, may_pull
        self._watch = FileWatch(path)
        self._file = CamerasFile()
        self._version = ""
        self._reload_error: str | None = None
        self._labels: Sequence[str] | None = None
        self._core: Core | None = None
        self._running = False
        self._live: dict[str, LiveCamera] = {}
        self._feeds = Feeds()
        self._broker: Publisher | None = None
        self._use(read_cameras_file(path) if path else self._file)

    async def run(self, core: Core | None) -> None:
        """Until `stop`. `core` detects for the cameras that are pulled."""
        self._core, self._running = core, True
        self._start(list(self._live.values()), self._broker)
        while self._running:
            if self._watch.has_changed():
                self.reload()
            if self._broker:
                self._broker.publish_statuses({n: c.status() for n, c in self._live.items()})
            await asyncio.sleep(_TICK_S)

    async def stop(self) -> None:
        """End what would never end by itself. Requests in hand are still answered."""
        self._running = False
        for camera in self._live.values():
            camera.stop()
        self._feeds.end()

    async def close(self) -> None:
        if self._broker:
            await asyncio.to_thread(self._broker.stop)

    def reload(self) -> None:
        if self._path is None:
            return
        self._watch.mark_read()
        try:
            self._use(read_cameras_file(self._path))
        except ConfigError as error:
            self._reload_error = str(error)
            log.error("The cameras keep their settings, since the new ones are wrong: %s", error)
        else:
            self._reload_error = None
            log.info("The cameras file was read again")

    async def use_labels(self, labels: Sequence[str]) -> None:
        """Raises if a camera asks for a class that is not among them."""
        check_classes(self._file.cameras, labels)
        self._labels = labels

    async def cameras_unless(
        self, known: str | None
    ) -> tuple[str, Mapping[str, Camera] | None] | None:
        """The cameras' settings and their version, unless that version is `known`."""
        if known == self._version:
            return None
        return self._version, self._file.cameras if self._path else None

    async def report(self) -> SiteReport:
        cameras = []
        for name, state in self.cameras.listed.items():
            facts = {"name": name, "pairs": state.pairs, "counts": state.scene.counts()}
            report = CameraReport.model_validate(facts | state.settings.points())
            live = self._live.get(name)
            if live is None or live.latest:
                report.sensors, report.occupancy = state.health.statuses, state.scene.occupancy()
            cameras.append(live.completed(report) if live else report)
        figures = self._broker.figures() if self._broker else {}
        return SiteReport(cameras=cameras, reload_error=self._reload_error, figures=figures)

    async def view(self, camera: str) -> LiveView:
        if camera not in self._live:
            raise UnknownCameraError("camera", f"no camera with a source is named {camera!r}")
        if (sighting := self._live[camera].latest) is None:
            raise NoFrameError("camera", "it has no usable frame now")
        return await sighting.view()

    async def join_feed(self, camera: str) -> str:
        """Returns the reader's name."""
        if camera not in self.cameras.listed:
            raise UnknownCameraError("camera", f"the cameras file has no {camera!r}")
        self._feeds.join(camera, reader := secrets.token_hex(8))
        return reader

    async def read_feed(self, camera: str, reader: str) -> list[str] | None:
        return await self._feeds.read(camera, reader) if camera in self.cameras.listed else None

    async def leave_feed(self, camera: str, reader: str) -> None:
        self._feeds.leave(camera, reader)

    def _use(self, file: CamerasFile) -> None:
        """All that can fail comes first, so that a wrong file changes nothing."""
        if self._labels is not None:
            check_classes(file.cameras, self._labels)
        kept = {n: c for n, c in self._live.items() if c.settings == file.cameras.get(n)}
        opened = {n: self._open_camera(n, each) for n, each in file.live.items() if n not in kept}
        broker = self._broker if file.mqtt == self._file.mqtt else self._open_broker(file)

        for name in self._live.keys() - kept.keys():
            self._live[name].stop()
        replaced = broker is not self._broker
        if self._broker and replaced:
            self._broker.stop()
        self._file, self._version = file, secrets.token_hex(8)
        self._live, self._broker = kept | opened, broker
        self.cameras.update(file.cameras)
        self.cameras.sinks = [self._feeds, *([broker] if broker else [])]
        if self._running:
            self._start(list(opened.values()), broker if replaced else None)

    def _start(self, cameras: list[LiveCamera], broker: Publisher | None) -> None:
        if broker:
            broker.start()
        for number, camera in enumerate(cameras):
            assert self._core is not None
            camera.start(self._core, number / len(cameras))

    @property
    def _folder(self) -> Path:
        """Paths in the file count from here."""
        return self._path.parent if self._path else Path()

    def _open_camera(self, name: str, settings: Camera) -> LiveCamera:
        if not self._may_pull:
            raise ConfigError(f"cameras.{name}: Ray pulls no sources. Use `icfusion serve`")
        with needing("video"):
            from icfusion.serving.live import LiveCamera
        try:
            return LiveCamera(name, settings, self._folder)
        except InputError as error:
            raise ConfigError(f"cameras.{name}.{error.field}_source: {error.cause}") from error

    def _open_broker(self, file: CamerasFile) -> Publisher | None:
        if file.mqtt is None:
            return None
        with needing("video"):
            from icfusion.events.mqtt import Publisher
        return Publisher(file.mqtt, self._folder)
