"""A build's time in a ring: what was published there, and what was seen running."""

from collections.abc import Sequence
from typing import NamedTuple

from ringkit.base.errors import RingkitError
from ringkit.model.builds import Build
from ringkit.model.health import Health
from ringkit.model.ids import RingId
from ringkit.model.objects import dig
from ringkit.publish.past import PublishedPast
from ringkit.publish.record import record_path
from ringkit.render.rendering import Output
from ringkit.render.rings import files_of
from ringkit.render.routes import rings_in


class Publish(NamedTuple):
    time: float
    lacking: str = ""  # what kept it from serving
    weight: int | None = 0  # None for a ring that has no use for one, such as the default ring


class Stay(NamedTuple):
    """In one environment. If another build is published there, only `build` says anything."""

    build: Build
    publishes: Sequence[Publish] = ()  # oldest first
    health: Health = Health("unknown")
    ended: float | None = None  # when a newer build took its place


def stay_in(past: PublishedPast, ring: RingId, build: Build, may_have_ended: bool) -> Stay | None:
    """None where the ring is not published. The health is left for the caller to add."""
    rendering = past.manifests.rendering(past.folder)
    if (there := rendering.builds.get(ring)) is None:
        return None
    is_there = there.identity == build.identity
    moves = past.moves(ring, build, 1 if is_there else 2) if is_there or may_have_ended else []
    if is_there and not moves:
        raise RingkitError(
            f"The history of {record_path(past.folder)} does not say when {ring} was published.",
            "Restore that file from git.",
        )
    if not is_there and len(moves) < 2:
        return Stay(there)
    (commit, time), paths = moves[-1], files_of(rendering, ring)
    later = past.versions(paths, after=commit, until="" if is_there else f"{moves[0][0]}^")
    versions = [(time, past.at(commit, paths)), *later]
    publishes = [_publish(time, build, past.outputs(blobs)) for time, blobs in versions]
    return Stay(build, publishes, ended=None if is_there else moves[0][1])


def _publish(time: float, build: Build, outputs: Sequence[Output]) -> Publish:
    ring = next(iter(rings_in(outputs)[0]), None)
    return Publish(
        time, lack(build, outputs), ring.weight if ring and not ring.is_default else None
    )


def lack(build: Build, outputs: Sequence[Output]) -> str:
    """What a ring with these files lacks to serve the build; "" if nothing."""
    objects = [each for output in outputs for each in output.manifests]
    # A Rollout that refers to a Deployment has the pods, and leaves that Deployment at zero.
    counts = {dig(o.data, "spec", "workloadRef", "name"): o.data for o in objects}
    running = [
        counts.get(o.id.name, o.data) for o in objects if any(map(build.runs_as, o.images()))
    ]
    if all(dig(d, "spec", "replicas") == 0 or dig(d, "spec", "suspend") is True for d in running):
        return "pods"
    rings, _ = rings_in(outputs)
    reached = (
        ring.is_default or ring.weight or ((ring.group or ring.matches) and ring.match_percent)
        for ring in rings
        if ring.deploy
    )
    return "audience" if rings and not any(reached) else ""
