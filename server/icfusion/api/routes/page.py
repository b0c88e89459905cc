"""The web page, and the sample pair that it offers."""

from functools import cache
from pathlib import Path
from typing import Any, Literal

from fastapi import FastAPI, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from icfusion.api.access import STATIC_PAGE
from icfusion.api.front import Front
from icfusion.sample import sample_files

_FOLDER = Path(__file__).parents[1] / "page"
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data: blob:; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-cache",
}
_samples = cache(sample_files)


class _Files(StaticFiles):
    """Browsers ask each time, so that an upgrade never mixes old modules with new."""

    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers.update(_HEADERS)
        return response


def add_routes(app: FastAPI, _: Front) -> None:
    @app.get("/", include_in_schema=False)
    async def home() -> Response:
        return FileResponse(_FOLDER / "index.html", headers=_HEADERS)

    @app.get(f"{STATIC_PAGE}/samples/{{name}}", include_in_schema=False)
    def sample(name: Literal["rgb.jpg", "ir.png"]) -> Response:
        return Response(_samples()[name], media_type="application/octet-stream")

    app.mount(STATIC_PAGE, _Files(directory=_FOLDER))
