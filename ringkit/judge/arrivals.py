"""Finds the builds that are new to a gated ring."""

from collections.abc import Collection, Iterable

from ringkit.judge.effects import Effects
from ringkit.model.builds import Build
from ringkit.model.ids import RingId


def arrivals(effects: Iterable[Effects], gated: Collection[str]) -> list[tuple[RingId, Build]]:
    """Each such build once. One that the ring had in another environment is not new."""
    rings = [each for one in effects for each in one.rings if each.ring.ring in gated]
    known = {(each.ring, each.before.build.identity) for each in rings if each.before.build}
    found = {
        (each.ring, build.identity): (each.ring, build)
        for each in rings
        if (build := each.after.build) and (each.ring, build.identity) not in known
    }
    return list(found.values())
