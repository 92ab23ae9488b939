"""Copies a chart and its dependencies into a scratch folder, and fingerprints them."""

import contextlib
import gzip
import io
import os
import re
import zlib
from dataclasses import dataclass
from pathlib import Path

from ringkit import yamlio
from ringkit.base import limits
from ringkit.base.errors import RingkitError
from ringkit.base.memo import Memo
from ringkit.hld.paths import Folder
from ringkit.model.objects import dig, mappings
from ringkit.render.fetch.fetcher import Sources, is_exact
from ringkit.render.fetch.pinned import pull_chart
from ringkit.render.fetch.tree import too_large
from ringkit.render.node import Node
from ringkit.render.rendering import Reference, References, digest, fingerprint
from ringkit.runtime import Runtime

Files = dict[str, bytes]
Gathered = tuple[Files, References]
Dependency = tuple[str, str, str, int]  # name, version, repository, line


@dataclass(frozen=True)
class StagedChart:
    digest: str
    path: Path
    references: References  # the version ranges that were resolved


class Charts:
    def __init__(self, rt: Runtime, sources: Sources) -> None:
        self._rt = rt
        self._sources = sources
        self._staged: Memo[Path] = Memo()
        self._committed: Memo[Files] = Memo()

    def pulled(self, node: Node) -> StagedChart:
        entry = node.component
        archive, references = pull_chart(
            self._sources, node, entry.source, entry.path, entry.version
        )
        return self._stage({"chart.tgz": archive}, "chart.tgz", references)

    def gathered(self, node: Node, folder: Folder) -> StagedChart:
        # Helm gets a copy, so that it follows no link and two renders never write to one folder.
        files, references = self._with_dependencies(node, folder, (), {})
        return self._stage(files, ".", references)

    def _stage(self, files: Files, entry: str, references: References) -> StagedChart:
        name = fingerprint({path: digest(content) for path, content in files.items()})

        def write() -> Path:
            root = self._rt.folder("chart")
            for path, content in files.items():
                if path.endswith(".tgz"):
                    _refuse_bomb(content)
                (root / path).parent.mkdir(parents=True, exist_ok=True)
                (root / path).write_bytes(content)
            return root

        return StagedChart(name, self._staged.get(name, write) / entry, references)

    def _with_dependencies(
        self, node: Node, folder: Folder, above: tuple[str, ...], done: dict[str, Gathered]
    ) -> Gathered:
        # Charts that share dependencies can reach one chart along billions of paths.
        if folder.shown in done:
            return done[folder.shown]
        if folder.shown in above or len(above) > limits.COMPONENT_DEPTH:
            cycle = " -> ".join((*above, folder.shown))
            raise RingkitError(f"The charts form a cycle: {cycle}.", "Remove a dependency.")
        if "Chart.yaml" not in folder.names():
            raise RingkitError(f"{folder.shown} has no Chart.yaml.", "Correct the chart's path.")
        if folder.checkout.source is None or node.hooks:
            files = _read(folder)
        else:  # A commit's files cannot change.
            files = dict(self._committed.get(folder, lambda: _read(folder)))
        references: dict[Reference, str] = {}
        listing = "requirements.yaml" if "requirements.yaml" in files else "Chart.yaml"
        lock = "requirements.lock" if listing == "requirements.yaml" else "Chart.lock"
        locked = _dependencies(files, folder, lock)
        wanted = _locked(_dependencies(files, folder, listing), locked)
        for name, version, repository, line in wanted:
            versions = [each[1] for each in wanted if each[0] == name]
            if not repository or _vendored(files, folder, name, version, versions):
                continue
            try:
                if repository.startswith("file://"):
                    inner = folder / repository.removeprefix("file://")
                    found, used = self._with_dependencies(node, inner, (*above, folder.shown), done)
                    files |= {f"charts/{name}/{path}": content for path, content in found.items()}
                else:
                    alias = re.sub(r"^(@|alias:)", "", repository)
                    url = {**node.repositories, **node.component.repositories}.get(alias, alias)
                    archive, used = pull_chart(self._sources, node, url, name, version)
                    files[f"charts/{digest(archive)}.tgz"] = archive
                references.update(used)
                if len(files) > limits.COMPONENTS:
                    raise RingkitError(
                        f"The chart {folder.shown} has too many files, with its dependencies.",
                        f"Keep it under {limits.COMPONENTS:,}.",
                    )
                if sum(map(len, files.values())) > limits.DOWNLOAD_BYTES:
                    raise too_large(f"The chart {folder.shown}")
            except RingkitError as error:
                error.file, error.line = error.file or (folder / listing).shown, error.line or line
                raise
        done[folder.shown] = files, references
        return files, references


def _refuse_bomb(archive: bytes) -> None:
    size = 0
    # A file that is not an archive is left for Helm to report.
    with (
        contextlib.suppress(OSError, EOFError, zlib.error),
        gzip.open(io.BytesIO(archive)) as unpacked,
    ):
        while size <= limits.DOWNLOAD_BYTES and (chunk := unpacked.read(limits.MB)):
            size += len(chunk)
    if size > limits.DOWNLOAD_BYTES:
        raise RingkitError(
            "A chart's archive unpacks to more than the limit of "
            f"{limits.DOWNLOAD_BYTES // limits.MB} MB.",
            "Leave large files out of the chart.",
        )


def _dependencies(files: Files, folder: Folder, name: str) -> list[Dependency]:
    if b"dependencies" not in files.get(name, b""):
        return []
    shown = (folder / name).shown
    document = yamlio.parse(yamlio.decode(files[name], shown), shown)

    def text(index: int, key: str) -> str:
        return document.raw("dependencies", index, key) or ""

    found = []
    for n in range(len(mappings(document.data, "dependencies"))):
        if not re.fullmatch(r"\w[\w.-]*", text(n, "name")):
            remedy = "Use only letters, digits, '_', '-' and '.' in the dependency's name."
            raise document.error("This is not a chart's name.", remedy, "dependencies", n)
        line = document.line("dependencies", n)
        found.append((text(n, "name"), text(n, "version"), text(n, "repository"), line))
    return found


def _locked(listed: list[Dependency], locked: list[Dependency]) -> list[Dependency]:
    """Replace each range with its locked version. An aliased chart is in both lists repeatedly."""
    left, found = list(locked), []
    for name, version, repository, line in listed:
        lock = next((each for each in left if each[0] == name), None)
        if lock:
            left.remove(lock)
        settled = lock[1] if lock and not is_exact(version) else version
        found.append((name, settled, repository, line))
    return found


def _vendored(files: Files, folder: Folder, name: str, version: str, versions: list[str]) -> bool:
    """Whether charts/ has the dependency. Drops its archives that match none of `versions`."""
    for path in list(files):
        if packed := re.fullmatch(rf"charts/{re.escape(name)}-v?(\d+\.\d+.*)\.tgz", path):
            if not is_exact(version) or packed[1] == version.removeprefix("v"):
                return True
            if packed[1] not in (each.removeprefix("v") for each in versions):
                del files[path]
        elif re.fullmatch(r"charts/[^/]+/Chart\.yaml", path):
            shown = (folder / path).shown
            if dig(yamlio.parse(yamlio.decode(files[path], shown), shown).data, "name") == name:
                return True
    return False


def _read(top: Folder) -> Files:
    files: Files = {}
    size = 0
    pending = [("", top, top.disk)]
    while pending:
        prefix, folder, disk = pending.pop()
        if (
            prefix.count("/") > limits.COMPONENT_DEPTH
            or len(files) + len(pending) > limits.COMPONENTS
        ):
            raise RingkitError(
                f"The chart {top.shown} has too many files or levels.",
                "Remove any link that leads back to its own folder.",
            )
        for entry in os.scandir(disk):
            inner = folder / entry.name
            path = inner.disk if entry.is_symlink() else Path(entry.path)
            if path.is_dir():
                if entry.name != ".git":
                    pending.append((f"{prefix}{entry.name}/", inner, path))
            elif path.is_file():
                size += path.stat().st_size
                if size > limits.DOWNLOAD_BYTES:
                    raise too_large(f"The chart {top.shown}")
                files[prefix + entry.name] = path.read_bytes()
    return files
