"""The client for threads."""

import time
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from typing import Any, Self, Unpack

import httpx

from icfusion_client._calls import (
    RECONNECT_AFTER_S,
    BaseClient,
    Filters,
    Options,
    Pair,
    Search,
    Subscription,
    Tries,
    answer_in,
    check_is_stream,
)
from icfusion_client._frames import Frame, snapshot
from icfusion_client._results import Alarm, Result, parse_alarm, parse_result


class Client(BaseClient[httpx.Client]):
    """Threads may share one."""

    _kind = httpx.Client

    def detect(
        self, rgb: "Frame | None" = None, ir: "Frame | None" = None, **options: Unpack[Options]
    ) -> Result:
        """Each frame is a path, a file's bytes, a NumPy array or a Pillow image."""
        return parse_result(answer_in(self._send(self._detection(rgb, ir, options))))

    def map(
        self, pairs: Iterable[Pair], *, concurrency: int = 4, **options: Unpack[Options]
    ) -> "Results":
        """Each pair's result, in order. A pair that fails raises in its turn; you may go on."""
        return Results(self._started(pairs, concurrency, options))

    def events(self, camera: str) -> Iterator[Result]:
        """A camera's results as they come. A lost connection is opened again."""
        return (parse_result(each) for each in self._follow(self._camera_feed(camera)))

    def alarms(self, *, after: int | None = None, **filters: Unpack[Filters]) -> Iterator[Alarm]:
        """All cameras' alarms as they come, or from the one after this id. None is skipped."""
        return (parse_alarm(each) for each in self._follow(self._alarm_feed(after, filters)))

    def history(self, **search: Unpack[Search]) -> Iterator[Alarm]:
        """The stored alarms, newest first. Pages are fetched as they are needed."""
        page = None
        while tries := self._page(search, page):
            page = answer_in(self._send(tries))
            yield from map(parse_alarm, page["events"])

    def picture(self, alarm: Alarm | int) -> bytes:
        """A JPEG of both sensors at that moment."""
        return self._send(self._picture(alarm)).content

    def cameras(self) -> list[dict[str, Any]]:
        """Each camera's state."""
        return list(answer_in(self._send(self._tries("GET", "cameras")))["cameras"])

    def model(self) -> dict[str, Any]:
        """The model's labels, and the back end, device and precision that run it."""
        return dict(answer_in(self._send(self._tries("GET", "model"))))

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _follow(self, subscription: Subscription) -> Iterator[Any]:
        for tries in subscription.connections():
            response = self._send(tries, stream=True)
            with closing(response), suppress(httpx.TransportError):
                check_is_stream(response)
                yield from filter(None, map(subscription.content_of, response.iter_lines()))
            time.sleep(RECONNECT_AFTER_S)

    def _started(
        self, pairs: Iterable[Pair], concurrency: int, options: Options
    ) -> Iterator[Future[Result]]:
        window: deque[Future[Result]] = deque()
        with ThreadPoolExecutor(concurrency) as pool:
            for rgb, ir in pairs:
                window.append(pool.submit(self.detect, snapshot(rgb), snapshot(ir), **options))
                if len(window) == concurrency:
                    yield window.popleft()
            yield from window

    def _send(self, tries: Tries, *, stream: bool = False) -> httpx.Response:
        while True:
            outcome: httpx.Response | httpx.HTTPError
            try:
                outcome = self._http.send(tries.request(stream=stream), stream=stream)
                if outcome.is_success:
                    return outcome
                outcome.read()
            except httpx.HTTPError as error:
                outcome = error
            time.sleep(tries.wait_after(outcome))


class Results(Iterator[Result]):
    """Unlike a generator, it outlives an error."""

    def __init__(self, started: Iterator[Future[Result]]) -> None:
        self._started = started

    def __next__(self) -> Result:
        return next(self._started).result()
