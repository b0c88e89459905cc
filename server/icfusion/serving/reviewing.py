"""Reviews of alarms' frames, and of frames that a user saves from a live camera."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime

from icfusion.alarms import Evidence
from icfusion.cameras.registry import Registry
from icfusion.errors import ConflictError, NotFoundError
from icfusion.events.outlets import Outlets
from icfusion.events.review_store import ReviewStore
from icfusion.frames import Profile
from icfusion.reviews import Marking, Review, ReviewedFrames, ReviewPage, unchecked

PresentOf = Callable[[str], Awaitable[Evidence | None]]
"""What a camera sees now."""


class Reviews:
    """Its `async` methods take and give plain data, so that other processes can call them.

    An `id` is a review's, or that of any alarm of its pair.
    """

    def __init__(self, outlets: Outlets, cameras: Registry, present_of: PresentOf) -> None:
        self._outlets, self._cameras, self._present_of = outlets, cameras, present_of

    async def page(self, before: int | None, limit: int) -> ReviewPage:
        return await asyncio.to_thread(self._store().page, before, limit)

    async def review(self, id: int) -> Review:
        return (await self._find(id))[0]

    async def frames(self, id: int) -> ReviewedFrames:
        return (await self._find(id))[1]

    async def mark(self, id: int, marking: Marking) -> Review:
        review, frames = await self._find(id)
        marked = review.model_copy(update=dict(marking))
        return await asyncio.to_thread(self._store().save, marked, frames)

    async def delete(self, id: int) -> None:
        await asyncio.to_thread(self._store().delete, (await self.review(id)).id)

    async def save_present(self, camera: str) -> Review:
        store, now = self._store(), datetime.now(UTC)
        if (evidence := await self._present_of(camera)) is None:
            raise ConflictError("camera", "its frames could not be saved")
        id = self._outlets.dispatcher.next_id()
        found = unchecked(id, camera, now, evidence, self._profile_of(camera))
        return await asyncio.to_thread(store.save, *found)

    async def _find(self, id: int) -> tuple[Review, ReviewedFrames]:
        """As it is stored, or else as the history has it."""
        if found := await self._stored(id):
            return found
        if (pair := await self._outlets.history().pair_of(id)) is None:
            raise NotFoundError("id", "there is no such review, nor such an alarm with boxes")
        first_id, alarm, evidence = pair
        profile = self._profile_of(alarm.camera)
        return await self._stored(first_id) or unchecked(
            first_id, alarm.camera, alarm.time, evidence, profile
        )

    async def _stored(self, id: int) -> tuple[Review, ReviewedFrames] | None:
        return await asyncio.to_thread(self._store().find, id)

    def _store(self) -> ReviewStore:
        return ReviewStore(self._outlets.history().folder)

    def _profile_of(self, camera: str) -> Profile:
        return state.settings if (state := self._cameras.listed.get(camera)) else Profile()
