"""Marking frames, for `icfusion learn` to learn from."""

from typing import Annotated

from fastapi import FastAPI, Query, Request

from icfusion.alarms import MOST_IN_A_PAGE, Id
from icfusion.api.edits import NEEDS_A_KEY, json_in, taking
from icfusion.api.front import Front
from icfusion.errors import InputError
from icfusion.pictures import Pictures, pictures_of
from icfusion.reviews import Marking, Review, ReviewPage

_PATH = "/reviews/{id}"


def add_routes(app: FastAPI, front: Front) -> None:
    reviews = front.reviews

    @app.get("/reviews")
    async def saved_reviews(
        before: Id | None = None, limit: Annotated[int, Query(ge=1, le=MOST_IN_A_PAGE)] = 100
    ) -> ReviewPage:
        """The saved reviews, newest first."""
        return await reviews.page(before, limit)

    @app.get(_PATH)
    async def review(id: Id) -> Review:
        """By its id or an alarm's. Until it is saved, it has the model's boxes, unchecked."""
        return await reviews.review(id)

    @app.get(f"{_PATH}/pictures")
    async def review_pictures(id: Id) -> Pictures:
        """Its frames, with nothing drawn on them."""
        return await front.core.compute_on_frames(pictures_of, *await reviews.frames(id))

    @app.put(_PATH, dependencies=NEEDS_A_KEY, openapi_extra=taking(Marking))
    async def save_review(id: Id, request: Request) -> Review:
        """Save these marks. The frames are then kept until the review is deleted."""
        marking, labels = await json_in(front, request, Marking), front.core.snapshot.ready().labels
        if unknown := [mark.label for mark in marking.marks if mark.label not in labels]:
            raise InputError("marks", f"{unknown[0]!r} is not one of {', '.join(labels)}")
        return await reviews.mark(id, marking)

    @app.delete(_PATH, dependencies=NEEDS_A_KEY, status_code=204)
    async def delete_review(id: Id) -> None:
        """With its copy of the frames. The history's alarms stay."""
        await reviews.delete(id)

    @app.post("/cameras/{name:path}/reviews", dependencies=NEEDS_A_KEY, status_code=201)
    async def save_present_frame(name: str) -> Review:
        """Keep a live camera's newest pair, so that what the model missed can be marked."""
        return await reviews.save_present(name)
