"""Adding, changing and removing cameras and their rules while the server runs."""

from typing import Annotated, Any

from fastapi import Depends, FastAPI, Header, HTTPException, Request, Response
from pydantic import TypeAdapter, ValidationError

from icfusion._values import explain
from icfusion.api.front import Front
from icfusion.api.uploads import Body
from icfusion.cameras.editing import HIDDEN, SOURCE_KEYS, Shown
from icfusion.errors import InputError, TooLargeError
from icfusion.serving.settings import api_key

_PATH = "/settings/cameras/{name:path}"
_MOST_BYTES = 256 << 10
_A_TABLE = {"required": True, "content": {"application/json": {"schema": {"type": "object"}}}}

IfMatch = Annotated[str | None, Header(description="An ETag. If it has changed since, a 412.")]


def _needs_a_key() -> None:
    if not api_key():
        raise HTTPException(403, "Authorization: editing needs a key. Set ICFUSION_API_KEY")


def _table_in(body: Body) -> dict[str, Any]:
    if body.size > _MOST_BYTES:
        raise TooLargeError("body", f"over the limit of {_MOST_BYTES >> 10} KiB")
    try:
        return TypeAdapter(dict[str, Any]).validate_json(b"".join(body.chunks))
    except ValidationError as error:
        raise InputError("body", explain(error)) from None


def add_routes(app: FastAPI, front: Front) -> None:
    guarded = [Depends(_needs_a_key)]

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

    @app.patch(_PATH, dependencies=guarded, openapi_extra={"requestBody": _A_TABLE})
    async def change_camera(
        name: str, request: Request, response: Response, if_match: IfMatch = None
    ) -> dict[str, Any]:
        """Add or change a camera, by a JSON merge patch: tables merge, and null removes a key."""
        async with front.admitted(request) as body:
            changes = _table_in(body)
        for key in SOURCE_KEYS:
            if changes.get(key) == HIDDEN:
                del changes[key]
            elif changes.get(key) is not None and not front.settings.allow_source_edits:
                raise HTTPException(403, f"{key}: start the server with --allow-source-edits")
        await edit(name, changes, if_match)
        return answer(await front.site.settings_of(name), response)

    @app.delete(_PATH, dependencies=guarded, status_code=204)
    async def remove_camera(name: str, if_match: IfMatch = None) -> None:
        """Its history stays."""
        await edit(name, None, if_match)
