"""Reading the files that users write, and writing the ones that they keep."""

import os
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from icfusion.errors import ConfigError

_ANY_PARTIAL = ".*." + "[0-9a-f]" * 8 + ".partial"


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise ConfigError(f"{path} is not UTF-8 text. Save it with that encoding") from error


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """A reader sees the old file or the new one, never a part. Owner and mode stay."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        with _writing_in(path.parent):
            with partial.open("wb") as file:
                if path.exists():
                    _take_on(path.stat(), partial)
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
    except OSError as error:
        if error.errno is None or error.filename not in (None, str(partial)):
            raise
        # A full disk's error names no file, and the user does not know the partial one.
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        with suppress(OSError):
            partial.unlink()


def _take_on(old: os.stat_result, new: Path) -> None:
    if sys.platform != "win32":
        # Only root may give a file away, but any member may set its group.
        for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
            with suppress(OSError):
                os.chown(new, owner, group)
    new.chmod(old.st_mode)


@contextmanager
def _writing_in(folder: Path) -> Iterator[None]:
    """Writers share a lock on the folder. One that is alone clears what killed ones left."""
    if sys.platform == "win32":
        _clear_partials(folder)  # there, a file that is being written cannot be deleted
        yield
        return
    import fcntl

    handle = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # another writer is at work, or the file system has no locks
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            _clear_partials(folder)
        with suppress(OSError):
            fcntl.flock(handle, fcntl.LOCK_SH)
        yield
    finally:
        os.close(handle)


def _clear_partials(folder: Path) -> None:
    for partial in folder.glob(_ANY_PARTIAL):
        with suppress(OSError):
            partial.unlink()
