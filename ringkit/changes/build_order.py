"""Which of two builds is the newer, and which build a ring goes back to."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from ringkit.model.builds import Build
from ringkit.model.timeline import backed_out, states_of


class Commits(Protocol):
    """What these rules need to know of a source's history."""

    @property
    def branches(self) -> Mapping[str, str]: ...

    def has(self, commit: str) -> bool: ...

    def contains(self, newer: str, older: str) -> bool: ...


def is_older(commits: Commits, build: Build, other: Build) -> bool:
    """Whether `build`, made from a push to its branch, comes too late to replace `other`."""
    if not other.commit:
        return False
    if build.commit == other.commit:
        counted = _has_build_number(build) and _has_build_number(other)
        return counted and int(build.build_id) < int(other.build_id)
    tip = commits.branches.get(build.branch, "")
    if commits.contains(other.commit, build.commit):
        was_reset_to_it = build.commit == tip and build.branch == other.branch
        return not was_reset_to_it
    if commits.contains(tip, build.commit):
        return False
    # A build that was force-pushed away is older, unless it descends from the other one and that
    # is off the branch too.
    return commits.contains(tip, other.commit) or not commits.contains(build.commit, other.commit)


def _has_build_number(build: Build) -> bool:
    # A short commit stands in for a missing build id, and may be all digits.
    is_commit = len(build.build_id) >= 7 and build.commit.startswith(build.build_id)
    return build.build_id.isdecimal() and not is_commit


def outranks_promotion(
    commits: Commits, current: Build, promoted: Build, replacing: str, *, named: bool
) -> bool:
    """Whether the ring's current build is the newer, so that a promotion must leave it alone.

    `replacing` is the identity of the build that the ring had when the promotion was proposed.
    `named` is whether the user named this service, and did not just pass --all.
    """
    if commits.contains(promoted.commit, current.commit):
        return False
    # A build that arrived since, such as a hotfix, is one that the reviewers have not seen.
    if current.identity != replacing or commits.contains(current.commit, promoted.commit):
        return True
    # The two have diverged, as after a hotfix. Only naming the service overrides that.
    return not named and commits.has(current.commit)


def is_held(commits: Commits, build: Build, current: Build, holds: Sequence[Build]) -> bool:
    """Whether the ring was rolled back from this build, from its commit, or from a later one.

    The commit that the ring went back to may be built again.
    """
    if build.identity == current.identity:
        return False
    if build.commit == current.commit:
        return any(each.identity == build.identity for each in holds)
    return any(commits.contains(each.commit, build.commit) for each in holds)


def earlier_builds(past: Sequence[Build], current: Build, held: Sequence[Build]) -> list[int]:
    """The builds that a rollback may return to, as indexes into `past`. Both are newest first."""
    identities = states_of(reversed(past))[::-1]
    now = (state for state, each in zip(identities, past, strict=True) if each == current)
    gone = {*backed_out(reversed(identities)).ever, *now, *(b.identity for b in (current, *held))}
    return [n for n, identity in enumerate(identities) if identity not in gone]
