"""The base of every value that is read from a file."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

_PLAINER = {"extra_forbidden": "unknown key", "tuple_type": "expected a list, in square brackets"}


class Value(BaseModel):
    """Immutable, and strict about keys, so that a typo is an error and not a silent default."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def explain(error: ValidationError) -> str:
    """One line that names each wrong key and what is wrong with it."""
    return explain_faults(error.errors())


def explain_faults(found: Iterable[Mapping[str, Any]]) -> str:
    faults = []
    for fault in found:
        key = ".".join(str(part) for part in fault["loc"])
        cause = _PLAINER.get(fault["type"], fault["msg"]).removeprefix("Value error, ")
        faults.append(f"{key}: {cause}" if key else cause)
    return "; ".join(faults)
