"""Keeps an older build, or one that was rolled back, from replacing what a ring has."""

from ringkit.git.history import History
from ringkit.hld.ring_notes import read_ledger
from ringkit.model.builds import Build
from ringkit.workspace.workspace import Site


def is_older(history: History, build: Build, other: Build) -> bool:
    """Whether `build`, made from a push to its branch, comes too late to replace `other`."""
    if not other.commit:
        return False
    if build.commit == other.commit:
        numbered = build.build_id.isdecimal() and other.build_id.isdecimal()
        # A short commit stands in for a missing build id, and may be all digits.
        counted = numbered and not any(
            build.commit.startswith(each.build_id)
            for each in (build, other)
            if len(each.build_id) >= 7
        )
        return counted and int(build.build_id) < int(other.build_id)
    tip = history.branches.get(build.branch, "")
    if history.contains(other.commit, build.commit):
        # Unless the branch itself was reset to it.
        return not (build.commit == tip and build.branch == other.branch)
    if history.contains(tip, build.commit):
        return False
    # It was force-pushed away. That loses to what is on the branch, and to whatever it lacks.
    return history.contains(tip, other.commit) or not history.contains(build.commit, other.commit)


def is_held(site: Site, history: History, ring: str, build: Build, current: Build) -> bool:
    """Whether the ring was rolled back from this commit, or from a later one."""
    held = read_ledger(site.root, ring).rolled_back
    return build.identity != current.identity and any(
        history.contains(each.commit, build.commit) for each in held
    )
