"""Runs the command line in a fork of a process that has imported it, which halves a run's cost.

Each run still has its own process, arguments, environment and folder.
"""

import atexit
import functools
import gc
import importlib
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import traceback
from pathlib import Path

_SECONDS = 240
_STARTING = threading.Lock()


@functools.cache
def _server(network):
    """One for each network namespace, since a fork stays in its parent's."""
    ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    child = subprocess.Popen([sys.executable, "-P", __file__], stdin=theirs)
    theirs.close()
    atexit.register(child.wait)
    atexit.register(ours.close)
    return ours


def run(args, cwd, env, stdin):
    args = [str(word) for word in args]
    with _STARTING:
        server = _server(Path("/proc/thread-self/ns/net").readlink())
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "stdin").write_text(stdin)
        (folder / "call").write_text(json.dumps([args, str(cwd), env], default=str))
        ours, theirs = socket.socketpair()
        with ours:
            with theirs:
                socket.send_fds(server, [name.encode()], [theirs.fileno()])
            code = ours.recv(8)  # nothing, if the run was killed
        said = [(folder / stream).read_text() for stream in ("stdout", "stderr")]
    return subprocess.CompletedProcess(args, int(code or -1), *said)


def _serve():
    from ringkit.cli.main import SECTIONS, main

    commands = {name.replace("-", "_") for names in SECTIONS.values() for name in names}
    for module in ("requests", *(f"ringkit.cli.commands.{name}" for name in commands)):
        importlib.import_module(module)
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    requests = socket.socket(fileno=os.dup(0))
    while True:
        name, replies, _, _ = socket.recv_fds(requests, 4096, 1)
        if not name:
            return
        if not os.fork():
            requests.close()
            os.write(replies[0], str(_call(main, Path(name.decode()))).encode())
            os._exit(0)
        os.close(replies[0])


def _call(main, folder):
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.alarm(_SECONDS)
    for number, stream in enumerate(("stdin", "stdout", "stderr")):
        os.dup2(os.open(folder / stream, os.O_RDWR | os.O_CREAT), number)
    args, cwd, env = json.loads((folder / "call").read_text())
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    try:
        os.chdir(cwd)
        return main(args, prog_name="ringkit")
    except SystemExit as end:
        return end.code
    except BaseException:
        traceback.print_exc()
        return 1
    finally:
        sys.stdout.flush()
        sys.stderr.flush()


if __name__ == "__main__":
    _serve()
