"""The build must have served in the ring before for long enough."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from ringkit.base.errors import RingkitError
from ringkit.gates.gate import Candidate, Reading, Surroundings
from ringkit.model.builds import Build
from ringkit.model.durations import seconds
from ringkit.model.objects import dig
from ringkit.publish.past import PublishedPast
from ringkit.publish.record import record_path
from ringkit.render.rendering import Output
from ringkit.render.rings import files_of
from ringkit.render.routes import rings_in


class Stay(NamedTuple):
    """What the earlier ring has published in one environment."""

    build: Build
    # For each publish of this build, oldest first: its time, and what kept it from serving.
    publishes: Sequence[tuple[float, str]] = ()


def read(candidate: Candidate, around: Surroundings) -> Iterator[Reading]:
    earlier, manifests = candidate.earlier, around.manifests
    if not candidate.gates.look_back:
        return
    if manifests is None:
        cause = f"The manifest repository is not set or cannot be read, so {earlier} is not known."
        yield Reading("unknown", cause)
        return
    stays = {}
    for folder in (each.folder for each in around.environments):
        if build := manifests.rendering(folder).builds.get(earlier):
            same = build.identity == candidate.build.identity
            past = PublishedPast(manifests, folder)
            stays[folder] = Stay(build, _publishes(past, candidate) if same else ())
    if stays and (lacking := [each.folder for each in around.required if each.folder not in stays]):
        yield Reading("wait", f"{earlier} is not published in {', '.join(lacking)}.")
    yield from decide(candidate, stays, around.now)


def _publishes(past: PublishedPast, candidate: Candidate) -> list[tuple[float, str]]:
    ring, build = candidate.earlier, candidate.build
    if not (arrival := past.arrival(ring, build)):
        raise RingkitError(
            f"The history of {record_path(past.folder)} does not say when {ring} was published.",
            "Restore that file from git.",
        )
    commit, time = arrival
    paths = files_of(past.manifests.rendering(past.folder), ring)
    versions = [(time, past.at(commit, paths)), *past.versions(paths, after=commit)]
    return [(time, lack(build, past.outputs(blobs))) for time, blobs in versions]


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


def decide(candidate: Candidate, stays: Mapping[str, Stay], now: float) -> Iterator[Reading]:
    """`stays` has each environment in which the earlier ring is published."""
    earlier, soak = candidate.earlier, candidate.gates.soak or "0s"

    def absent(text: str) -> Reading:
        return Reading("wait" if candidate.merged_earlier else "failed", text)

    if not stays:
        yield absent(f"{earlier} is not published.")
    for folder, (build, publishes) in stays.items():
        if build.identity != candidate.build.identity:
            yield absent(
                f"{earlier} has {build.image} at {build.commit[:10]} in {folder}, not this build."
            )
        elif candidate.merged_at is None:
            text = f"The HLD has backed this build out of {earlier}, or never gave it to that ring."
            yield Reading("failed", text)
        elif lacking := publishes[-1][1]:
            yield Reading("wait", f"{earlier} has this build in {folder}, but no {lacking}.")
        else:
            served = _time_served(publishes, candidate.merged_at, now)
            text = (
                f"It has served in {earlier} for {int(served // 60)} minutes of the {soak} needed."
            )
            left = seconds(soak) - served
            yield Reading("wait", text, now + left) if left > 0 else Reading("passed", text)


def _time_served(publishes: Sequence[tuple[float, str]], merged_at: float, now: float) -> float:
    """A publisher's clock may be wrong, so no time counts twice, or from before the merge."""
    times = [merged_at]
    for time, _ in publishes:
        times.append(max(times[-1], time))
    spans = pairwise([*(min(time, now) for time in times[1:]), now])
    pairs = zip(spans, publishes, strict=True)
    return sum(end - start for (start, end), (_, lacking) in pairs if not lacking)
