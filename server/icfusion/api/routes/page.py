"""The web page, and the sample pair that it offers."""

from functools import cache
from pathlib import Path
from typing import Literal

from fastapi import FastAPI, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from icfusion.api.access import STATIC_PAGE
from icfusion.api.front import Front
from icfusion.sample import sample_files

_FOLDER = Path(__file__).parents[1] / "page"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cache-Control": "no-cache",
}
_samples = cache(sample_files)


def add_routes(app: FastAPI, _: Front) -> None:
    @app.get("/", include_in_schema=False)
    async def home() -> Response:
        return FileResponse(_FOLDER / "index.html", headers=_HEADERS)

    @app.get(f"{STATIC_PAGE}/samples/{{name}}", include_in_schema=False)
    def sample(name: Literal["rgb.jpg", "ir.png"]) -> Response:
        return Response(_samples()[name], media_type="application/octet-stream")

    app.mount(STATIC_PAGE, StaticFiles(directory=_FOLDER))
