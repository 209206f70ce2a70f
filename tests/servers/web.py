"""A web server on loopback, which the Bluesky, Mastodon and feed servers build on."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qs, urlsplit


@dataclass
class Request:
    path: str
    query: dict
    headers: object

    def param(self, name, default=None):
        return self.query.get(name, [default])[0]


@dataclass
class Reply:
    status: int | None = 200
    """None writes the body as the whole answer, status line and all."""
    body: object = b""
    """Bytes, text, a JSON value, or an iterator of bytes to stream until the connection closes."""
    headers: dict = field(default_factory=dict)


class WebServer:
    def __init__(self, latency=0.0, tls=None):
        self.latency = latency
        self.pages = {}
        """By path: a Reply, or a function from the request to one."""
        self.fault = lambda request: None
        """May return a Reply to send in place of the real one."""
        self.requests = []
        self.connections = 0
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.owner = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.host = f"127.0.0.1:{self.port}"
        self.url = f"{'https' if tls else 'http'}://{self.host}"

    def __enter__(self):
        Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def settings(self):
        return {"quartile_private_hosts": self.host}

    @property
    def environment(self):
        return {name.upper(): value for name, value in self.settings.items()}

    def answer(self, request):
        page = self.pages.get(request.path, Reply(404, "<h1>Not found</h1>"))
        return page(request) if callable(page) else page


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        with suppress(OSError):
            raise


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self):
        super().setup()
        self.server.owner.connections += 1

    def do_GET(self):
        owner, url = self.server.owner, urlsplit(self.path)
        request = Request(url.path, parse_qs(url.query), self.headers)
        owner.requests.append(request)
        time.sleep(owner.latency)
        reply = owner.fault(request) or owner.answer(request)
        body, headers = reply.body, dict(reply.headers)
        if isinstance(body, dict | list):
            body = json.dumps(body)
            headers["Content-Type"] = "application/json; charset=utf-8"
        body = body.encode() if isinstance(body, str) else body
        whole = isinstance(body, bytes)
        self.close_connection = not (whole and reply.status)
        if reply.status:
            self.send_response(reply.status)
            for name, value in ({"Content-Length": len(body), **headers} if whole else headers).items():
                self.send_header(name, value)
            self.end_headers()
        for chunk in [body] if whole else body:
            self.wfile.write(chunk)

    def log_message(self, *_):
        pass
