"""Renders an HLD: walk the tree, render the leaves that changed, add the routes."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from pathlib import Path

from ringkit.base.errors import RingkitError, suggest
from ringkit.hld.components import Component
from ringkit.hld.config import Config
from ringkit.hld.paths import Folder, LocalTree
from ringkit.model.names import environment_folder
from ringkit.model.objects import Finding
from ringkit.model.settings import Settings
from ringkit.render.fetch.fetcher import Sources
from ringkit.render.leaves import Leaves
from ringkit.render.node import Node, blamed
from ringkit.render.rendering import ROUTES, Output, Rendering
from ringkit.render.reuse import Reuse, unit_of
from ringkit.render.routes import route_outputs
from ringkit.render.trust import Hooks, read_access
from ringkit.render.walk import Scope, Walk
from ringkit.runtime import Runtime


@dataclass(frozen=True)
class Job:
    root: Path
    settings: Settings
    stack: tuple[str, ...]
    previous: Rendering | None = None  # what is reused, and what stands for services out of scope
    scope: Scope = Scope()  # noqa: RUF009 (it is frozen)
    full: bool = False  # reuse nothing

    @property
    def folder(self) -> str:
        return environment_folder(self.stack)


class Renderer:
    """Its renders share what they fetch and what they template."""

    def __init__(self, rt: Runtime) -> None:
        self._rt = rt
        self.sources = Sources(rt)
        self.templated: list[str] = []  # the files for which Helm ran
        self.installed: set[Hashable] = set()  # to be cleared when what hooks made is removed

    def render(self, job: Job) -> Rendering:
        walk, hooks, reuse = self._prepare(job)
        walk.hld(job.root)
        previous = job.previous or Rendering(job.folder)
        known = {*walk.entries, *(output.service for output in previous.outputs.values())} - {""}
        for service in job.scope.services or ():
            if service not in known:
                raise RingkitError(f"The HLD has no service '{service}'.", suggest(service, known))

        def kept(service: str) -> bool:
            return (
                bool(service)
                and job.scope.services is not None
                and service not in job.scope.services
            )

        others = [each for each in previous.outputs.values() if kept(each.service)]
        outputs = [each for each in others if each.origin != ROUTES]
        outputs += [previous.outputs[path] for unit in walk.reused.values() for path in unit.files]
        outputs += self._leaves(job, walk, hooks, reuse)
        by_path, clashes = _by_path(outputs)
        _insist_on_rings(walk, by_path)
        routed = {each.path: each for each in others if each.origin == ROUTES}
        routes = route_outputs(job.folder, by_path, job.settings.router, routed)
        by_path, taken = _by_path([*by_path.values(), *routes])
        for clash in taken:
            raise RingkitError(clash.message, clash.remedy)

        hld_files = {
            layer.document.name
            for node in walk.nodes
            if node.folder.checkout.source is None
            for layer in node.config.layers
        } | {
            node.component.document.name
            for node in walk.nodes
            if node.folder.checkout.source is None
        }
        units = {origin: unit for origin, unit in previous.units.items() if kept(unit.service)}
        units |= walk.reused | {draft.origin: unit_of(draft, hld_files) for draft in walk.drafts}
        builds = {
            ring: build for ring, build in previous.builds.items() if kept(ring.partition("/")[0])
        }
        builds |= {ring.id: ring.build for ring in walk.rings}
        findings = [
            *walk.findings,
            *clashes,
            *(each for unit in walk.reused.values() for each in unit.findings),
        ]
        findings += [each for output in by_path.values() for each in output.findings]
        return Rendering(
            job.folder,
            by_path,
            dict(sorted(units.items())),
            dict(sorted(builds.items())),
            tuple(dict.fromkeys(findings)),
        )

    def install(self, job: Job) -> int:
        """Run the install hooks and fetch every source into the cache. Returns the components."""
        walk, _, reuse = self._prepare(job)
        walk.hld(job.root)
        leaves = Leaves(self._rt, self.sources, reuse, job.settings, walk.installs.fetched)
        remote = [node for node in _leaf_nodes(walk) if node.component.method != "local"]
        self._rt.each("Fetching charts", leaves.fetch, remote)
        return len(walk.nodes)

    def charts_of(self, job: Job, service: Folder, entry: Component) -> list[Node]:
        """The Helm components that one entry of a service leads to, with only their own config."""
        walk, _, _ = self._prepare(replace(job, scope=Scope(), full=True))
        for folder in (Folder(LocalTree(job.root)), service):
            read_access(self._rt, self.sources, folder)
        walk.descend([Node(entry, service, Config(), names=(service.path, entry.name))])
        return [node for node in walk.nodes if node.component.type == "helm"]

    def helm_version(self) -> str:
        helm = self._rt.helm
        return self.sources.once("helm", helm.version) if helm.program() else ""

    def _prepare(self, job: Job) -> tuple[Walk, Hooks, Reuse]:
        previous = job.previous or Rendering(job.folder)
        reuse = Reuse(self._rt, previous, job.settings, job.stack, self.helm_version, full=job.full)
        hooks = Hooks(self._rt, job.root, job.settings.hooks)
        walk = Walk(self._rt, self.sources, hooks, reuse, job.stack, job.scope, self.installed)
        return walk, hooks, reuse

    def _leaves(self, job: Job, walk: Walk, hooks: Hooks, reuse: Reuse) -> list[Output]:
        leaves = Leaves(self._rt, self.sources, reuse, job.settings, walk.installs.fetched)

        def render(node: Node) -> Output:
            with blamed(node.component):
                output = leaves.render(node, f"{job.folder}/{node.file}")
            if node.draft and output.text:
                node.draft.files.append(output.path)
            return output

        outputs = []
        # One at a time and parents first, since a hook may write what the next one reads.
        for node in walk.nodes:
            if node.component.hooks:
                hooks.run(node, "before-generate")
                outputs += [render(node)] if node.component.renders else []
                hooks.run(node, "after-generate")
        rest = [node for node in _leaf_nodes(walk) if not node.component.hooks]
        outputs += self._rt.each("Rendering", render, rest)
        self.templated += leaves.templated
        return [output for output in outputs if output.text]


def _leaf_nodes(walk: Walk) -> list[Node]:
    """The Helm and static components, with their git charts fetched together."""
    nodes = [node for node in walk.nodes if node.component.renders]
    walk.installs.prefetch(
        [n for n in nodes if (n.component.type, n.component.method) == ("helm", "git")]
    )
    return nodes


def _by_path(outputs: list[Output]) -> tuple[dict[str, Output], list[Finding]]:
    """Of two with one path, the deeper wins, as Fabrikate writes it later."""
    found: dict[str, Output] = {}
    clashes = []
    for output in sorted(outputs, key=lambda o: (o.path, o.origin.count("/"), o.origin)):
        if lost := found.get(output.path):
            names = (each.origin or "the root" for each in (lost, output))
            message = "Both '{}' and '{}' would write {}.".format(*names, output.path)
            remedy = "Rename one of the components."
            clashes.append(Finding("duplicate-name", message, remedy, output.path))
        found[output.path] = output
    return found, clashes


def _insist_on_rings(walk: Walk, outputs: dict[str, Output]) -> None:
    origins = [output.origin.split("/") for output in outputs.values()]
    filled = {"/".join(names[: n + 1]) for names in origins for n in range(len(names))}
    for ring in walk.rings:
        if ring.origin not in filled:
            raise ring.entry.error(
                f"The ring {ring.id} renders nothing, so publishing would delete it.",
                f"Mend its chart, or remove it with 'ringkit retire {ring.service} {ring.name}'.",
            )
