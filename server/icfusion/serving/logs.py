"""The server's log: a line for each record, as JSON or as text with key=value fields."""

import json
import logging
from contextvars import ContextVar
from datetime import UTC, datetime

from icfusion.serving.settings import LogFormat, LogLevel

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


class _Formatter(logging.Formatter):
    def __init__(self, kind: LogFormat) -> None:
        super().__init__()
        self._kind = kind

    def format(self, record: logging.LogRecord) -> str:
        head = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat("T", "milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
        }
        fields = dict(getattr(record, "fields", {}))
        if name := request_id.get():
            fields["request_id"] = name
        if record.exc_info:
            fields["exception"] = self.formatException(record.exc_info)
        if self._kind == "json":
            return json.dumps(head | fields)
        # Fields may hold a client's text. Quoted, it cannot pass for a line of the log.
        quoted = [f"{key}={json.dumps(value)}" for key, value in fields.items()]
        return " ".join([*head.values(), *quoted])


def start_log(kind: LogFormat, level: LogLevel) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(kind))
    logging.basicConfig(handlers=[handler], force=True)
    logging.getLogger("icfusion").setLevel(level.upper())
