"""The build must have been published in the ring before for long enough."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ringkit.gates.gate import Candidate, Reading, Surroundings
from ringkit.model.builds import Build
from ringkit.model.durations import seconds


class Stay(NamedTuple):
    """What the earlier ring has published in one environment."""

    build: Build
    since: float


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
            # The time costs a fetch of the whole history, so it is read only where it matters.
            same = build.identity == candidate.build.identity
            stays[folder] = Stay(build, manifests.since(folder, earlier) if same else around.now)
    yield from decide(candidate, stays, around.now)


def decide(candidate: Candidate, stays: Mapping[str, Stay], now: float) -> Iterator[Reading]:
    """`stays` has each environment in which the earlier ring is published."""
    earlier, soak = candidate.earlier, candidate.gates.soak or "0s"

    def absent(text: str) -> Reading:
        return Reading("wait" if candidate.merged_earlier else "failed", text)

    if not stays:
        yield absent(f"{earlier} is not published.")
    for folder, (build, since) in stays.items():
        if build.identity != candidate.build.identity:
            yield absent(
                f"{earlier} has {build.image} at {build.commit[:10]} in {folder}, not this build."
            )
            continue
        age = max(0, now - since)
        text = (
            f"It has been published in {earlier} for {int(age // 60)} minutes of the {soak} needed."
        )
        if age < seconds(soak):
            yield Reading("wait", text, since + seconds(soak))
        else:
            yield Reading("passed", text)
