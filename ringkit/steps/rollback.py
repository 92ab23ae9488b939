"""Proposes an earlier build for a ring."""

from ringkit.base.errors import RingkitError, suggest
from ringkit.changes.build_order import build_before
from ringkit.changes.rollback import Rollback
from ringkit.model.ids import RingId
from ringkit.model.results import Proposal
from ringkit.proposals.propose import propose
from ringkit.workspace.ring_history import PastBuild, builds_of
from ringkit.workspace.workspace import Workspace


def rollback(workspace: Workspace, ring: RingId, to: str | None, dry_run: bool) -> Proposal:
    base = workspace.base
    current = base.layout().ring(ring).build
    past = [each for each in builds_of(base, ring) if each.build.commit]
    held = base.notes(ring).rolled_back
    if to:
        target = _named(past, to, ring)
    elif (index := build_before([each.build for each in past], current, held)) is not None:
        target = past[index]
    elif held:
        return Proposal(False, "unchanged", reason=f"{ring} is back at its first build.")
    else:
        cause = f"{ring} has had no earlier pinned build."
        raise RingkitError(cause, "Release one, or retire the ring.")
    if target.build.identity == current.identity:
        return Proposal(False, "unchanged", reason=f"{ring} has that build.")
    change = Rollback(ring.service, ring.ring, target.source, target.path, target.build, current)
    return propose(workspace, change, dry_run=dry_run)


def _named(past: list[PastBuild], name: str, ring: RingId) -> PastBuild:
    exact = [p for p in past if name in (p.build.tag, p.build.build_id, p.build.digest)]
    by_commit = [each for each in past if len(name) >= 4 and each.build.commit.startswith(name)]
    if not exact and len({each.build.commit for each in by_commit}) > 1:
        raise RingkitError(f"Several commits of {ring} start with {name}.", "Give more digits.")
    if found := exact or by_commit:
        return found[0]
    near = suggest(name, (each.build.tag for each in past))
    raise RingkitError(
        f"{ring} never had a build with the tag, build id, digest or commit '{name}'.",
        f"{near} 'ringkit status --history' lists them.",
    )
