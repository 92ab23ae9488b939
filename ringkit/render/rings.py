"""The rings of a rendering: their objects, their Ring resources, and who reaches them."""

from collections.abc import Collection, Mapping

from ringkit.hld.layout import origin_of, ring_at
from ringkit.model.ids import RingId
from ringkit.model.objects import Manifest
from ringkit.model.results import Value
from ringkit.model.routing import Ring, RouterSettings, RouteTable
from ringkit.render.rendering import ROUTES, Rendering, within
from ringkit.render.routes import rings_in
from ringkit.routing.backends import backends_of
from ringkit.routing.explain import audiences, shares
from ringkit.routing.table import overlap, tables


class Reach(Value, frozen=True):
    audience: str
    share: int  # of the requests that match no ring


NOBODY = Reach("nobody", 0)


def files_of(rendering: Rendering, ring: RingId) -> list[str]:
    origin = origin_of(ring)
    return [path for path, each in rendering.outputs.items() if within(each.origin, origin)]


def objects_of(rendering: Rendering, ring: RingId) -> list[Manifest]:
    return [
        each for path in files_of(rendering, ring) for each in rendering.outputs[path].manifests
    ]


def rings_of(rendering: Rendering, services: Collection[str] | None = None) -> dict[RingId, Ring]:
    """Each Ring resource, by the HLD's ring that renders it, or else by its own names."""
    outputs = [
        each for each in rendering.outputs.values() if services is None or each.service in services
    ]
    found: dict[RingId, Ring] = {}
    for ring in rings_in(outputs)[0]:
        id = ring_at(rendering.outputs[ring.file or ""].origin)
        if id not in rendering.builds or id in found:
            id = RingId(ring.service, ring.ring)
        found[RingId(id.service, f"{id.ring} ({ring.name})") if id in found else id] = ring
    return found


def reach_of(rings: Mapping[RingId, Ring], router: RouterSettings) -> dict[RingId, Reach]:
    routed: dict[Ring, Reach] = {}
    for table in tables(rings.values(), router):
        words, percents = audiences(table), shares(table)
        routed |= {ring: Reach(words[ring.ring], percents[ring.ring]) for ring in table.rings}
    return {id: routed.get(ring, NOBODY) for id, ring in rings.items()}


def requests_taken(before: Rendering, after: Rendering, router: RouterSettings) -> dict[str, str]:
    """Each service that loses requests to another one's new address, with which requests."""
    sides = [rings_of(each) for each in (before, after)]
    old, new = (tables(rings.values(), router) for rings in sides)
    owners = {ring: id.service for rings in sides for id, ring in rings.items()}
    addresses = {(each.rings[0].table_key, each.hosts, each.path) for each in old}
    had = {(id.service, ring.table_key) for id, ring in sides[0].items()}
    lost = {}
    for table in new:
        # A ring that joins another service's table takes requests at that service's own address.
        members = {owners[ring] for ring in table.rings}
        key = table.rings[0].table_key
        for taker in sorted(each for each in members if (each, key) not in had):
            for loser in sorted(each for each in members if (each, key) in had):
                lost[loser] = f"some requests for {table.path}, to {taker}"
        if (key, table.hosts, table.path) in addresses:
            continue
        taken = f"requests for {' '.join([*table.hosts, table.path])}, to {table.service}"
        for other in old:
            if other.rings[0].table_key != key and _takes_from(table, other):
                lost[owners[other.rings[0]]] = taken
        # Routes that ringkit did not write have many shapes, so only their hosts are compared.
        hosts = [host for host in table.hosts if host not in router.hosts]
        for output in before.outputs.values():
            named = output.origin != ROUTES and any(host in output.text for host in hosts)
            routes = (each for each in output.manifests if backends_of(each.data)) if named else ()
            if output.service not in members and any(
                h in str(r.data) for r in routes for h in hosts
            ):
                lost[output.service or output.path] = taken
    return lost


def _takes_from(table: RouteTable, other: RouteTable) -> bool:
    """The longer path wins. Some routers also put a named host before any path."""

    def below(inner: str, outer: str) -> bool:
        return f"{inner}/".startswith(f"{outer.rstrip('/')}/")

    by_host = bool(table.hosts) and not other.hosts and below(other.path, table.path)
    return overlap(table, other) and (below(table.path, other.path) or by_host)
