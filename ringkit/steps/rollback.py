"""Proposes an earlier build for a ring."""

from ringkit.base.errors import RingkitError, suggest
from ringkit.changes.rollback import Rollback
from ringkit.hld.ring_notes import read_ledger
from ringkit.model.results import Proposal
from ringkit.proposals.propose import propose
from ringkit.workspace.ring_history import PastBuild, builds_of
from ringkit.workspace.workspace import Site


def rollback(site: Site, service: str, ring: str, to: str | None, dry_run: bool) -> Proposal:
    entry = site.hld().service(service).ring(ring)
    current = entry.build
    past = [each for each in builds_of(site, service, ring) if each.build.commit]
    if to:
        target = _named(past, to, entry.id)
    else:
        held = read_ledger(site.root, entry.id).rolled_back
        passed = {build.identity for build in (current, *held)}
        # A rollback is in the history too. What came before the build's first stay counts.
        identities = [each.build.identity for each in past]
        first = max(
            (n for n, each in enumerate(identities) if each == current.identity), default=-1
        )
        earlier = [
            each for each in past[first + 1 if held else 0 :] if each.build.identity not in passed
        ]
        if not earlier and held:
            return Proposal(False, "unchanged", reason=f"{entry.id} is back at its first build.")
        if not earlier:
            raise RingkitError(
                f"{entry.id} has had no earlier pinned build.", "Release one, or retire the ring."
            )
        target = earlier[0]
    if target.build.identity == current.identity:
        return Proposal(False, "unchanged", reason=f"{entry.id} has that build.")
    return propose(
        site,
        Rollback(service, ring, target.source, target.path, target.build, current),
        dry_run=dry_run,
    )


def _named(past: list[PastBuild], name: str, ring: str) -> PastBuild:
    exact = [
        each for each in past if name in (each.build.tag, each.build.build_id, each.build.digest)
    ]
    by_commit = [each for each in past if len(name) >= 4 and each.build.commit.startswith(name)]
    if not exact and len({each.build.commit for each in by_commit}) > 1:
        raise RingkitError(f"Several commits of {ring} start with {name}.", "Give more digits.")
    if found := exact or by_commit:
        return found[0]
    raise RingkitError(
        f"{ring} never had a build with the tag, build id, digest or commit '{name}'.",
        f"{suggest(name, (each.build.tag for each in past))} 'ringkit status --history' lists "
        "them.",
    )
