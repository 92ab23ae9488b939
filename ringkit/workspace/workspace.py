"""ringkit's own clone of the repository that a change is for."""

import logging
from collections.abc import Collection
from functools import cached_property
from pathlib import Path

from ringkit import yamlio
from ringkit.base.errors import Outage, RingkitError, suggest
from ringkit.forges import Forge, forge_for
from ringkit.git.history import History
from ringkit.git.repo import unreachable
from ringkit.git.urls import checked_url
from ringkit.hld.layout import Layout
from ringkit.hld.paths import Folder
from ringkit.hld.settings import Stack, read_settings, stacks
from ringkit.model.names import environment_folder
from ringkit.model.pulls import BRANCH_PREFIX
from ringkit.model.settings import Settings
from ringkit.publish.manifest_repo import ManifestRepo
from ringkit.render.fetch.access import read_access
from ringkit.render.fetch.fetcher import Sources
from ringkit.render.renderer import Job, Renderer
from ringkit.render.rendering import Rendering
from ringkit.render.walk import Scope
from ringkit.runtime import Runtime

log = logging.getLogger(__name__)

_SEEN = "refs/remotes/origin/"


class Site:
    def __init__(
        self, rt: Runtime, url: str, base: str | None = None, manifests: str | None = None
    ) -> None:
        """`base` is the branch that pull requests go into; by default the default branch."""
        self.url = checked_url(url)
        self.rt = rt.at(self.url)
        self.repo = self.rt.git.create(rt.folder("site"))
        self.root = self.repo.path
        self.renderer = Renderer(self.rt)
        self.manifests = manifests or rt.environ.get("RINGKIT_MANIFESTS")
        remote = self.rt.git.remote(self.url)
        self.base = base or remote.default_branch or ""
        if self.base not in remote.branches:
            if remote.branches:
                cause = (
                    f"{self.url} has no branch '{base}'."
                    if base
                    else f"{self.url} has no default branch."
                )
                raise RingkitError(cause, suggest(base or "", remote.branches))
            raise RingkitError(f"{self.url} is empty.", "Commit and push its files first.")
        self._renders: dict[tuple[str, frozenset[str]], list[Rendering]] = {}
        self.refresh()

    def refresh(self) -> None:
        """Fetch the base and ringkit's branches, and check the base out."""
        wanted = (self.base, f"{BRANCH_PREFIX}*")
        refspecs = [f"+refs/heads/{name}:{_SEEN}{name}" for name in wanted]
        # A branch that is deleted during the fetch can fail it.
        for last in (False, True):
            done = self.repo.attempt(
                "fetch", "-q", "--prune", "--no-tags", "--", self.url, *refspecs
            )
            if done.ok:
                break
            if last:
                raise unreachable(self.url, done)
        listing = self.repo.run("for-each-ref", "--format=%(objectname) %(refname)", _SEEN)
        pairs = (line.split(" ", 1) for line in listing.split("\n"))
        self.heads = {name.removeprefix(_SEEN): commit for commit, name in pairs}
        self.move_to(self.heads[self.base])

    def move_to(self, commit: str) -> None:
        """Take this commit as the base's tip."""
        self.tip = commit
        self.base_tree = self.repo.run("rev-parse", f"{commit}^{{tree}}")
        self.restore(self.base_tree)
        self._settings: Settings | RingkitError
        try:
            self._settings = read_settings(self.root)
        except RingkitError as error:
            error.cause = f"On {self.base}: {error.cause}"
            self._settings = error
        # Fetched after the HLD, a source's history holds every commit that the HLD names.
        self._histories: dict[str, History] = {}

    @property
    def settings(self) -> Settings:
        """The base's. A fault in them is raised only here, so that `check` can pass its mending."""
        if isinstance(self._settings, RingkitError):
            raise self._settings
        return self._settings

    def snapshot(self) -> str:
        """The tree of the files as they are now."""
        self.repo.run("add", "--all", "--force")
        return self.repo.run("write-tree")

    def restore(self, tree: str) -> None:
        self.repo.run("read-tree", "--reset", "-u", tree)
        self.repo.run("clean", "-qfdx")
        self.renderer.installed.clear()

    def editor(self, file: Folder) -> yamlio.Editor:
        if not file.disk.resolve().is_relative_to(self.root):
            raise RingkitError(f"{file.shown} is outside the repository.", "Move it inside.")
        return yamlio.Editor(file.disk, file.shown)

    @cached_property
    def forge(self) -> Forge:
        rt = self.rt
        return forge_for(
            self.url,
            git=rt.git,
            environ=rt.environ,
            scratch=rt.scratch,
            settings=self.settings.forge,
            http=rt.http,
        )

    @property
    def stacks(self) -> tuple[Stack, ...]:
        return stacks(self.settings, self.rt.environ)

    def hld(self, stack: Stack = ()) -> Layout:
        """The HLD as its files are now; with no stack, only common config is read."""
        return Layout(self.root, stack)

    def sources_of(self, service: Folder) -> Sources:
        """The run's sources, with the tokens that the HLD gives this service's."""
        sources = self.renderer.sources
        for folder in (Folder(service.checkout), service):
            read_access(self.rt, sources, folder)
        return sources

    def history(self, service: Folder, source: str) -> History:
        if source not in self._histories:
            git = self.sources_of(service).git
            self._histories[source] = History(git, self.rt.folder("history"), source)
        return self._histories[source]

    @cached_property
    def store(self) -> ManifestRepo | None:
        """The manifest repository, if one is set and can be read."""
        if not (url := self.manifests or self.settings.manifests):
            return None
        try:
            return ManifestRepo(self.rt, url, self.settings.manifests_branch)
        except RingkitError as error:
            log.warning("What is published is not known: %s", error)
            return None

    def prepare(self, service: Folder, source: str) -> None:
        """Fetch side by side what a release would otherwise wait for in turn."""
        tasks = (
            lambda: self.history(service, source),
            lambda: self.store,
            self.renderer.helm_version,
        )
        self.rt.each("Fetching", lambda task: task(), tasks)

    def job(self, stack: Stack, services: Collection[str] = (), root: Path | None = None) -> Job:
        previous = self.store.rendering(environment_folder(stack)) if self.store else None
        return Job(root or self.root, self.settings, stack, previous, Scope(services))

    def render(self, services: Collection[str], tree: str | None = None) -> list[Rendering]:
        """These services in each environment, from this tree or from the files as they are now."""
        key = (tree or self.snapshot(), frozenset(services))
        if key not in self._renders:
            now = self.snapshot() if tree else key[0]
            if key[0] != now:
                self.restore(key[0])
            try:
                known = [name for name in services if self.hld().component.entry(name)]
                self._renders[key] = [
                    self.renderer.render(self.job(stack, known)) for stack in self.stacks
                ]
            finally:
                self.restore(now)  # which also removes whatever hooks left
        return self._renders[key]

    def before(self, services: Collection[str]) -> list[Rendering] | None:
        """The base's rendering; None if it has none, which the change may be about to mend."""
        try:
            return self.render(services, self.base_tree)
        except Outage:
            raise
        except RingkitError as error:
            log.warning("%s does not render as it stands: %s", self.base, error)
            return None
