"""Finds the repositories that a command is about."""

from pathlib import Path

from ringkit.base.errors import UsageError
from ringkit.hld.components import FILES
from ringkit.runtime import Runtime
from ringkit.workspace.workspace import Site


def own_origin(rt: Runtime) -> str | None:
    """The origin of the HLD checkout that the command runs in."""
    repo = rt.git.around(Path.cwd())
    return repo.origin() if repo and any((repo.path / name).exists() for name in FILES) else None


def hld_site(rt: Runtime, hld: str | None, manifests: str | None = None) -> Site:
    if not (url := hld or own_origin(rt)):
        raise UsageError("No HLD is given.", "Pass --hld URL, or set RINGKIT_HLD.")
    return Site(rt, url, manifests=manifests)
