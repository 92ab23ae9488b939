"""Decides whether a change is confined to its rings, so that it may merge with no review."""

from collections.abc import Collection, Iterator

from ringkit.hld.layout import origin_of
from ringkit.judge.effects import Effects, RingState
from ringkit.model.ids import RingId
from ringkit.model.objects import dig
from ringkit.model.routing import Ring
from ringkit.render.rendering import ROUTES, within
from ringkit.render.rings import rings_of
from ringkit.routing.backends import backends_of


def obstacles(effects: Effects, rings: Collection[RingId]) -> Iterator[str]:
    """Each way in which a change to `rings` may reach other rings' objects or traffic."""
    if _moves_traffic(effects, rings):
        yield "it changes which ring gets some requests"
    before, after = effects.before.outputs, effects.after.outputs
    others = [ring for id, ring in rings_of(effects.after).items() if id not in rings]
    for path in sorted(before.keys() | after.keys()):
        old, new = before.get(path), after.get(path)
        origin = (new or before[path]).origin
        if origin == ROUTES or (old and new and old.text == new.text):
            continue
        if not any(within(origin, origin_of(ring)) for ring in rings):
            yield "it changes objects that are not the ring's own"
        for manifest in new.manifests if new else ():
            labels = dig(manifest.pod_template, "metadata", "labels")
            if isinstance(labels, dict) and any(o.labels.items() <= labels.items() for o in others):
                yield "its pods carry another ring's labels"
    for each in effects.rings:
        stays = each.ring in rings and each.ring in effects.after.builds
        if stays and _own_wiring(each.before) != _own_wiring(each.after):
            yield "its chart changes a route or Service of its own making"


def _moves_traffic(effects: Effects, rings: Collection[RingId]) -> bool:
    """A ring may come or go with a group of its own. A service's first may have any audience."""
    routed = [each for each in effects.rings if each.before.audience or each.after.audience]
    for each in routed:
        old, new = each.before.audience, each.after.audience
        if _claim(old) == _claim(new):
            continue
        if each.ring not in rings or (old and new):
            return True
        is_first = len(routed) == 1 and old is None
        if not is_first and any(r.is_default or r.matches or r.weight for r in (old, new) if r):
            return True
    return False


def _claim(ring: Ring | None) -> object:
    """Everything in a Ring that decides which requests it gets."""
    if ring is None:
        return None
    audience = (ring.group, ring.matches, ring.match_percent, ring.weight, ring.deploy)
    return ring.table_key, audience, ring.hosts, ring.path, ring.strip_path


def _own_wiring(state: RingState) -> list[object]:
    return [o.data for o in state.objects if o.id.kind == "Service" or backends_of(o.data)]
