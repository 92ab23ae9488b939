"""Hooks and access.yaml: what the HLD may do, and a source branch may not."""

import logging
import os
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from ringkit import yamlio
from ringkit.base.errors import RingkitError
from ringkit.base.redact import is_secret_name, secrets_in
from ringkit.git.repo import Git
from ringkit.git.urls import local_path
from ringkit.hld.components import misnamed, repeated_keys
from ringkit.hld.decode import decode
from ringkit.hld.paths import Folder
from ringkit.model.objects import Finding
from ringkit.model.settings import HookSettings
from ringkit.render.fetch.fetcher import Sources
from ringkit.render.node import Node
from ringkit.runtime import Runtime

log = logging.getLogger(__name__)

_ACCESS = "access.yaml"


class Hooks:
    def __init__(self, rt: Runtime, root: Path, settings: HookSettings) -> None:
        self._rt = rt
        self._root = root
        self._settings = settings

    def permit(self, node: Node) -> None:
        source = node.folder.checkout.source
        if source is not None and not self._settings.allows(source):
            raise node.component.error(
                f"'{node.component.name}' has hooks, and its source may not run any.",
                f"If you trust it, add {source} to hooks.allow in the HLD's ringkit.yaml.",
                "hooks",
            )

    def run(self, node: Node, hook: str) -> None:
        for command in filter(None, node.component.hooks.get(hook, ())):
            log.debug("Running the %s hook of %s", hook, node.component.name)
            done = self._rt.processes.run(
                ["sh", "-c", command], env=self._environ, cwd=node.folder.disk
            )
            said = "\n".join(filter(None, [done.text, done.stderr]))
            if not done.ok:
                raise node.component.error(
                    f"The {hook} hook of '{node.component.name}' exited {done.code}: {said}",
                    "Mend the hook. It gets no tokens.",
                    "hooks",
                    hook,
                )
            if said:
                log.info("%s hook of %s: %s", hook, node.component.name, said)

    @cached_property
    def _environ(self) -> dict[str, str]:
        """The environment less every secret, whether known by name, by value or by access.yaml."""
        environ = self._rt.environ
        named = {
            variable
            for folder, _, files in os.walk(self._root)
            if _ACCESS in files
            for variable in _variables(Path(folder, _ACCESS))
        }
        secrets = (*secrets_in(environ), *filter(None, map(environ.get, named)))
        return {
            name: value
            for name, value in environ.items()
            if not (is_secret_name(name) or name in named or name.startswith("GIT_CONFIG_"))
            and name not in ("GIT_ASKPASS", "SSH_AUTH_SOCK", "GIT_CONFIG_PARAMETERS")
            and not any(len(secret) >= 8 and secret in value for secret in secrets)
        }


def _variables(file: Path) -> list[str]:
    try:
        data = yamlio.load(file, str(file)).data
    except RingkitError:  # not every file of that name is Fabrikate's
        return []
    return (
        [name for name in data.values() if isinstance(name, str)] if isinstance(data, dict) else []
    )


def access_variables(folder: Folder) -> dict[str, str]:
    """The variable that the folder's access.yaml names for each repository."""
    if _ACCESS not in folder.names():
        return {}
    file = folder / _ACCESS
    # Bedrock's tools can list a repository twice. The last wins, as under Fabrikate.
    return decode(replace(yamlio.load(file.disk, file.shown), duplicates=()), dict[str, str])


def read_access(rt: Runtime, sources: Sources, folder: Folder) -> list[Finding]:
    """Give each repository in the folder's access.yaml the token in the variable that it names."""
    if _ACCESS not in folder.names():
        return list(misnamed(folder, _ACCESS))
    file = folder / _ACCESS
    if folder.checkout.source is not None:
        message = "Only the HLD's own access.yaml is read: a source cannot say where tokens go."
        return [Finding("ignored-key", message, "Move its entries to the HLD.", file.shown)]
    for url, variable in access_variables(folder).items():
        if not url.startswith(("https://", "http://")):
            log.warning(
                "%s gets no token: it is not an HTTP address.", url, extra={"file": file.shown}
            )
        elif token := rt.environ.get(variable, "").strip():
            sources.grant(url, token)
        else:
            log.warning(
                "%s is not set, so %s gets no token from it.",
                variable,
                url,
                extra={"file": file.shown},
            )
    return list(repeated_keys(yamlio.load(file.disk, file.shown)))


def git_source(git: Git, node: Node, source: str) -> str:
    """The address to fetch. A remote source may not reach the repositories on this machine."""
    path, above = local_path(source), node.folder.checkout.source
    if path is None:
        return source
    if above is not None and local_path(above) is None and not git.leads_to_folder(above):
        raise RingkitError(
            f"{above} names the local repository {source}.", "Give its https or ssh address."
        )
    if "://" in source or path.is_absolute():
        return source
    # Fabrikate clones from the top of the HLD.
    return str(node.folder.checkout.locate(source).resolve())
