"""Gives rings the hosts of their own that ringkit.yaml asks for."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ringkit.hld.layout import origin_of, ring_at
from ringkit.hld.settings import FILE
from ringkit.model.objects import Finding
from ringkit.model.placement import RingRule
from ringkit.model.routing import Ring, RouterSettings, RouteTable
from ringkit.model.settings import Settings
from ringkit.render.rendering import ROUTES, Output, within
from ringkit.routing import aliases
from ringkit.routing.backends import backends_of
from ringkit.routing.features import Feature
from ringkit.routing.routers import ROUTERS


@dataclass(frozen=True)
class Previews:
    tables: tuple[RouteTable, ...] = ()
    hosts: Mapping[Ring, str] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()


def previews_of(
    every: Sequence[RouteTable], outputs: Mapping[str, Output], settings: Settings, folder: str
) -> Previews:
    """A ring goes by its name in the HLD here, since a branch chooses the one in its Ring."""
    router = settings.router_in(folder)
    wanted: list[tuple[RouteTable, Ring, RingRule, str]] = []
    for table, ring in ((each, ring) for each in every for ring in each.rings):
        origin = outputs[ring.file or ""].origin
        rule = settings.rule_of((id := ring_at(origin)).ring)
        if rule.preview_host and within(origin, origin_of(id)):
            wanted.append((table, ring, rule, rule.host_of(id, folder)))
    if not wanted:
        return Previews()
    if not router.writes_routes:
        message = (
            f"Router '{router.type}' writes no routes, so previewHost has no effect in {folder}."
        )
        remedy = "Choose a router that ringkit writes routes for, or remove previewHost."
        return Previews(findings=(Finding("unused-config", message, remedy, FILE),))

    tables: list[RouteTable] = []
    hosts, findings = {}, []
    sharing, in_use = Counter(host for *_, host in wanted), _hosts_in_use(every, outputs, router)
    for table, ring, rule, host in wanted:
        if host in in_use or any((t.hosts, t.path) == ((host,), table.path) for t in tables):
            message = f"The preview host of {ring.name}, {host}, is in use by another route."
            remedy = "Rename the ring's branch, or change previewHost."
            findings.append(Finding("route-conflict", message, remedy, ring.file, ring.line))
            continue
        hosts[ring] = host
        tables.append(aliases.preview(table, ring, host))
        alone = "{service}" in rule.preview_host and sharing[host] == 1
        if alone and table.path != "/" and Feature.NESTED_PATHS not in ROUTERS[router.type].lacks:
            tables.append(aliases.preview(table, ring, host, at_root=True))
    return Previews(tuple(tables), hosts, tuple(findings))


def _hosts_in_use(
    every: Sequence[RouteTable], outputs: Mapping[str, Output], router: RouterSettings
) -> set[str]:
    """Routes that ringkit did not write have many shapes, so any word in one counts."""
    manifests = (m for each in outputs.values() if each.origin != ROUTES for m in each.manifests)
    routes = (str(each.data) for each in manifests if backends_of(each.data))
    words = {word for text in routes for word in re.findall(r"[-a-z0-9.]+", text)}
    return {*words, *router.hosts, *router.internal_hosts, *(h for t in every for h in t.hosts)}
