"""Adding, changing and removing cameras and their rules while the server runs."""

from typing import Annotated, Any, Literal

from fastapi import FastAPI, Header, Request, Response
from pydantic import BaseModel, Field

from icfusion.api.edits import NEEDS_A_KEY, check_may_open, json_in, taking
from icfusion.api.front import Front
from icfusion.cameras.editing import ABSENT, HIDDEN, SOURCE_KEYS, Shown
from icfusion.serving.settings import api_key

_PATH = "/settings/cameras/{name:path}"

IfMatch = Annotated[str | None, Header(description="An ETag. If it has changed since, a 412.")]
IfNoneMatch = Annotated[Literal["*"] | None, Header(description="If the camera exists, a 412.")]


class Editing(BaseModel):
    has_file: bool = Field(description="Editing needs a cameras file.")
    has_key: bool = Field(description="It needs a key too.")
    allows_sources: bool = Field(description="Whether sources may be set and tested.")


def add_routes(app: FastAPI, front: Front) -> None:
    @app.get("/settings")
    async def editing() -> Editing:
        """What this server lets its callers change."""
        return Editing(
            has_file=bool(front.settings.cameras),
            has_key=bool(api_key()),
            allows_sources=front.settings.allow_source_edits,
        )

    def answer(found: Shown, response: Response) -> dict[str, Any]:
        response.headers["ETag"] = f'"{found.version}"'
        return found.settings

    async def edit(name: str, changes: dict[str, Any] | None, if_match: str | None) -> None:
        version = if_match and if_match.removeprefix("W/").strip('"')
        await front.site.edit(name, changes, version)
        await front.service.refresh_cameras()

    @app.get(_PATH)
    async def camera_settings(name: str, response: Response) -> dict[str, Any]:
        """The camera's table in the cameras file, with its sources hidden."""
        return answer(await front.site.settings_of(name), response)

    @app.patch(_PATH, dependencies=NEEDS_A_KEY, openapi_extra=taking())
    async def change_camera(
        name: str,
        request: Request,
        response: Response,
        if_match: IfMatch = None,
        if_none_match: IfNoneMatch = None,
    ) -> dict[str, Any]:
        """Add or change a camera, by a JSON merge patch: tables merge, and null removes a key."""
        changes = await json_in(front, request, dict[str, Any])
        for key in SOURCE_KEYS:
            if changes.get(key) == HIDDEN:
                del changes[key]
            elif changes.get(key) is not None:
                check_may_open(front, key)
        await edit(name, changes, ABSENT if if_none_match else if_match)
        return answer(await front.site.settings_of(name), response)

    @app.delete(_PATH, dependencies=NEEDS_A_KEY, status_code=204)
    async def remove_camera(name: str, if_match: IfMatch = None) -> None:
        """Its history stays."""
        await edit(name, None, if_match)
