"""What `fab install` does for a component: run its install hooks, and find its sources."""

import posixpath
import shutil
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Literal

from ringkit.base.files import write_whole
from ringkit.hld.paths import Folder
from ringkit.render.fetch.fetcher import Pins, Sources, git_reference
from ringkit.render.fetch.tree import Fetched, Installed, unpack
from ringkit.render.node import Node, blamed
from ringkit.render.trust import Hooks, git_source
from ringkit.runtime import Runtime

# Fabrikate's two commands, which hand over through components/ and helm_repos/; or both in one.
Phase = Literal["install", "generate", "both"]


class Installs:
    def __init__(
        self,
        rt: Runtime,
        sources: Sources,
        pins: Pins,
        hooks: Hooks,
        phase: Phase,
        done: set[Hashable],
    ) -> None:
        """`done` holds what the run has installed, since a hook need not bear running twice."""
        self._rt = rt
        self._sources = sources
        self._pins = pins
        self._hooks = hooks
        self._phase = phase
        self._done = done
        self._placed: dict[Hashable, Fetched] = {}
        self._own: set[Fetched] = set()  # the checkouts that hooks may change

    def prefetch(self, nodes: list[Node]) -> None:
        """Fetch the git sources of these nodes together."""

        def want(node: Node) -> tuple[str, str, str]:
            with blamed(node.component):
                path = posixpath.normpath(node.component.path.lstrip("/"))
                source, commit = self._pinned(node)
            return source, commit, "." if path.startswith("..") else path

        remote = [node for node in nodes if _key(node) not in self._placed]
        self._sources.prefetch(self._rt.each("Resolving sources", want, remote))

    def fetched(self, node: Node) -> Folder:
        """The folder that an entry with method git names."""
        checkout = self._placed.get(_key(node)) or self._sources.checkout(*self._pinned(node))
        return Folder(checkout).below(node.component.path)

    def has_chart(self, node: Node) -> bool:
        """Whether `fab install` has left this git chart in helm_repos/."""
        entry = node.component
        chart = (node.folder / "helm_repos" / entry.name).below(entry.path)
        return self._phase == "generate" and self._in_hld(node) and "Chart.yaml" in chart.names()

    def _in_hld(self, node: Node) -> bool:
        checkout = node.folder.checkout
        return checkout.source is None or isinstance(checkout, Installed)

    def _pinned(self, node: Node) -> tuple[str, str]:
        entry = node.component
        source = git_source(self._rt.git, node, entry.source)
        reference = git_reference(source, entry.branch, entry.version)
        if reference is None:
            return source, entry.version.lower()
        commit = self._pins.of(reference)
        node.depends_on(reference, commit)
        return source, commit

    def install(self, node: Node) -> Node:
        if node.component.hooks:
            node = self._hooked(node)
        if not node.hooks and self._phase == "both":
            return node
        mark = (node.folder.disk, node.component.keys)
        done = mark in self._done or (self._phase == "generate" and self._in_hld(node))
        self._done.add(mark)
        if not done:
            self._hooks.run(node, "before-install")
        node = self._laid_out(node, done)
        if not done:
            self._hooks.run(node, "after-install")
        return node

    def _hooked(self, node: Node) -> Node:
        self._hooks.permit(node)
        folder = node.folder
        if isinstance(folder.checkout, Fetched) and folder.checkout not in self._own:
            self._own.add(copy := folder.checkout.copy_at(self._rt.folder("hooks")))
            folder = Folder(copy, folder.path)
        if node.draft:
            node.draft.reusable = False
        commands = (command for hook in node.component.hooks.values() for command in hook)
        return replace(node, folder=folder, hooked=folder, hooks="\n".join([node.hooks, *commands]))

    def _laid_out(self, node: Node, done: bool) -> Node:
        """Put sources where Fabrikate puts them, if a hook may look there or they are there."""
        entry, checkout = node.component, node.folder.checkout
        if checkout.source is not None and checkout not in self._own:
            return node

        def laid(parent: str, name: str, fill: Callable[[Folder], object]) -> Folder | None:
            """The folder, filled anew unless it is installed; None where nothing needs it."""
            near = node.folder == node.hooked or parent in node.hooks
            if not near and (self._phase == "both" or parent not in node.folder.names()):
                return None
            folder = node.folder / parent / name
            there = folder.disk.is_dir()
            if not (near or there):
                return None
            if not (done and there):
                shutil.rmtree(folder.disk, ignore_errors=True)
                fill(folder)
            return folder

        def clone(owner: Node, parent: str) -> None:
            def fill(folder: Folder) -> None:
                checkout = self._sources.checkout(*self._pinned(owner))
                self._placed[_key(owner)] = checkout.copy_at(folder.disk)

            with blamed(owner.component):
                if folder := laid(parent, owner.component.name, fill):
                    found = Installed(
                        git_source(self._rt.git, owner, owner.component.source), folder
                    )
                    self._own.add(self._placed.setdefault(_key(owner), found))

        def pull(folder: Folder) -> None:
            archive = self._sources.chart(entry.source, entry.path, entry.version)
            unpack(archive, folder.disk.resolve(), entry.source, strip=1)

        def download(folder: Folder) -> None:
            write_whole((folder / f"{entry.name}.yaml").disk, self._sources.download(entry.source))

        for child in entry.subcomponents:
            if child.is_remote:
                clone(replace(node, component=child), "components")
        if entry.is_remote and not node.trail:  # the root, pointing at another
            clone(node, "components")
        elif (entry.type, entry.method) == ("helm", "git"):
            clone(node, "helm_repos")
        elif entry.method == "helm":
            return replace(node, content=laid("helm_repos", entry.name, pull))
        elif entry.method == "http":
            return replace(node, content=laid("components", entry.name, download))
        return node


def _key(node: Node) -> Hashable:
    return node.folder, node.component.keys
