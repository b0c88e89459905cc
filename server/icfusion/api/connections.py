"""Limits on a request's headers, which uvicorn would wait for, and store, without end."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from icfusion.api.problems import MEDIA_TYPE, Problem

HEADER_BYTES = 64 << 10
HEADER_SECONDS = 10.0


class BoundedHeaders(HttpToolsProtocol):
    _timer: asyncio.TimerHandle | None = None
    _in_headers = False
    _header_bytes = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._await_headers()

    def data_received(self, data: bytes | memoryview) -> None:
        super().data_received(data)
        if self._in_headers:
            # The parser holds an unfinished header. Only a pipelined request's may be overcounted.
            self._header_bytes += min(len(data), HEADER_BYTES)
            if self._header_bytes > HEADER_BYTES and not self.transport.is_closing():
                self.send_400_response("The headers are too large.")
        if self.cycle and self.cycle.response_complete:
            # The body of a request that was refused early has cancelled uvicorn's idle timer.
            self._await_headers()

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._stop_waiting()
        self._in_headers = True
        self._await_headers()

    def on_headers_complete(self) -> None:
        self._stop_waiting()
        size = len(self.url) + sum(len(name) + len(value) + 4 for name, value in self.headers)
        if size > HEADER_BYTES:
            raise ValueError("the headers are too large")  # uvicorn answers 400, and closes
        super().on_headers_complete()

    def send_400_response(self, msg: str) -> None:
        """As a problem document, like every other error."""
        problem = Problem(title="Bad Request", status=400, detail=msg)
        body = problem.model_dump_json(exclude_none=True)
        head = f"content-type: {MEDIA_TYPE}\r\ncontent-length: {len(body)}\r\nconnection: close"
        self.transport.write(f"HTTP/1.1 400 Bad Request\r\n{head}\r\n\r\n{body}".encode())
        self.transport.close()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_waiting()
        super().connection_lost(exc)

    def shutdown(self) -> None:
        idle = self.cycle is None or self.cycle.response_complete
        if idle and not self.transport.is_closing() and not self.transport.get_write_buffer_size():
            self.transport.abort()  # closing TLS would wait for a client that is not listening
        else:
            super().shutdown()

    def _await_headers(self) -> None:
        self._timer = self._timer or self.loop.call_later(HEADER_SECONDS, self.transport.close)

    def _stop_waiting(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer, self._in_headers, self._header_bytes = None, False, 0
