"""Resolves the component tree to its leaves, a level at a time so that fetches can be shared."""

import posixpath
from collections import Counter
from collections.abc import Collection, Hashable
from dataclasses import dataclass, replace
from pathlib import Path

from ringkit.base import limits
from ringkit.hld.components import component_file, read_component
from ringkit.hld.config import Config, read_config
from ringkit.hld.layout import RingEntry, is_ring
from ringkit.hld.paths import Folder, LocalTree
from ringkit.model.objects import Finding
from ringkit.render.fab_install import Installs, Phase
from ringkit.render.fetch.fetcher import Pins, Sources, is_exact
from ringkit.render.node import Draft, Node, blamed
from ringkit.render.rendering import CachedEntry
from ringkit.render.reuse import Reuse
from ringkit.render.trust import Hooks, read_access
from ringkit.runtime import Runtime


@dataclass(frozen=True)
class Scope:
    """How much of the tree to walk."""

    services: Collection[str] | None = None  # of the root's subcomponents; None for all
    phase: Phase = "both"


class Walk:
    def __init__(
        self,
        rt: Runtime,
        sources: Sources,
        hooks: Hooks,
        reuse: Reuse,
        stack: tuple[str, ...],
        scope: Scope,
        installed: set[Hashable],
    ) -> None:
        self._rt = rt
        self._sources = sources
        self._reuse = reuse
        self._stack = stack
        self._scope = scope
        self._pins = Pins(sources, reuse.last_pins)
        self.installs = Installs(rt, sources, self._pins, hooks, scope.phase, installed)
        self._count = 0
        self.nodes: list[Node] = []  # parents before children
        self.entries: list[str] = []  # the root's, disabled ones too
        self.rings: list[RingEntry] = []
        self.drafts: list[Draft] = []
        self.reused: dict[str, CachedEntry] = {}
        self.findings: list[Finding] = []

    def hld(self, root: Path) -> None:
        folder = Folder(LocalTree(root))
        component, findings = read_component(folder)
        self.findings += findings
        top = Node(component, folder, Config())
        if component.is_remote:
            # The root only points at the real one. Its own config still outranks that one's.
            self.findings += read_access(self._rt, self._sources, folder)
            config, findings = read_config(folder, self._stack)
            self.findings += findings
            if component.subcomponents:
                message = (
                    "A root with 'method: git' is replaced, so its subcomponents are not read."
                )
                self._note(
                    top, component.finding("ignored-key", message, "Remove one.", "subcomponents")
                )
            top = replace(top, component=replace(component, subcomponents=()), config=config)
            with blamed(component):
                top = self.installs.install(top)
                self.nodes.append(top)
                self._note_unpinned(top)
                top = self._opened(top)
        self.descend([top], loaded=True)

    def descend(self, level: list[Node], *, loaded: bool = False) -> None:
        """Walk from these entries, each of which still has its parent's folder."""
        while level:
            if not loaded:
                level = self._fresh(level)
                self.installs.prefetch([node for node in level if self._leads_to_git(node)])
            children = []
            for entry in level:
                with blamed(entry.component):
                    own = loaded or self._leads_to_component(entry)
                    node = self._visit(entry if loaded or not own else self._opened(entry), own)
                children += self._children(node)
            level, loaded = children, False

    def _leads_to_git(self, node: Node) -> bool:
        return node.component.is_remote or self._is_git_chart(node)

    def _is_git_chart(self, node: Node) -> bool:
        entry = node.component
        plain = (entry.type, entry.method) == ("helm", "git") and not entry.hooks
        return plain and not self.installs.has_chart(node)

    def _leads_to_component(self, node: Node) -> bool:
        entry = node.component
        if self._is_git_chart(node):
            # Bedrock's guide writes `type: helm` for a ring's folder, which is no chart.
            folder = self.installs.fetched(node)
            return "Chart.yaml" not in folder.names() and component_file(folder) is not None
        return entry.type == "component"

    def _fresh(self, level: list[Node]) -> list[Node]:
        """The entries that must be walked. The rest stand as they were published."""
        drafted = [
            replace(node, draft=Draft(node.service, node.origin, self._reuse.inputs_of(node)))
            if self._is_unit(node)
            else node
            for node in level
        ]
        starts = [new for new, old in zip(drafted, level, strict=True) if new is not old]
        self.reused |= self._reuse.standing(starts, self._pins)
        self.drafts += [n.draft for n in starts if n.draft and n.origin not in self.reused]
        return [node for node in drafted if node.origin not in self.reused]

    def _is_unit(self, node: Node) -> bool:
        entry = node.component
        # Inline subcomponents and static folders read the HLD's own files, which no key covers.
        local = entry.method == "local" or (entry.type, entry.method) == ("static", "git")
        return not (node.draft or node.twin or entry.subcomponents or local)

    def _opened(self, node: Node) -> Node:
        """The component that an entry leads to."""
        entry = node.component
        remote = entry.method == "git"
        folder = self.installs.fetched(node) if remote else entry.folder_from(node.folder)
        above = node.trail or (_identity(node.folder),)
        trail = (*above, _identity(folder))
        if trail[-1] in above:
            cycle = " -> ".join(trail[above.index(trail[-1]) :])
            raise entry.error(
                f"The components form a cycle: {cycle}.", "Remove one of the entries."
            )
        component, findings = read_component(folder, entry)
        self._note(node, *findings)
        if node.names:
            for key in ("hooks", "subcomponents"):
                if getattr(entry, key):
                    message = f"An entry that leads to a component cannot have {key} of its own."
                    remedy = f"Move them to {component.document.name}."
                    self._note(node, entry.finding("ignored-key", message, remedy, key))
        if component.is_remote:
            message = "Only the root, or an entry in 'subcomponents', can point at git."
            self._note(
                node, component.finding("ignored-key", message, "Make it an entry.", "method")
            )
        place = (*node.place, entry.name) if node.names else ()
        return replace(node, component=component, folder=folder, place=place, trail=trail)

    def _visit(self, node: Node, own_file: bool) -> Node:
        """Install one component. `own_file` is whether it has a folder and config of its own."""
        if own_file:
            self._note(node, *read_access(self._rt, self._sources, node.folder))
            if node.component.renders:
                self._note_unpinned(node)
        node = self.installs.install(node)
        if own_file:  # after the hooks, which may write it
            config, findings = read_config(node.folder, self._stack)
            self._note(node, *findings)
            self._note(node, *config.misplaced())
            node = replace(node, config=node.config + config)
        component = node.component
        names = [entry.name for entry in component.subcomponents]
        self._note(node, *node.config.unused(component.name, names, component.type == "helm"))
        self.nodes.append(node)
        return node

    def _children(self, parent: Node) -> list[Node]:
        children = []
        entries = parent.component.subcomponents
        names = Counter(entry.name for entry in entries)
        repositories = {**parent.repositories, **parent.component.repositories}
        for entry in entries:
            node = replace(
                parent,
                component=entry,
                config=parent.config.of(entry.name),
                names=(*parent.names, entry.name),
                repositories=repositories,
                twin=parent.twin or not entry.name or names[entry.name] > 1,
                content=None,
            )
            self._limit(node)
            if not parent.names:
                self.entries.append(entry.name)
            if node.config.disabled or not self._in_scope(node.service):
                continue
            # What lies within a unit is not seen once that is reused, so it never counts.
            if (
                len(parent.names) == 1
                and not node.draft
                and is_ring(node.service, entry, node.config)
            ):
                name = entry.name.removeprefix(f"{node.service}-")
                self.rings.append(RingEntry(node.service, name, entry, node.config))
            self._note_unpinned(node)
            children.append(node)
        return children

    def _in_scope(self, service: str) -> bool:
        return self._scope.services is None or service in self._scope.services

    def _limit(self, node: Node) -> None:
        self._count += 1
        if len(node.names) > limits.COMPONENT_DEPTH:
            cause = f"Components are nested deeper than the limit of {limits.COMPONENT_DEPTH}."
            raise node.component.error(cause, "Flatten the tree.")
        if self._count > limits.COMPONENTS:
            cause = f"The HLD has more components than the limit of {limits.COMPONENTS:,}."
            raise node.component.error(cause, "Split it into several HLDs.")

    def _note_unpinned(self, node: Node) -> None:
        entry = node.component
        loose = not entry.version if entry.method == "git" else not is_exact(entry.version)
        if loose and entry.method in ("git", "helm"):
            message = f"'{entry.name}' follows {entry.source} with no fixed version."
            remedy = "Set 'version' to a commit, a tag or an exact chart version."
            self._note(node, entry.finding("unpinned-source", message, remedy))

    def _note(self, node: Node, *findings: Finding) -> None:
        self.findings += findings
        if node.draft:
            node.draft.findings += findings


def _identity(folder: Folder) -> str:
    checkout = folder.checkout
    return checkout.show(posixpath.relpath(folder.disk.resolve(), checkout.root.resolve()))
