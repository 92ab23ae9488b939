"""What a change does to each ring in one environment: its build, objects and audience."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from ringkit.model.builds import Build
from ringkit.model.ids import RingId
from ringkit.model.objects import Manifest
from ringkit.model.routing import Ring
from ringkit.render.rendering import Rendering
from ringkit.render.rings import objects_of, rings_of


@dataclass(frozen=True)
class RingState:
    """A ring on one side of a change. A ring that is not there has none of the three."""

    build: Build | None = None
    objects: tuple[Manifest, ...] = ()
    audience: Ring | None = None


@dataclass(frozen=True)
class RingEffect:
    ring: RingId
    before: RingState
    after: RingState


@dataclass(frozen=True)
class Effects:
    before: Rendering
    after: Rendering
    rings: tuple[RingEffect, ...]  # every ring of the services that were judged, changed or not


def effects_of(
    before: Rendering,
    after: Rendering,
    services: Collection[str],
    recorded: tuple[Mapping[RingId, Build], Mapping[RingId, Build]],
) -> Effects:
    """`recorded` has the HLD's builds on each side, since a disabled ring renders nothing."""
    old, new = (_states(*side, services) for side in zip((before, after), recorded, strict=True))
    rings = (
        RingEffect(ring, old.get(ring, RingState()), new.get(ring, RingState()))
        for ring in new | old
    )
    return Effects(before, after, tuple(rings))


def _states(
    rendering: Rendering, builds: Mapping[RingId, Build], services: Collection[str]
) -> dict[RingId, RingState]:
    routed = rings_of(rendering, services)
    return {
        ring: RingState(builds.get(ring), tuple(objects_of(rendering, ring)), routed.get(ring))
        for ring in {**builds, **routed}
    }
