"""The services and rings that an HLD records, read without fetching anything."""

import posixpath
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ringkit.base.errors import RingkitError, suggest
from ringkit.hld.components import Component, component_file, read_component
from ringkit.hld.config import Config, read_config
from ringkit.hld.paths import Folder, LocalTree
from ringkit.model.builds import Build
from ringkit.model.objects import nested

RING_FOLDER = "ring"

_RING_MARKS = ("commitId", "ringName", "branchName")


@dataclass(frozen=True)
class ValuesPath:
    """Where, under a ring's entry, its chart reads the ring's values."""

    chain: tuple[str, ...] = ()  # subcomponents, down to the chart
    prefix: tuple[str, ...] = ()  # the subchart's key, under an umbrella chart

    def keys(self, entry: str) -> tuple[str, ...]:
        """The path to the values in the service's config file."""
        path = (key for name in (entry, *self.chain) for key in ("subcomponents", name))
        return (*path, "config", *self.prefix)


@dataclass(frozen=True)
class RingEntry:
    service: str
    name: str
    entry: Component
    config: Config  # what the HLD says about the entry

    @property
    def id(self) -> str:
        return f"{self.service}/{self.name}"

    @property
    def origin(self) -> str:
        return f"{self.service}/{self.entry.name}"

    @cached_property
    def slot(self) -> ValuesPath:
        found = (find_slot(self.config, mark) for mark in (*_RING_MARKS, "image"))
        return next(filter(None, found), ValuesPath())

    @property
    def values(self) -> dict[str, Any]:
        return nested(self.config.of(*self.slot.chain).values, *self.slot.prefix)

    def text(self, *keys: str) -> str:
        return self.config.of(*self.slot.chain).text(*self.slot.prefix, *keys)

    @cached_property
    def build(self) -> Build:
        return Build(
            commit=self.entry.version,
            repository=self.text("image", "repository"),
            tag=self.text("image", "tag"),
            digest=self.text("image", "digest"),
            branch=self.text("branchName") or self.entry.branch,
            build_id=self.text("buildId"),
            date=self.text("buildDate"),
        )


def find_slot(config: Config, mark: str, chain: tuple[str, ...] = ()) -> ValuesPath | None:
    if mark in config.values:
        return ValuesPath(chain)
    if mark != "image":  # which any subchart may have
        for key in config.values:
            if mark in nested(config.values, key):
                return ValuesPath(chain, (key,))
    found = (find_slot(config.of(name), mark, (*chain, name)) for name in config.mentioned)
    return next(filter(None, found), None)


def _in_folder(entry: Component) -> bool:
    return posixpath.basename(entry.path.rstrip("/")) == RING_FOLDER


def origin_of(ring: str) -> str:
    """The entries that lead to the ring service/ring."""
    service, _, name = ring.partition("/")
    return f"{service}/{service}-{name}"


def is_ring(service: str, entry: Component, config: Config) -> bool:
    """Tells a ring from, say, the chart `istio-init` in the folder `istio`."""
    if entry.method != "git" or not entry.name.startswith(f"{service}-"):
        return False
    return _in_folder(entry) or any(find_slot(config, mark) for mark in _RING_MARKS)


@dataclass(frozen=True)
class Service:
    name: str
    folder: Folder
    component: Component
    config: Config

    @cached_property
    def rings(self) -> dict[str, RingEntry]:
        found = {}
        for entry in self.component.subcomponents:
            if is_ring(self.name, entry, config := self.config.of(entry.name)):
                name = entry.name.removeprefix(f"{self.name}-")
                found[name] = RingEntry(self.name, name, entry, config)
        return found

    @property
    def chart_path(self) -> str | None:
        """Where its rings name a chart in the source and no ring folder, as early HLDs do."""
        entries = (ring.entry for ring in self.rings.values())
        charts = (each.path for each in entries if each.type == "helm" and not _in_folder(each))
        return next(charts, None)

    def ring(self, name: str) -> RingEntry:
        if name not in self.rings:
            remedy = suggest(name, self.rings) or "It gets its first ring with its first release."
            raise RingkitError(f"{self.name} has no ring '{name}'.", remedy)
        return self.rings[name]


class Layout:
    """An HLD under one stack of environments. It reads files once: make another after edits."""

    def __init__(self, root: Path, stack: tuple[str, ...] = ()) -> None:
        self.stack = stack
        self.folder = Folder(LocalTree(root))
        self.component, _ = read_component(self.folder)
        self.config, _ = read_config(self.folder, stack)
        self._services: dict[str, Service | None] = {}

    def find(self, name: str) -> Service | None:
        if name not in self._services:
            self._services[name] = self._read(name)
        return self._services[name]

    def _read(self, name: str) -> Service | None:
        entry = self.component.entry(name)
        if entry is None or (entry.type, entry.method) != ("component", "local"):
            return None
        folder = entry.folder_from(self.folder)
        if component_file(folder) is None:  # a hook may make it
            return None
        component, _ = read_component(folder, entry)
        own, _ = read_config(folder, self.stack)
        return Service(name, folder, component, self.config.of(name) + own)

    def service(self, name: str) -> Service:
        if service := self.find(name):
            return service
        if entry := self.component.entry(name):
            raise entry.error(
                f"'{name}' is not a folder of this HLD with a component.yaml, so it has no rings.",
                "Give it 'type: component' and a local 'source'.",
            )
        near = suggest(name, (service.name for service in self.services()))
        raise RingkitError(
            f"The HLD has no service '{name}'.",
            f"{near} For a new one, run 'ringkit add-service' and merge its pull request.".strip(),
        )

    def services(self) -> list[Service]:
        found = (self.find(entry.name) for entry in self.component.subcomponents)
        return [service for service in found if service]

    def rings(self) -> dict[str, RingEntry]:
        return {ring.id: ring for service in self.services() for ring in service.rings.values()}
