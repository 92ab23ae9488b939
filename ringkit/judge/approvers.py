"""Finds whose approval a change needs: it alters a guarded ring, or loosens that ring's policy."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from ringkit.judge.touched import Touch
from ringkit.model.gates import Gates
from ringkit.model.ids import Environment
from ringkit.model.settings import Settings


class Need(NamedTuple):
    approvers: tuple[str, ...]  # one of them is enough
    why: str


def changed_rings(touches: Iterable[Touch], settings: Settings) -> Iterator[Need]:
    for touch in touches:
        rules = (settings.rule_of(name) for name in touch.names)
        yield from (
            Need(each.approvers, f"it changes {touch.what}") for each in rules if each.approvers
        )


def loosened_policies(
    base: Settings, fork: Settings, head: Settings, rings: Collection[str], now: float = 0
) -> Iterator[Need]:
    """`rings` are the names of the rings that there are. A pattern stands for those to come."""
    for name in dict.fromkeys([*base.rings, *head.rings, *base.order, *base.gates, *sorted(rings)]):
        if (approvers := base.rule_of(name).approvers) and (
            what := _loosened(name, fork, head, now)
        ):
            yield Need(approvers, f"it loosens the {what} of the ring {name}")


def dropped_environments(base: Settings, head: Settings) -> list[str]:
    old, new = ([Environment.named(n).folder for n in s.environment_names] for s in (base, head))
    return [folder for folder in old if folder not in (new or ["prod"])]


def _loosened(ring: str, base: Settings, head: Settings, now: float) -> str | None:
    old, new = base.rule_of(ring), head.rule_of(ring)
    fewer = bool(new.approvers) and set(new.approvers) <= set(old.approvers)
    if new != old and not (fewer and replace(new, approvers=old.approvers) == old):
        return "rule"
    if any(base.places(ring, folder) for folder in dropped_environments(base, head)):
        return "environments"
    if not head.gates.get(ring, Gates()).covers(base.gates.get(ring, Gates())):
        return "gates"
    for freeze in (each for each in base.freeze if each.holds(ring) and each.ends > now):
        kept = (each for each in head.freeze if each.holds(ring))
        if not any(
            each.begins <= max(freeze.begins, now) and each.ends >= freeze.ends for each in kept
        ):
            return "freezes"
    was, will = (s.order[: s.order.index(ring)] if ring in s.order else () for s in (base, head))
    return "place in the order" if was and (was[-1:] != will[-1:] or set(was) - set(will)) else None
