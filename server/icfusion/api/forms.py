"""A request's body to its two frames."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

import pybase64
from fastapi import HTTPException
from multipart import MultipartError, MultipartSegment, PushMultipartParser, parse_options_header

from icfusion.errors import InputError

FIELDS = ("rgb", "ir")

_MULTIPART, _JSON = "multipart/form-data", "application/json"
_MOST_JSON_COMMAS = 100
_NETPBM = re.compile(rb"P[2356]\s")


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
    segments: list[MultipartSegment] = []
    pieces: list[bytes | bytearray] = []
    try:
        with PushMultipartParser(boundary) as parser:
            for event in (event for chunk in chunks if chunk for event in parser.parse(chunk)):
                if isinstance(event, MultipartSegment):
                    segments.append(event)
                    check_names(segment.name or "" for segment in segments)
                elif event is not None:
                    pieces.append(event)
                else:
                    name, content = segments[-1].name, b"".join(pieces)
                    pieces.clear()
                    if segments[-1].filename:
                        yield name, content
                    elif content:  # a form sends an empty part for a file that was not chosen
                        yield name, _text_field(name, content)
    except MultipartError as error:
        raise InputError("body", f"not valid multipart form data: {error}") from error


def _text_field(name: str, content: bytes) -> bytes:
    """A part with no file name is base64, or a file. Only a PGM or PPM file can be all ASCII."""
    is_text = content.isascii() and not _NETPBM.match(content)
    return from_base64(name, content.decode()) if is_text else content


def _json_parts(body: bytes) -> Iterator[tuple[str, bytes]]:
    # A long list would take many times its text's memory, only to be refused.
    if body.count(b",") > _MOST_JSON_COMMAS:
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
        return pybase64.b64decode(text + "=" * (-len(text) % 4), validate=True)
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
