"""The image must be in its registry, with its tag still at the pinned digest."""

from collections.abc import Iterator

from ringkit.gates.gate import Candidate, Reading, Surroundings
from ringkit.model.builds import Build


def read(candidate: Candidate, around: Surroundings) -> Iterator[Reading]:
    if candidate.gates.image and around.outside:
        from ringkit.clients.registry import digest_of

        build, rt = candidate.build, around.outside.rt
        name = build.tag or build.digest
        yield decide(build, digest_of(build.repository, name, rt.environ, rt.http))


def decide(build: Build, digest: str | None) -> Reading:
    """`digest` is what the registry has for the build's tag."""
    if digest is None:
        return Reading("failed", f"{build.repository}:{build.tag} is not in its registry.")
    if build.digest and digest != build.digest:
        text = f"The tag {build.tag} now has the digest {digest}, not the pinned {build.digest}."
        return Reading("failed", text)
    pinned = "at the pinned digest" if build.digest else "but no digest is pinned"
    return Reading("passed", f"{build.repository}:{build.tag} is in its registry, {pinned}.")
