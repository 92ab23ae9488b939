import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from ringkit.base.http import Http


def test_calls_share_a_connection_but_no_cookie_or_token():
    calls = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            calls.append(
                (self.client_address, self.headers["Cookie"], self.headers["Authorization"])
            )
            self.send_response(200)
            self.send_header("Set-Cookie", "session=1")
            self.send_header("Content-Length", "2")
            self.end_headers()
            self.wfile.write(b"{}")

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        http, url = Http(), f"http://127.0.0.1:{server.server_port}/"
        try:
            http.request("GET", url, authorization="Bearer one")
            http.request("GET", url)
        finally:
            server.shutdown()
    client = calls[0][0]
    assert calls == [(client, None, "Bearer one"), (client, None, None)]
