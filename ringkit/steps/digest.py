"""Pins a release to its image's digest, where an `image` gate will later compare the two."""

import logging

from msgspec.structs import replace

from ringkit.base.errors import RingkitError
from ringkit.changes.release import Release
from ringkit.model.pulls import BRANCH_PREFIX
from ringkit.steps.pulls import change_on
from ringkit.workspace.workspace import Workspace

log = logging.getLogger(__name__)


def with_digest(workspace: Workspace, change: Release, repository: str) -> Release:
    """`repository` is the one that the branch's config names."""
    base, build = workspace.base, change.build
    order = base.settings.order
    ahead = order[order.index(change.ring) :] if change.ring in order else [change.ring]
    gates = base.settings.gates
    if build.digest or not any(ring in gates and gates[ring].image for ring in ahead):
        return change
    rings = base.layout().service(change.service).rings
    current = rings[change.ring].build if change.ring in rings else None
    # A rerun keeps the digest that this build was first pinned to.
    pending = change_on(workspace, BRANCH_PREFIX + change.topic)
    for other in (current, pending.build if isinstance(pending, Release) else None):
        if other and other.digest and (other.commit, other.tag) == (build.commit, build.tag):
            return replace(change, build=replace(build, digest=other.digest))

    from ringkit.clients.registry import digest_of

    known = (build.repository, current and current.repository, repository)
    image = next(filter(None, (*known, *(each.build.repository for each in rings.values()))), "")
    try:
        digest = digest_of(image, build.tag, base.rt.environ, base.rt.http) if image else None
        why = f"{image or 'Its registry'} has no tag {build.tag}."
    except RingkitError as error:
        digest, why = None, error.cause
    if digest is None:
        log.warning(
            "%s The release pins no digest, so the image gate cannot tell if the tag is pushed "
            "again. Pass --digest, or give this job access to the registry.",
            why,
        )
    return replace(change, build=replace(build, digest=digest or ""))
