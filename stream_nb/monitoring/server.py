"""The read-only HTTP server. Each client has a thread that reads the latest status and locks nothing."""

import ipaddress
import re
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from stream_nb.errors import StreamNbError
from stream_nb.monitoring.metrics import render_metrics
from stream_nb.monitoring.page import page_data, render_dashboard
from stream_nb.monitoring.status import STUCK_SECONDS, Status

_ADDRESS = re.compile(r"(?:(?:\[(?P<ipv6>[^\]]+)\]|(?P<host>[^:\s]+))?:)?(?P<port>[0-9]{1,5})")
_LOCAL_HOST_HEADER = re.compile(r"((.+\.)?localhost|[0-9.]+|\[.+\])?(:[0-9]+)?", re.IGNORECASE)
_TEXT = "text/plain; charset=utf-8"


@contextmanager
def serve(address: str, latest: Callable[[], Status | None], silence: Callable[[], float]) -> Iterator[str]:
    """Serve on `[HOST:]PORT`, and yield the URL. `silence` gives the seconds since the loop last turned."""
    match = _ADDRESS.fullmatch(address)
    if not match or int(match["port"]) > 65535:
        raise StreamNbError(f"--http {address!r} is no address: give PORT or HOST:PORT, such as 8000")
    host = match["ipv6"] or match["host"] or "127.0.0.1"
    try:
        server = _Server(host, int(match["port"]), latest, silence)
    except (OSError, TypeError) as error:
        cause = getattr(error, "strerror", error)
        raise StreamNbError(f"cannot listen on --http {address} ({cause}): choose another address") from error
    with server:
        threading.Thread(target=server.serve_forever, args=[0.1], name="http", daemon=True).start()
        try:
            yield f"http://{f'[{host}]' if match['ipv6'] else host}:{server.server_address[1]}/"
        finally:
            server.shutdown()


class _Server(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 64

    def __init__(
        self, host: str, port: int, latest: Callable[[], Status | None], silence: Callable[[], float]
    ) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), _Handler)
        self.host, self.latest, self.silence = host, latest, silence

    def answers_to(self, host_header: str) -> bool:
        """On loopback, refuse other names: a web site could point its own at us and read the figures."""
        if not ipaddress.ip_address(self.socket.getsockname()[0]).is_loopback:
            return True
        return bool(_LOCAL_HOST_HEADER.fullmatch(host_header)) or host_header.split(":")[0] == self.host


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 10

    def handle(self) -> None:
        with suppress(OSError):  # The client went away.
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        """Keep requests out of the run's log."""

    def do_GET(self) -> None:
        code, content_type, text = self._answer(self.path.partition("?")[0])
        body = text.encode()
        self.send_response(code)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_HEAD = do_GET

    def _answer(self, path: str) -> tuple[HTTPStatus, str, str]:
        status, silence = self.server.latest(), self.server.silence()
        if path == "/healthz":
            if silence > STUCK_SECONDS:
                return HTTPStatus.SERVICE_UNAVAILABLE, _TEXT, f"the loop has been stuck for {silence:.0f} s\n"
            return HTTPStatus.OK, _TEXT, "ok\n"
        if not self.server.answers_to(self.headers.get("Host", "")):
            return HTTPStatus.FORBIDDEN, _TEXT, "open this as localhost, or give --http a host to listen on\n"
        if path == "/metrics":
            return HTTPStatus.OK, CONTENT_TYPE_PLAIN_0_0_4, render_metrics(status, silence)
        if path == "/status.json":
            return HTTPStatus.OK, "application/json", page_data(status)
        if path == "/":
            return HTTPStatus.OK, "text/html; charset=utf-8", render_dashboard(status)
        return HTTPStatus.NOT_FOUND, _TEXT, "not found: try /, /metrics or /healthz\n"
