"""Runs ringkit with one fault planned for its Nth external call."""

import contextlib
import os
import re
import shlex
import shutil
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.support import forks
from tests.support.shell import write
from tests.support.standins import GitHub

SCRIPT = Path(__file__).with_name("gate.sh")
SIGNALS = {"term": signal.SIGTERM, "kill": signal.SIGKILL}


@dataclass(frozen=True)
class Call:
    number: int
    pid: int
    kind: str  # git, helm, forge, registry or disk
    words: str

    @property
    def far(self):
        talks = self.kind == "git" and re.search(r" (fetch|push|ls-remote) ", self.words)
        return bool(talks) or self.kind in ("forge", "registry")

    @property
    def writes(self):
        if self.kind == "forge":
            return not self.words.startswith("GET")
        return self.kind == "git" and " push " in self.words


@dataclass(frozen=True)
class Run:
    code: int
    stdout: str
    stderr: str
    calls: list[Call]
    survivors: list[Call]  # still running when ringkit had ended


class Gate:
    """The faults are:

    fail    the call fails, and does nothing
    outage  so does each later call over the network
    lost    the call does its work, and then fails
    hang    the call never ends
    term    ringkit gets SIGTERM during the call
    kill    ringkit gets SIGKILL during the call
    """

    def __init__(self, sh, folder):
        self.sh, self.folder = sh, Path(folder)
        for name in ("git", "helm"):
            words = [SCRIPT, folder, name, shutil.which(name, path=sh.env["PATH"])]
            text = f'#!/bin/sh\nexec {shlex.join(map(str, words))} "$@"\n'
            (write(self.folder, {name: text}) / name).chmod(0o755)
        self._plan(0, "none")

    def _plan(self, number, fault):
        write(self.folder, {"count": "0\n", "plan": f"{number} {fault}\n", "calls": "", "held": ""})

    def passes(self, *words):
        """For a server: 0 to go on, 1 to refuse, 2 to act and then hang up."""
        return subprocess.run([SCRIPT, self.folder, *words], capture_output=True).returncode

    def run(self, args, cwd, number=0, fault="none", env=None):
        self._plan(number, fault)
        # One job at a time, so that the Nth call is the same in every run.
        own = {"PATH": f"{self.folder}:{self.sh.env['PATH']}", "RINGKIT_JOBS": "1"}
        held = self.folder / "held"
        disk = (str(self.sh.root), [SCRIPT, self.folder, "disk"])
        process = forks.Run(args, cwd, self.sh.env | own | (env or {}), disk=disk)
        try:
            if fault in SIGNALS:
                while not (process.ends_within(0.01) or held.read_text()):
                    pass
                process.signal(SIGNALS[fault])
            done = process.finish(120)
        finally:
            process.signal(signal.SIGKILL)
            entries = (self.folder / "calls").read_text().split("\0")[:-1]
            rows = (f"{entry} ".split(" ", 2) for entry in entries)
            calls = [Call(n, int(pid), *rest) for n, (pid, *rest) in enumerate(rows, 1)]
            programs = [call for call in calls if call.kind in ("git", "helm")]
            survivors = [call for call in programs if is_running(call.pid)]
            if held.read_text():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(int(held.read_text()), signal.SIGKILL)
            self._plan(0, "none")
        return Run(done.returncode, done.stdout, done.stderr, calls, survivors)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] not in "ZX"
    except (FileNotFoundError, ProcessLookupError):
        return False


class Server(GitHub):
    """A forge and a registry behind the gate."""

    digest = "sha256:" + "5" * 64

    def __init__(self, folder, gate):
        super().__init__(folder)
        self.gate = gate
        self.tags = set()

    def answer(self, method, target, headers, body):
        if ".git/" in target:
            return super().answer(method, target, headers, body)
        registry = target.startswith("/v2/")
        verdict = self.gate.passes("registry" if registry else "forge", method, target)
        if verdict < 0:  # it was held until ringkit had gone
            return None
        if verdict == 1:
            return 503, {"message": "Unavailable"}, {}
        if not registry:
            reply = super().answer(method, target, headers, body)
        elif target.rpartition("/")[2] in self.tags:
            reply = 200, b"", {"Docker-Content-Digest": self.digest}
        else:
            reply = 404, {"errors": [{"code": "MANIFEST_UNKNOWN"}]}, {}
        return None if verdict else reply
