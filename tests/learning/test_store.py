"""The file that holds the reviews."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest

from icfusion.errors import ConflictError, OutdatedError
from icfusion.events.review_store import FILE_NAME, FORMAT, ReviewStore
from icfusion.frames import Profile
from icfusion.reviews import Mark, Review, ReviewedFrames

FRAMES = ReviewedFrames(b"a face " * 5000, None, Profile())


def review(id=1, label="person"):
    marks = [Mark(label=label, corners=(0.1, 0.1, 0.2, 0.5), verdict="right")]
    return Review(id=id, camera="yard", time=datetime.now(UTC), captured_at=None, marks=marks)


def test_a_file_of_format_1_opens_whole(tmp_path):
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as db:
        db.executescript(Path(__file__).with_name("format_1.sql").read_text())
    store = ReviewStore(tmp_path)
    newest = store.page(limit=1)
    assert [review.id for review in store.page(newest.next).reviews] == [1] and newest.total == 2
    review, frames = store.find(1)
    assert (review.marks[0].verdict, review.revision) == ("false", 3)
    assert (frames.rgb, frames.ir, frames.profile.palette) == (b"colour", b"thermal", "black-hot")


@pytest.mark.parametrize("cause", ["needs a newer icfusion", "not a database"])
def test_a_newer_or_a_damaged_file_is_refused_and_left_as_it_is(tmp_path, cause):
    store, file = ReviewStore(tmp_path), tmp_path / FILE_NAME
    store.save(review(), FRAMES)
    with closing(sqlite3.connect(file)) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (FORMAT,)
        db.execute(f"PRAGMA user_version = {FORMAT + 1}")
    if cause == "not a database":
        file.write_bytes(bytes(100) + file.read_bytes()[100:])
    before = file.read_bytes()
    for use in (store.page, lambda: store.save(review(2), FRAMES), lambda: store.delete(1)):
        with pytest.raises(ConflictError, match=cause):
            use()
    assert file.read_bytes() == before


def test_of_reviewers_who_save_at_once_one_wins_and_the_others_are_told(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        saves = [pool.submit(ReviewStore(tmp_path).save, review(1, own), FRAMES)
                 for own in "abcdefgh"]  # fmt: skip
    [won] = (save.result() for save in saves if not isinstance(save.exception(), OutdatedError))
    assert ReviewStore(tmp_path).find(1) == (won, FRAMES)


def test_a_deleted_review_leaves_no_picture_in_the_file(tmp_path):
    store = ReviewStore(tmp_path)
    store.save(review(1), FRAMES)
    kept = store.save(review(2), FRAMES._replace(rgb=b"a gate"))
    store.delete(1)
    assert store.find(1) is None and store.page().reviews == [kept]
    assert b"a face" not in (tmp_path / FILE_NAME).read_bytes()
