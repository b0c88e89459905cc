"""All the cameras of a cameras file. The `video` extra is needed only if one has a source."""

from pathlib import Path
from typing import TYPE_CHECKING

from icfusion.cameras.file import CamerasFile
from icfusion.errors import ConfigError, InputError, UnknownCameraError
from icfusion.pipeline import Pipeline
from icfusion.streams.events import CameraState

if TYPE_CHECKING:
    from icfusion.streams.camera import LiveCamera
    from icfusion.streams.mqtt import Publisher


class Site:
    def __init__(self, file: CamerasFile | None = None, folder: Path = Path()) -> None:
        """Paths in the file count from `folder`."""
        self._file = file = file or CamerasFile()
        self.cameras: dict[str, LiveCamera] = {}
        self.broker: Publisher | None = None
        if file.mqtt and not file.live:
            raise ConfigError("mqtt: no camera has a source, so there is nothing to publish")
        if file.live:
            self._open(folder)

    def _open(self, folder: Path) -> None:
        from icfusion.streams.camera import LiveCamera
        from icfusion.streams.mqtt import Publisher

        self.broker = Publisher(self._file.mqtt, folder) if self._file.mqtt else None
        for name, settings in self._file.live.items():
            try:
                self.cameras[name] = LiveCamera(name, settings, folder, self.broker)
            except InputError as error:
                raise ConfigError(f"cameras.{name}.{error.field}_source: {error.cause}") from error

    def start(self, pipeline: Pipeline) -> None:
        if self.broker:
            self.broker.start()
        for number, camera in enumerate(self.cameras.values()):
            camera.start(pipeline, number / len(self.cameras))

    def stop(self) -> None:
        for camera in self.cameras.values():
            camera.stop()
        if self.broker:
            self.broker.stop()

    def camera(self, name: str) -> LiveCamera:
        if name not in self.cameras:
            raise UnknownCameraError("camera", f"no camera with a source is named {name!r}")
        return self.cameras[name]

    def states(self) -> list[CameraState]:
        return [
            self.cameras[name].state()
            if name in self.cameras
            else CameraState(name=name, status="no-source")
            for name in self._file.cameras
        ]
