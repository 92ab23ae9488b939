"""Gives a source checkout its ring folder and pipeline, and proposes the service to the HLD."""

import logging
import posixpath
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import asdict

from ringkit import yamlio
from ringkit.base.errors import RingkitError, UsageError
from ringkit.base.files import shipped
from ringkit.changes.add_service import AddService
from ringkit.git.repo import is_commit
from ringkit.git.urls import checked_url
from ringkit.hld.components import FILES
from ringkit.hld.layout import RING_FOLDER
from ringkit.model import names
from ringkit.model.results import Proposal
from ringkit.proposals.propose import propose
from ringkit.render.fetch.fetcher import is_exact
from ringkit.render.rendering import Reference
from ringkit.setup import pipelines
from ringkit.setup.scaffold import (
    Ci,
    ci_for,
    files_in,
    for_a_runner,
    warn_if_out_of_reach,
    write_missing,
)
from ringkit.steps import source_repo
from ringkit.workspace.snapshot import Snapshot
from ringkit.workspace.workspace import Workspace

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ServiceOptions:
    name: str
    image: str
    port: int | None
    namespace: str | None
    ci: Ci | None
    chart: str | None
    chart_path: str | None
    chart_version: str | None
    dry_run: bool


class Added(Proposal, frozen=True):
    written: tuple[str, ...] = ()
    kept: tuple[str, ...] = ()


def add_service(workspace: Workspace, options: ServiceOptions) -> Added:
    name, image = names.checked_service(options.name), names.checked_repository(options.image)
    if not options.chart and (options.chart_path or options.chart_version):
        raise UsageError("--chart-path and --chart-version go with --chart.", "Pass --chart URL.")
    if options.namespace is not None and not names.is_label(options.namespace):
        remedy = "Use up to 63 lower-case letters, digits and '-'."
        raise UsageError(f"{options.namespace!r} cannot name a namespace.", remedy)
    base, rt = workspace.base, workspace.base.rt
    repo = source_repo.checkout(rt)
    if repo is None:
        raise RingkitError("This is not a git checkout.", "Run it in the service's repository.")
    folder = Path.cwd().resolve().relative_to(repo.path).as_posix()
    ring = posixpath.normpath(f"{folder}/{RING_FOLDER}")
    files: dict[str, str | bytes] = {}
    if any((repo.path / ring / each).exists() for each in FILES):
        found = source_repo.read_ring_folder(repo.path, ring)
        if found.service != name:
            raise RingkitError(
                f"{ring}/ is for the service '{found.service}'.",
                "Use that name; or, for another service of this repository, run this in its own "
                "folder.",
            )
        if found.image != image or options.port or options.chart:
            log.info("%s/ is kept as it is, so --image, --port and --chart change nothing.", ring)
    else:
        values: dict[str, Any] = {
            "serviceName": name,
            "majorVersion": names.DEFAULT_VERSION,
            "image": {"repository": image},
        }
        values |= {"port": options.port} if options.port else {}
        files |= {} if options.chart else files_in(shipped("charts") / "ring", f"{ring}/chart")
        files[f"{ring}/config/common.yaml"] = yamlio.dump({"config": values})
        # Last, since it marks the folder as whole.
        files[f"{ring}/component.yaml"] = yamlio.dump(
            {"name": name, "type": "helm", **_chart(base, options)}
        )
    ci = options.ci or ci_for(rt, repo.origin() or workspace.clone.url)
    if ci != "none":
        install = base.settings.install or pipelines.own_install() or ""
        files |= pipelines.source_files(
            ci,
            service=name,
            hld=for_a_runner(rt, workspace.clone.url),
            install=install,
            folder=folder,
        )
        warn_if_out_of_reach(install)
    proposal = propose(
        workspace, AddService(name, options.namespace or ""), dry_run=options.dry_run
    )
    written, kept = write_missing(repo.path, files, options.dry_run)
    fields = asdict(proposal)
    fields["changed"] |= bool(written)
    return Added(**fields, written=tuple(written), kept=tuple(kept))


def _chart(base: Snapshot, options: ServiceOptions) -> dict[str, str]:
    """The component's fields for its chart, pinned to what the address gives now."""
    url, path, version = options.chart, options.chart_path or "", options.chart_version or ""
    if not url:
        return {"path": "chart"}
    sources = base.resources.renderer.sources
    if not url.startswith("oci://"):
        url = checked_url(url)
        try:
            commit = (
                version
                if is_commit(version)
                else sources.resolve(Reference("git", url, "", version))
            )
        except RingkitError:
            if not (url.startswith(("http://", "https://")) and path) or url.endswith(".git"):
                raise
            log.debug("%s is not a git repository, so it is read as a Helm repository.", url)
        else:
            if not (
                sources.checkout(url, commit).locate(posixpath.normpath(path.lstrip("/")))
                / "Chart.yaml"
            ).exists():
                raise RingkitError(
                    f"{url} has no Chart.yaml in '{path or '.'}'.",
                    "Give its folder with --chart-path.",
                )
            return {"method": "git", "source": url, "path": path or ".", "version": commit}
    if not path:
        url, _, path = url.rstrip("/").rpartition("/")
    archive = base.rt.helm.pull(url, path, version, base.rt.folder("pull"))
    pinned = (
        version
        if is_exact(version)
        else re.sub(rf"^{re.escape(path.rpartition('/')[2])}-|\.tgz$", "", archive.name)
    )
    return {"method": "helm", "source": url, "path": path, "version": pinned}
