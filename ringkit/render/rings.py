"""Who reaches each ring of a rendering."""

from collections.abc import Collection, Mapping

from ringkit.model.results import Value
from ringkit.model.routing import Ring, RouterSettings
from ringkit.render.rendering import Rendering
from ringkit.render.routes import rings_in
from ringkit.routing.explain import audiences, shares
from ringkit.routing.table import tables


class Reach(Value, frozen=True):
    audience: str
    share: int  # of the requests that match no ring


NOBODY = Reach("nobody", 0)


def rings_by_entry(
    rendering: Rendering, services: Collection[str] | None = None
) -> dict[str, Ring]:
    """Each Ring, by the service/ring of the HLD entry that renders it, or else by its own names."""
    outputs = [
        each for each in rendering.outputs.values() if services is None or each.service in services
    ]
    found: dict[str, Ring] = {}
    for ring in rings_in(outputs)[0]:
        service, _, below = rendering.outputs[ring.file or ""].origin.partition("/")
        entry = f"{service}/{below.split('/')[0].removeprefix(f'{service}-')}"
        known = entry in rendering.builds and entry not in found
        name = entry if known else f"{ring.service}/{ring.ring}"
        found[f"{name} ({ring.name})" if name in found else name] = ring
    return found


def reach_of(rings: Mapping[str, Ring], router: RouterSettings) -> dict[str, Reach]:
    routed: dict[Ring, Reach] = {}
    for table in tables(rings.values(), router):
        words, percents = audiences(table), shares(table)
        routed |= {ring: Reach(words[ring.ring], percents[ring.ring]) for ring in table.rings}
    return {name: routed.get(ring, NOBODY) for name, ring in rings.items()}
