"""Noticing that a file has changed."""

from pathlib import Path

_Version = tuple[int, int, int] | None


class FileWatch:
    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._read = self._seen = self._version()

    def mark_read(self) -> None:
        """Call it before reading, so that a change during the reading is not missed."""
        self._read = self._seen = self._version()

    def has_changed(self) -> bool:
        """Call it now and then. A file must look the same twice, or it is still being written."""
        before, self._seen = self._seen, self._version()
        return self._seen == before and self._seen not in (self._read, None)

    def _version(self) -> _Version:
        try:
            status = self._path.stat() if self._path else None
        except OSError:
            return None
        return status and (status.st_ino, status.st_size, status.st_ctime_ns)
