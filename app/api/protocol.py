"""Uvicorn's HTTP protocol, with a limit on a request's URL and headers.

Uvicorn keeps them in memory however long they grow, before the application has seen the request or its key.
"""

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_HEAD_BYTES = 256 * 1024


class LimitedProtocol(HttpToolsProtocol):
    # The bytes received since the parser last handed anything on. That covers the trailers of a chunked body too.
    _kept = 0

    def data_received(self, data: bytes) -> None:
        self._kept += len(data)
        super().data_received(data)
        if self._kept > MAX_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The URL and the headers are over the limit of {MAX_HEAD_BYTES:,} bytes.")

    def on_headers_complete(self) -> None:
        self._kept = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._kept = 0
        super().on_body(body)
