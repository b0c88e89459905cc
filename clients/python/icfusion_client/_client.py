"""The client."""

import os
import time
from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal, Self

import httpx

from icfusion_client._errors import FrameError, UnreachableError, error_for
from icfusion_client._frames import Frame, as_file
from icfusion_client._results import Result, parse_result


class Client:
    """Threads may share one.

    `api_key` defaults to `ICFUSION_API_KEY`. A server that is busy or still loading is asked
    again, when it says to, for up to `timeout` seconds.
    """

    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        *,
        api_key: str | None = None,
        timeout: float = 30.0,
    ) -> None:
        key = (api_key or os.environ.get("ICFUSION_API_KEY", "")).strip()
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._http = httpx.Client(base_url=url, headers=headers, timeout=timeout)
        self._timeout = timeout

    def detect(
        self,
        rgb: "Frame | None" = None,
        ir: "Frame | None" = None,
        *,
        threshold: float | None = None,
        classes: Sequence[str] | str | None = None,
        camera: str | None = None,
        palette: str | None = None,
        align: Literal["auto", "stretch"] | None = None,
        unit: str | None = None,
        frame_id: str | int | None = None,
        captured_at: str | float | datetime | None = None,
        channel_order: Literal["rgb", "bgr"] = "rgb",
    ) -> Result:
        """Each frame is a path, a file's bytes, a NumPy array or a Pillow image.

        `channel_order` describes arrays: OpenCV's are `bgr`. The rest is as for `POST /detect`.
        """
        if channel_order not in ("rgb", "bgr"):
            raise FrameError(f"channel_order: expected rgb or bgr, got {channel_order!r}")
        files = {
            field: as_file(frame, field, bgr=channel_order == "bgr")
            for field, frame in (("rgb", rgb), ("ir", ir))
            if frame is not None
        }
        options = {
            "threshold": threshold,
            "classes": classes
            if classes is None or isinstance(classes, str)
            else ",".join(classes),
            "camera": camera,
            "palette": palette,
            "align": align,
            "unit": unit,
            "frame_id": frame_id,
            "captured_at": captured_at.isoformat()
            if isinstance(captured_at, datetime)
            else captured_at,
        }
        query = {name: value for name, value in options.items() if value is not None}
        return parse_result(self._request("POST", "detect", files=files, params=query))

    def model(self) -> dict[str, Any]:
        """The model's labels, and the back end, device and precision that run it."""
        return self._request("GET", "model")

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _request(self, method: str, path: str, **arguments: Any) -> dict[str, Any]:
        deadline = time.monotonic() + self._timeout
        while True:
            try:
                response = self._http.request(method, path, **arguments)
            except httpx.HTTPError as error:
                raise UnreachableError(
                    f"no answer from {self._http.base_url.host}: {error}"
                ) from error
            if response.is_success and "json" in response.headers.get("content-type", ""):
                return dict(response.json())
            wait = response.headers.get("retry-after", "") if response.status_code == 503 else ""
            if not wait.isdigit() or time.monotonic() + int(wait) > deadline:
                raise error_for(response)
            time.sleep(max(int(wait), 0.1))
