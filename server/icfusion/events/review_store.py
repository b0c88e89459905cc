"""Reviewed frames, in a file of their own beside the history's, which nothing prunes."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from icfusion.errors import ConflictError, OutdatedError
from icfusion.frames import Profile
from icfusion.reviews import Review, ReviewedFrames, ReviewPage

FORMAT = 1
FILE_NAME = "reviews.sqlite"

# The frames have their own table, so that listing reviews reads no picture.
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS reviews (id INTEGER PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS frames (id INTEGER PRIMARY KEY, rgb BLOB, ir BLOB, profile TEXT);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class ReviewStore:
    """Every call may wait for the disk. Several threads and processes may use one file."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE_NAME

    def page(self, before: int | None = None, limit: int | None = None) -> ReviewPage:
        query = "SELECT json FROM reviews WHERE :id IS NULL OR id < :id ORDER BY id DESC LIMIT :n"
        with self._opened() as db:
            rows = db.execute(query, {"id": before, "n": limit + 1 if limit else -1}).fetchall()
            (total,) = db.execute("SELECT count(*) FROM reviews").fetchone()
        reviews = [Review.model_validate_json(text) for (text,) in rows[:limit]]
        has_more = len(rows) > len(reviews)
        return ReviewPage(reviews=reviews, total=total, next=reviews[-1].id if has_more else None)

    def find(self, id: int) -> tuple[Review, ReviewedFrames] | None:
        query = "SELECT json, rgb, ir, profile FROM reviews JOIN frames USING (id) WHERE id = ?"
        with self._opened() as db:
            if (row := db.execute(query, [id]).fetchone()) is None:
                return None
        review, rgb, ir, profile = row
        frames = ReviewedFrames(rgb, ir, Profile.model_validate_json(profile))
        return Review.model_validate_json(review), frames

    def save(self, review: Review, frames: ReviewedFrames) -> Review:
        """Only if its `revision` is still the stored one. Returns it with the next."""
        saved = review.model_copy(update={"revision": review.revision + 1})
        profile = frames.profile.model_dump_json(exclude_defaults=True)
        with self._opened() as db:
            db.execute("BEGIN IMMEDIATE")
            query = "SELECT json_extract(json, '$.revision') FROM reviews WHERE id = ?"
            if (db.execute(query, [review.id]).fetchone() or (0,)) != (review.revision,):
                raise OutdatedError("revision", "someone else has changed this review")
            db.execute("REPLACE INTO reviews VALUES (?, ?)", (saved.id, saved.model_dump_json()))
            db.execute(
                "INSERT OR IGNORE INTO frames VALUES (?, ?, ?, ?)",
                (saved.id, frames.rgb, frames.ir, profile),
            )
        return saved

    def delete(self, id: int) -> None:
        with self._opened() as db:
            db.execute("PRAGMA secure_delete = ON")  # they are pictures of people
            db.execute("DELETE FROM reviews WHERE id = ?", [id])
            db.execute("DELETE FROM frames WHERE id = ?", [id])

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        """What is done in it is stored as a whole, or not at all."""
        try:
            with closing(sqlite3.connect(self._path)) as db, db:
                if (version := db.execute("PRAGMA user_version").fetchone()[0]) == 0:
                    db.executescript(_SCHEMA)
                elif version > FORMAT:
                    cause = f"it has format {version}, which needs a newer icfusion"
                    raise ConflictError(FILE_NAME, cause)
                yield db
        except sqlite3.Error as error:
            raise ConflictError(FILE_NAME, str(error)) from error
