"""A running server, for the commands that measure one."""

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
