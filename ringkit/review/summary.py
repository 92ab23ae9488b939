"""What a reviewer needs to know about a change: builds, traffic and objects."""

import logging
from collections.abc import Callable, Collection, Sequence

from ringkit.base.errors import RingkitError
from ringkit.git.history import History
from ringkit.model.builds import Build
from ringkit.model.results import Value
from ringkit.model.routing import Ring, RouterSettings
from ringkit.render.rendering import Rendering
from ringkit.render.rings import reach_of, rings_by_entry
from ringkit.review.object_diff import ObjectChange, compare, in_order
from ringkit.runtime import Runtime

log = logging.getLogger(__name__)


class SourceCommit(Value, frozen=True):
    commit: str
    subject: str
    gained: bool  # False for one that the ring loses


class BuildChange(Value, frozen=True):
    service: str
    ring: str
    old: Build | None
    new: Build | None
    commits: tuple[SourceCommit, ...] | None  # None where they are not known


class TrafficRow(Value, frozen=True):
    environment: str
    ring: str  # service/ring
    before: str | None
    after: str | None


class Review(Value, frozen=True):
    changed: bool
    against: str  # what the objects are compared with
    builds: list[BuildChange]
    traffic: list[TrafficRow]
    objects: list[ObjectChange]


Pairs = Sequence[tuple[Rendering, Rendering]]  # before and after, in each environment


def review(
    rt: Runtime,
    *,
    rings: Pairs,
    objects: Pairs,
    against: str,
    router: RouterSettings,
    history_of: Callable[[str, str], History | None],
    services: Collection[str] | None = None,
) -> Review:
    """Builds and traffic are compared across `rings`, and objects across `objects`."""
    moves = {
        (ring, before.builds.get(ring), after.builds.get(ring)): None
        for before, after in rings
        for ring in sorted(before.builds.keys() | after.builds.keys())
        if before.builds.get(ring) != after.builds.get(ring)
    }

    def described(move: tuple[str, Build | None, Build | None]) -> BuildChange:
        (service, _, ring), old, new = move[0].partition("/"), move[1], move[2]
        between = None
        if old and new and old.commit and new.commit:
            try:
                history = history_of(service, ring)
                between = history.between(old.commit, new.commit) if history else None
            except RingkitError as error:
                log.warning("The commits of %s are not known: %s", move[0], error.cause)
        commits = (
            None
            if between is None
            else tuple(SourceCommit(c, text, gain) for gain, c, text in between)
        )
        return BuildChange(service, ring, old, new, commits)

    builds = rt.each("Reading history", described, list(moves))
    released = {build.service for build in builds}
    traffic = []
    for before, after in rings:
        old, new = _audiences(before, after, router, services)
        names = sorted(old.keys() | new.keys())
        shown = released | {name.split("/")[0] for name in names if old.get(name) != new.get(name)}
        traffic += [
            TrafficRow(after.folder, name, old.get(name), new.get(name))
            for name in names
            if name.split("/")[0] in shown
        ]
    changes = in_order(
        each for before, after in objects for each in compare(before, after, services)
    )
    return Review(bool(changes), against, builds, traffic, changes)


def _audiences(
    before: Rendering, after: Rendering, router: RouterSettings, services: Collection[str] | None
) -> tuple[dict[str, str], dict[str, str]]:
    """Who reaches each ring on each side, and at which address where that differs."""
    sides = [rings_by_entry(each, services) for each in (before, after)]
    old, new = (
        {name: each.audience for name, each in reach_of(rings, router).items()} for rings in sides
    )
    for name in old.keys() & new.keys():
        was, now = (_address(rings[name]) for rings in sides)
        if was != now:
            old[name], new[name] = f"{old[name]} at {was}", f"{new[name]} at {now}"
    return old, new


def _address(ring: Ring) -> str:
    return " ".join([*ring.hosts, ring.path or f"/{ring.service}/{ring.version}"])
