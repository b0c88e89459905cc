"""A running server, for the commands that ask or measure one."""

import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import httpx

from icfusion.alarms import Alarm, Page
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

    def history(self, query: Mapping[str, Any]) -> Iterator[Alarm]:
        while True:
            page = Page.model_validate_json(self._request("GET", "events", params=query).content)
            yield from page.events
            if page.next is None:
                return
            query = {**query, "before": page.next}

    def alarms(self, query: Mapping[str, Any]) -> Iterator[Alarm]:
        """Once the server has answered, a restart is waited for, and nothing is skipped."""
        resume: dict[str, str] = {}
        while True:
            try:
                with self._http.stream(
                    "GET", "events/stream", params=query, headers=resume
                ) as answer:
                    if not (resume and answer.is_server_error):
                        for line in _checked(answer).iter_lines():
                            if line.startswith("id:"):
                                resume["Last-Event-ID"] = line[3:].strip()
                            elif line.startswith("data:"):
                                yield Alarm.model_validate_json(line[5:])
            except httpx.HTTPError as error:
                if not resume:
                    raise BackendError(f"no answer from the server: {error}") from error
            time.sleep(1)

    def picture(self, event: int) -> bytes:
        return self._request("GET", f"events/{event}/picture").content

    def _request(self, method: str, path: str, **arguments: Any) -> httpx.Response:
        try:
            return _checked(self._http.request(method, path, **arguments))
        except httpx.HTTPError as error:
            raise BackendError(f"no answer from the server: {error}") from error


def _checked(answer: httpx.Response) -> httpx.Response:
    if answer.is_success:
        return answer
    answer.read()
    is_problem = "problem+json" in answer.headers.get("content-type", "")
    detail = answer.json()["detail"] if is_problem else answer.reason_phrase
    if answer.status_code == 422:
        raise InputError(*detail.split(": ", 1))
    raise BackendError(f"the server answered {answer.status_code}: {detail}")
