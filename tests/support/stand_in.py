"""A loopback HTTP server that answers as a test tells it to, and remembers what it was asked."""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: dict
    authorization: str | None
    headers: dict = field(default_factory=dict, compare=False)


@dataclass
class StandIn:
    host: str = ""
    requests: list = field(default_factory=list)


@contextmanager
def stand_in(answer):
    """`answer` takes a Request and gives a status, headers and a body: text, or else JSON."""
    seen = StandIn()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            query = dict(parse_qsl(url.query))
            seen.requests.append(
                Request(
                    self.command, url.path, query, self.headers["Authorization"], dict(self.headers)
                )
            )
            status, headers, body = answer(seen.requests[-1])
            content = (body if isinstance(body, str) else json.dumps(body)).encode()
            self.send_response(status)
            for name, value in {"Content-Length": len(content), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(content)

        do_HEAD = do_GET

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        seen.host = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield seen
        finally:
            server.shutdown()
