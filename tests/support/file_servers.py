"""Files and git repositories over HTTP on loopback."""

import base64
import os
import subprocess
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer


class _Files(SimpleHTTPRequestHandler):
    def log_message(self, *args):
        pass


@contextmanager
def serving_files(folder, handler=_Files):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(handler, directory=str(folder))) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def serving_git(folder, passwords, faults=()):
    """Gives the address, and a set of each (repository, password) that was sent.

    `faults` holds a status for each request in turn, or None for one that is served.
    """
    faults = iter(faults)
    seen = set()

    class Git(_Files):
        def do_GET(self):
            path, _, query = self.path.partition("?")
            body = self.rfile.read(int(self.headers["Content-Length"] or 0))
            login = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic "))
            name, password = path.split("/")[1], login.decode().partition(":")[2]
            seen.add((name, password))
            if status := next(faults, None):
                self.send_error(status)
                return
            if passwords.get(name, password) != password:
                self.wfile.write(b"HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm=git\r\n\r\n")
                return
            env = {
                "PATH": os.environ["PATH"],
                "GIT_PROJECT_ROOT": self.directory,
                "GIT_HTTP_EXPORT_ALL": "1",
                "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
                "PATH_INFO": path,
                "QUERY_STRING": query,
                "REQUEST_METHOD": self.command,
                "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            }
            done = subprocess.run(["git", "http-backend"], input=body, env=env, capture_output=True)
            self.wfile.write(b"HTTP/1.0 200 OK\r\n" + done.stdout)

        do_POST = do_GET

    with serving_files(folder, Git) as url:
        yield url, seen
