"""Finds whose approval a change needs: it alters a guarded ring, or loosens that ring's policy."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from ringkit.judge.effects import Effects, RingEffect
from ringkit.model.ids import Environment, RingId
from ringkit.model.objects import ObjectId
from ringkit.model.routing import Ring, RouterSettings, RouteTable
from ringkit.model.settings import Gates, Settings
from ringkit.render.rendering import Rendering
from ringkit.render.rings import requests_taken, rings_of
from ringkit.routing.table import tables


class Need(NamedTuple):
    approvers: tuple[str, ...]  # one of them is enough
    why: str


def changed_rings(
    effects: Sequence[Effects], base: Settings, fork: Settings, head: Settings
) -> Iterator[Need]:
    """The base says who approves. The effects are those between the fork and the head."""
    for one in effects:
        folder = one.after.folder
        routers = fork.router_in(folder), head.router_in(folder)
        losers = requests_taken(one.before, one.after, routers[1])
        old, new = _audiences(one.before, routers[0]), _audiences(one.after, routers[1])
        for each in one.rings:
            for approvers in _approvers_of(each, base):
                if each.changed or _services(one.before, each) != _services(one.after, each):
                    yield Need(approvers, f"it changes {each.ring}")
                elif old.get(each.ring) != new.get(each.ring) or (
                    each.ring.service in losers and each.ring in old
                ):
                    yield Need(approvers, f"it changes who reaches {each.ring}")


def _approvers_of(effect: RingEffect, settings: Settings) -> list[tuple[str, ...]]:
    """A ring goes by the name of its entry, and by the name in its Ring resource."""
    resources = filter(None, (effect.before.audience, effect.after.audience))
    names = dict.fromkeys([effect.ring.ring, *(each.ring for each in resources)])
    return [approvers for name in names if (approvers := settings.rule_of(name).approvers)]


def _services(side: Rendering, effect: RingEffect) -> list[object]:
    """The Services that lead to the ring, whoever renders them."""
    if not (ring := effect.before.audience):
        return []
    names = [ring.name, *([f"{ring.service}-{ring.version}"] if ring.is_default else [])]
    ids = {ObjectId("", "Service", ring.namespace or "default", name) for name in names}
    return [each.data for each in side.manifests() if each.id in ids]


def _audiences(side: Rendering, router: RouterSettings) -> dict[RingId, object]:
    rings = rings_of(side)
    routed = {
        r: _audience(table, r) for table in tables(rings.values(), router) for r in table.rings
    }
    return {id: (routed[ring], router) for id, ring in rings.items() if ring in routed}


def _audience(table: RouteTable, ring: Ring) -> object:
    """Another ring's group takes only the requests that ask for that ring, so it does not count."""
    own = [rule.conditions for rule in table.rules if rule.ring is ring]
    share = [each.percent for each in table.rest if each.ring is ring]
    rivals = [
        (rule.ring.matches, rule.ring.match_percent)
        for rule in table.rules
        if rule.ring is not ring and rule.ring.matches
    ]
    return table.hosts, table.path, table.strip_path, own, share, rivals


def loosened_policies(
    base: Settings, fork: Settings, head: Settings, rings: Collection[str]
) -> Iterator[Need]:
    """`rings` are the names of the rings that there are. A pattern stands for those to come."""
    for name in dict.fromkeys([*base.rings, *head.rings, *base.order, *base.gates, *sorted(rings)]):
        if (approvers := base.rule_of(name).approvers) and (what := _loosened(name, fork, head)):
            yield Need(approvers, f"it loosens the {what} of the ring {name}")


def dropped_environments(base: Settings, head: Settings) -> list[str]:
    old, new = ([Environment.named(n).folder for n in s.environment_names] for s in (base, head))
    return [folder for folder in old if folder not in (new or ["prod"])]


def _loosened(ring: str, base: Settings, head: Settings) -> str | None:
    old, new = base.rule_of(ring), head.rule_of(ring)
    fewer = bool(new.approvers) and set(new.approvers) <= set(old.approvers)
    if new != old and not (fewer and replace(new, approvers=old.approvers) == old):
        return "rule"
    if any(base.places(ring, folder) for folder in dropped_environments(base, head)):
        return "environments"
    if not head.gates.get(ring, Gates()).covers(base.gates.get(ring, Gates())):
        return "gates"
    was, now = (s.order[: s.order.index(ring)] if ring in s.order else () for s in (base, head))
    return "place in the order" if was and (was[-1:] != now[-1:] or set(was) - set(now)) else None
