"""Swapping in a new model file while the old one serves."""

import logging
from collections.abc import Callable
from pathlib import Path

from icfusion.detector import Detector

log = logging.getLogger(__name__)

_Version = tuple[int, int, int] | None


class ModelWatch:
    """Loads a detector, and loads it again whenever its file has changed."""

    def __init__(self, load: Callable[[], Detector], path: Path | None = None) -> None:
        self.error: str | None = None
        """Why the file that is there now is not the one being served."""
        self._load, self._path = load, path
        self._loaded: _Version = None
        self._seen: _Version = None

    def load(self) -> Detector:
        self._loaded = self._seen = self._version()
        return self._load()

    def newer(self) -> Detector | None:
        """Call this now and then. A file must look the same twice, or it is still being copied."""
        before, self._seen = self._seen, self._version()
        if self._seen != before or self._seen in (self._loaded, None):
            return None
        try:
            detector = self.load()
        except Exception as error:  # nothing that a file does may end a working server
            self.error = str(error)
            log.error("The old model goes on serving, since the new one failed: %s", error)
            return None
        self.error = None
        log.info("Swapped in %s, id %s", detector.model.description.name, detector.model.id)
        return detector

    def _version(self) -> _Version:
        try:
            status = self._path.stat() if self._path else None
        except OSError:
            return None
        return status and (status.st_ino, status.st_size, status.st_ctime_ns)
