"""A request's body to its two frames. Nothing touches the disk."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

import pybase64
from fastapi import HTTPException, Request
from multipart import MultipartError, MultipartSegment, PushMultipartParser, parse_options_header
from starlette.requests import ClientDisconnect

from icfusion.api.settings import MAX_BODY_BYTES, Settings
from icfusion.errors import BusyError, InputError, TooLargeError

FIELDS = ("rgb", "ir")

_MULTIPART, _JSON = "multipart/form-data", "application/json"
_SLOW_AFTER_S = 1.0


def _schema(frame: dict[str, Any]) -> dict[str, Any]:
    properties = dict.fromkeys(FIELDS, frame)
    return {"schema": {"type": "object", "properties": properties, "additionalProperties": False}}


REQUEST_BODY = {
    "required": True,
    "content": {
        _MULTIPART: _schema({"type": "string", "format": "binary"}),
        _JSON: _schema({"type": ["string", "null"], "contentEncoding": "base64"}),
    },
}


@dataclass(eq=False)
class _Upload:
    began: float
    timer: asyncio.Timeout
    size: int = 0


class Uploads:
    """Reads bodies, within one limit for each and one for all together."""

    def __init__(self, settings: Settings) -> None:
        self._timeout_s = settings.upload_timeout_s
        self._free = settings.body_budget
        self._unfinished: set[_Upload] = set()

    @asynccontextmanager
    async def body_of(self, request: Request) -> AsyncIterator[list[bytes]]:
        _check_size(int(request.headers.get("content-length", 0)))
        if request.headers.get("content-encoding", "identity") != "identity":
            raise HTTPException(415, "Content-Encoding: compressed bodies are not taken")
        upload = _Upload(time.monotonic(), asyncio.timeout(self._timeout_s))
        chunks: list[bytes] = []
        try:
            await self._read(request, upload, chunks)
            yield chunks
        finally:
            chunks.clear()  # abandoned work may still be in a queue, holding this list
            self._free += upload.size

    async def _read(self, request: Request, upload: _Upload, chunks: list[bytes]) -> None:
        self._unfinished.add(upload)
        try:
            async with upload.timer:
                async for chunk in request.stream():
                    # Counted as they come, so that a client that only promises holds nothing.
                    upload.size += len(chunk)
                    self._free -= len(chunk)
                    _check_size(upload.size)
                    if self._free < 0 and not self._end_a_slow_one(upload):
                        raise BusyError("the server holds as many uploads as it can")
                    chunks.append(chunk)
        except TimeoutError:
            detail = f"body: still not received after {time.monotonic() - upload.began:.0f} s"
            raise HTTPException(408, detail, {"Connection": "close"}) from None
        except ClientDisconnect:
            raise HTTPException(400, "body: the client hung up") from None
        finally:
            self._unfinished.discard(upload)

    def _end_a_slow_one(self, asking: _Upload) -> bool:
        """When memory is short, the largest stalled upload gives way to one that is moving."""
        before = min(asking.began, time.monotonic() - _SLOW_AFTER_S)
        slow = [each for each in self._unfinished if each.began < before]
        slow = [each for each in slow if each.size >= -self._free and not each.timer.expired()]
        if not slow:
            return False
        largest = max(slow, key=lambda each: each.size)
        largest.timer.reschedule(0)
        self._free, largest.size = self._free + largest.size, 0
        return True


def _check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise TooLargeError("body", f"over the limit of {MAX_BODY_BYTES >> 20} MiB")


def frames_in(chunks: list[bytes], content_type: str) -> tuple[bytes | None, bytes | None]:
    """The RGB file and the thermal one."""
    kind, parameters = parse_options_header(content_type)
    if not any(chunks):
        raise InputError("rgb, ir", "no frame was sent")
    if kind == _MULTIPART:
        parts = _multipart_parts(chunks, parameters.get("boundary", ""))
    elif kind == _JSON:
        parts = _json_parts(b"".join(chunks))
    else:
        raise HTTPException(415, f"Content-Type: expected {_MULTIPART} or {_JSON}")
    frames = dict(parts)
    return frames.get("rgb"), frames.get("ir")


def _multipart_parts(chunks: list[bytes], boundary: str) -> Iterator[tuple[str, bytes]]:
    names: list[str] = []
    pieces: list[bytes | bytearray] = []
    try:
        with PushMultipartParser(boundary) as parser:
            for event in (event for chunk in chunks if chunk for event in parser.parse(chunk)):
                if isinstance(event, MultipartSegment):
                    names.append(event.name or "")
                    check_names(names)
                elif event is not None:
                    pieces.append(event)
                else:
                    yield names[-1], b"".join(pieces)
                    pieces.clear()
    except MultipartError as error:
        raise InputError("body", f"not valid multipart form data: {error}") from error


def _json_parts(body: bytes) -> Iterator[tuple[str, bytes]]:
    # A long list would take many times its text's memory, only to be refused.
    if body.count(b",") > 100:
        raise InputError("rgb, ir", "expected each file's bytes as one base64 string")
    try:
        # As pairs, so that a key given twice is seen.
        content = json.loads(body, object_pairs_hook=tuple)
    except (ValueError, RecursionError) as error:
        raise InputError("body", f"not valid JSON: {error}") from error
    if not isinstance(content, tuple):
        raise InputError("body", "expected a JSON object with rgb and ir")
    check_names(name for name, _ in content)
    for name, text in content:
        if text is not None:
            yield name, from_base64(name, text)


def from_base64(field: str, text: object) -> bytes:
    if not isinstance(text, str):
        raise InputError(field, "expected a file's bytes as a base64 string")
    if text.startswith("data:"):  # as browsers give it
        text = text.partition(",")[2]
    if "\n" in text:  # as the base64 command gives it
        text = "".join(text.split())
    try:
        return pybase64.b64decode(text, validate=True)
    except ValueError as error:
        raise InputError(
            field, "not valid base64. Send the file itself, not a path or URL"
        ) from error


def check_names(names: Iterable[str]) -> None:
    seen = set()
    for name in names:
        if name not in FIELDS:
            raise InputError(
                name, "unknown field. The frames are rgb and ir; options go in the URL"
            )
        if name in seen:
            raise InputError(name, "was sent twice")
        seen.add(name)
