"""The rings of a rendering: their objects, their Ring resources, and who reaches them."""

from collections.abc import Collection, Mapping

from ringkit.hld.layout import origin_of, ring_at
from ringkit.model.ids import RingId
from ringkit.model.objects import Manifest
from ringkit.model.results import Value
from ringkit.model.routing import Ring, RouterSettings
from ringkit.render.rendering import Rendering, within
from ringkit.render.routes import rings_in
from ringkit.routing.explain import audiences, shares
from ringkit.routing.table import tables


class Reach(Value, frozen=True):
    audience: str
    share: int  # of the requests that match no ring


NOBODY = Reach("nobody", 0)


def objects_of(rendering: Rendering, ring: RingId) -> list[Manifest]:
    outputs = (each for each in rendering.outputs.values() if within(each.origin, origin_of(ring)))
    return [manifest for output in outputs for manifest in output.manifests]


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
