import errno
import os
import resource

import pytest

from icfusion._files import atomic_write
from icfusion_model.checkpoint import STARTER_CHECKPOINT, load_checkpoint


def test_a_full_disk_names_the_file_and_keeps_the_old_one(tmp_path):
    (path := tmp_path / "last.pt").write_bytes(b"old")
    checkpoint, limits = (
        load_checkpoint(STARTER_CHECKPOINT),
        resource.getrlimit(resource.RLIMIT_FSIZE),
    )
    resource.setrlimit(resource.RLIMIT_FSIZE, (10 << 20, limits[1]))
    try:
        with pytest.raises(OSError) as raised:
            checkpoint.save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (raised.value.errno, raised.value.filename) == (errno.EFBIG, str(path))
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_what_a_killed_writer_left_is_cleared_and_a_live_ones_is_not(tmp_path):
    for name in (".best.pt.0123abcd.partial", "notes.partial"):
        (tmp_path / name).touch()
    with atomic_write(tmp_path / "a") as first, atomic_write(tmp_path / "b") as second:
        first.write(b"a")
        second.write(b"b")
    left = {file.name: file.read_bytes() for file in tmp_path.iterdir()}
    assert left == {"a": b"a", "b": b"b", "notes.partial": b""}


def test_a_replaced_file_keeps_its_owner_and_mode(tmp_path):
    (path := tmp_path / "cameras.toml").touch(0o600)
    owner = (1234, 5678) if os.getuid() == 0 else (os.getuid(), os.getgid())
    os.chown(path, *owner)
    with atomic_write(path) as file:
        file.write(b"new")
    now = path.stat()
    assert (now.st_uid, now.st_gid, now.st_mode & 0o777, now.st_size) == (*owner, 0o600, 3)
