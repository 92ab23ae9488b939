"""Helm 3 or 4 as a program."""

import json
import logging
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ringkit.base import limits
from ringkit.base.errors import Outage, RingkitError
from ringkit.base.process import Processes

log = logging.getLogger(__name__)

# YAML has no surrogate escapes and forbids or folds some raw characters, so only these are escaped.
_ESCAPED = re.compile("[\x7f-\uffff]")
# Helm lives for a moment, and by default spends a quarter of it collecting garbage.
_LAZY_COLLECTOR = {"GOGC": "800", "GOMEMLIMIT": "512MiB"}
_LOOPBACK = re.compile(r"oci://(localhost|127\.0\.0\.1|\[::1\])[:/]")


class HelmFailed(RingkitError):
    """Helm ran and said no."""


@dataclass(frozen=True)
class Helm:
    processes: Processes
    environ: Mapping[str, str]

    def program(self) -> str | None:
        return shutil.which("helm", path=self.environ.get("PATH"))

    def version(self) -> str:
        version = self._run(["version", "--template={{.Version}}"], "tell its version").strip()
        if not re.match(r"v?[34]\.", version):
            raise RingkitError(f"helm on PATH is version '{version}'.", "Install Helm 3 or 4.")
        return version

    def template(
        self,
        release: str,
        chart: Path,
        values: Mapping[str, Any],
        *,
        namespace: str = "",
        options: Sequence[str] = (),
        subject: str = "",
    ) -> str:
        """Render a local chart. Values go as JSON, in which a string cannot be misread."""
        subject = subject or release
        try:
            text = json.dumps(values, ensure_ascii=False, allow_nan=False)
        except ValueError:
            raise RingkitError(
                f"The config of {subject} holds .inf or .nan, which Helm cannot take.",
                "Put the value in quotes.",
            ) from None
        text = _ESCAPED.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
        flags = ["--values=-", f"--namespace={namespace or 'default'}", *options]
        argv = ["template", *flags, "--", release, str(chart.absolute())]
        return self._run(argv, f"render {subject}", text.encode(), "Mend the chart or its config.")

    def pull(self, repository: str, chart: str, version: str, folder: Path) -> Path:
        """Download a chart into an empty folder. `repository` is a URL or a name that helm has."""
        flags = [f"--destination={folder}", *([f"--version={version}"] if version else [])]
        if repository.startswith(("http://", "https://")):
            flags += [f"--repo={repository}"]
            wanted = chart
        else:
            flags += ["--plain-http"] if _LOOPBACK.match(repository) else []
            wanted = f"{repository.rstrip('/')}/{chart}".rstrip("/")
        task = f"fetch the chart '{chart}' {version or '(newest)'} from {repository}"
        self._run(["pull", *flags, "--", wanted], task, b"", "Check the source, path and version.")
        archive = next(folder.glob("*.tgz"), None)
        if archive is None:
            raise HelmFailed(f"helm could not {task}: it wrote no archive.")
        if archive.stat().st_size > limits.DOWNLOAD_BYTES:
            raise RingkitError(
                f"The chart '{chart}' from {repository} is larger than the limit of "
                f"{limits.DOWNLOAD_BYTES // limits.MB} MB.",
                "Leave large files out of the chart.",
            )
        return archive

    def _run(self, args: list[str], task: str, stdin: bytes = b"", remedy: str = "") -> str:
        program = self.program()
        if program is None:
            raise RingkitError(
                "helm is not on PATH.",
                "Install Helm 3 or 4 (https://helm.sh/docs/intro/install/); or install ringkit "
                "with its 'tools' extra and run 'ringkit demo', which fetches helm and says where.",
            )
        environ = {**_LAZY_COLLECTOR, **self.environ}
        done = self.processes.run([program, *args], env=environ, stdin=stdin)
        if not done.ok and args[0] == "template":
            # Helm exits 1 for a bad chart and for a passing fault alike. Only the first repeats.
            done = self.processes.run([program, *args], env=environ, stdin=stdin)
        said = done.stderr.replace("Use --debug flag to render out invalid YAML", "").strip()
        if not done.ok:
            absent = args[0] == "pull" and re.search(r"not found|\b40[134]\b", said, re.IGNORECASE)
            kind = HelmFailed if done.code == 1 and (absent or args[0] == "template") else Outage
            raise kind(
                f"helm could not {task}: {said or f'exit {done.code}'}",
                remedy or "Mend that, then run the command again.",
            )
        if said:
            log.log(
                logging.WARNING if args[0] == "template" else logging.DEBUG,
                "helm, asked to %s: %s",
                task,
                said,
            )
        try:
            return done.stdout.decode()
        except UnicodeDecodeError:
            raise HelmFailed(f"helm could not {task}: its output is not UTF-8.", remedy) from None
