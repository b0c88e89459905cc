"""A running server, for the commands that measure one."""

import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx

from icfusion.errors import BackendError, InputError
from icfusion.results import Result
from icfusion.serving.settings import api_key

_Frame = Path | bytes | None


class Remote:
    def __init__(self, url: str) -> None:
        key = api_key()
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._http = httpx.Client(base_url=url, headers=headers, timeout=60)

    def model(self) -> Any:
        return self._request("GET", "model").json()

    def detect(self, rgb: _Frame, ir: _Frame, **options: object) -> Result:
        files = {
            field: frame.read_bytes() if isinstance(frame, Path) else frame
            for field, frame in (("rgb", rgb), ("ir", ir))
            if frame is not None
        }
        query = {name: value for name, value in options.items() if value is not None}
        answer = self._request("POST", "detect", files=files, params=query)
        return Result.model_validate_json(answer.content)

    def unrelated_pairs(self, camera: str | None) -> Callable[[_Frame, _Frame], Result]:
        """Gives every query of a pair, by a camera's profile and not as part of its time series."""
        frame_id = camera and uuid.uuid4().hex

        def detect(rgb: _Frame, ir: _Frame) -> Result:
            if camera:
                # A repeated id leaves the camera's state alone. Its first use does count, and
                # the server forgets ids, so RGB alone goes first: that teaches it no contrast.
                with suppress(InputError):
                    self.detect(rgb, None, threshold=1, camera=camera, frame_id=frame_id)
            return self.detect(rgb, ir, threshold=0, camera=camera, frame_id=frame_id)

        return detect

    def _request(self, method: str, path: str, **arguments: Any) -> httpx.Response:
        try:
            answer = self._http.request(method, path, **arguments)
        except httpx.HTTPError as error:
            raise BackendError(f"no answer from the server: {error}") from error
        if answer.is_success:
            return answer
        is_problem = "problem+json" in answer.headers.get("content-type", "")
        detail = answer.json()["detail"] if is_problem else answer.reason_phrase
        if answer.status_code == 422:
            raise InputError(*detail.split(": ", 1))
        raise BackendError(f"the server answered {answer.status_code}: {detail}")
