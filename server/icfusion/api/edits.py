"""What the routes that change a site share: they need a key, and take a small JSON body."""

from typing import Any

from fastapi import Depends, HTTPException, Request
from pydantic import BaseModel, TypeAdapter, ValidationError

from icfusion._values import explain
from icfusion.api.front import Front
from icfusion.errors import InputError, TooLargeError
from icfusion.serving.settings import api_key

_MOST_BYTES = 256 << 10


def _needs_a_key() -> None:
    if not api_key():
        raise HTTPException(403, "Authorization: editing needs a key. Set ICFUSION_API_KEY")


NEEDS_A_KEY = [Depends(_needs_a_key)]


def check_may_open(front: Front, key: str) -> None:
    """`key` names a source, or its options."""
    if not front.settings.allow_source_edits:
        raise HTTPException(403, f"{key}: start the server with --allow-source-edits")


async def json_in[T](front: Front, request: Request, kind: type[T]) -> T:
    """FastAPI's own reading of a body has no limit on its size or its time."""
    async with front.admitted(request) as body:
        if body.size > _MOST_BYTES:
            raise TooLargeError("body", f"over the limit of {_MOST_BYTES >> 10} KiB")
        try:
            return TypeAdapter(kind).validate_json(b"".join(body.chunks))
        except ValidationError as error:
            raise InputError("body", explain(error)) from None


def taking(kind: type[BaseModel] | None = None) -> dict[str, Any]:
    """The OpenAPI entry of a route that uses `json_in`. Without a `kind`, it takes any table."""
    schema = {"type": "object"}
    if kind:  # the kinds that it refers to are also those of answers, so the document has them
        schema = kind.model_json_schema(ref_template="#/components/schemas/{model}")
        schema.pop("$defs", None)
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}
