"""The client for asyncio."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import aclosing, suppress
from typing import Any, Self, TypeVar, Unpack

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

_T = TypeVar("_T")


class AsyncClient(BaseClient[httpx.AsyncClient]):
    """As `Client`, with `await` and `async for`."""

    _kind = httpx.AsyncClient

    async def detect(
        self, rgb: "Frame | None" = None, ir: "Frame | None" = None, **options: Unpack[Options]
    ) -> Result:
        tries = await asyncio.to_thread(self._detection, rgb, ir, options)  # it may read files
        return parse_result(answer_in(await self._send(tries)))

    def map(
        self, pairs: Iterable[Pair], *, concurrency: int = 4, **options: Unpack[Options]
    ) -> "AsyncResults":
        if concurrency < 1:
            raise ValueError("concurrency must be 1 or more")
        return AsyncResults(self._started(pairs, concurrency, options))

    def events(self, camera: str) -> AsyncIterator[Result]:
        return self._follow(self._camera_feed(camera), parse_result)

    def alarms(
        self, *, after: int | None = None, **filters: Unpack[Filters]
    ) -> AsyncIterator[Alarm]:
        return self._follow(self._alarm_feed(after, filters), parse_alarm)

    async def history(self, **search: Unpack[Search]) -> AsyncIterator[Alarm]:
        page = None
        while tries := self._page(search, page):
            page = answer_in(await self._send(tries))
            for each in page["events"]:
                yield parse_alarm(each)

    async def picture(self, alarm: Alarm | int) -> bytes:
        return (await self._send(self._picture(alarm))).content

    async def cameras(self) -> list[dict[str, Any]]:
        return list(answer_in(await self._send(self._tries("GET", "cameras")))["cameras"])

    async def model(self) -> dict[str, Any]:
        return dict(answer_in(await self._send(self._tries("GET", "model"))))

    async def aclose(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def _follow(
        self, subscription: Subscription, parse: Callable[[Any], _T]
    ) -> AsyncIterator[_T]:
        for tries in subscription.connections():
            async with aclosing(await self._send(tries, stream=True)) as response:
                check_is_stream(response)
                with suppress(httpx.TransportError):
                    async for line in response.aiter_lines():
                        if content := subscription.content_of(line):
                            yield parse(content)
            await asyncio.sleep(RECONNECT_AFTER_S)

    async def _started(
        self, pairs: Iterable[Pair], concurrency: int, options: Options
    ) -> AsyncIterator[asyncio.Task[Result]]:
        window: deque[asyncio.Task[Result]] = deque()
        try:
            for rgb, ir in pairs:
                call = self.detect(snapshot(rgb), snapshot(ir), **options)
                window.append(asyncio.create_task(call))
                if len(window) == concurrency:
                    yield window.popleft()
            while window:
                yield window.popleft()
        finally:
            for task in window:
                task.cancel()

    async def _send(self, tries: Tries, *, stream: bool = False) -> httpx.Response:
        while True:
            outcome: httpx.Response | httpx.HTTPError
            try:
                outcome = await self._http.send(tries.request(stream=stream), stream=stream)
                if outcome.is_success:
                    return outcome
                await outcome.aread()
            except httpx.HTTPError as error:
                outcome = error
            await asyncio.sleep(tries.wait_after(outcome))


class AsyncResults(AsyncIterator[Result]):
    def __init__(self, started: AsyncIterator[asyncio.Task[Result]]) -> None:
        self._started = started

    async def __anext__(self) -> Result:
        return await (await anext(self._started))
