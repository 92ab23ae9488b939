"""The commit that records a change, and what a branch holds besides it."""

from dataclasses import dataclass

from ringkit.changes import kinds
from ringkit.git.repo import Repo
from ringkit.proposals.change import Change
from ringkit.render.rendering import fingerprint

_CHANGE = "Ringkit-Change"
_EDIT = "Ringkit-Edit"


@dataclass(frozen=True)
class Proposed:
    """What a branch has that its base has not."""

    change: Change | None
    commit: str  # the one that records the change; "" where there is none
    foreign: tuple[str, ...]  # commits that a person made or amended


def message(repo: Repo, text: str, change: Change, base: str, parent: str, tree: str) -> str:
    trailers = {
        _CHANGE: kinds.encode(change),
        _EDIT: _edit(repo, parent, tree),
        "Ringkit-Topic": change.topic,
        "Ringkit-Base": base,
    }
    return text.rstrip() + "\n\n" + "".join(f"{key}: {value}\n" for key, value in trailers.items())


def _edit(repo: Repo, parent: str, tree: str) -> str:
    """A fingerprint of the changed lines: a rebase keeps it, and an amendment does not."""
    patch = repo.run("diff-tree", "-p", "-U0", "--binary", "--no-renames", parent, tree)
    return fingerprint(
        [line for line in patch.split("\n") if not line.startswith(("@@", "index "))]
    )


def _trailers(text: str) -> dict[str, str]:
    # Only the last paragraph: the text above it quotes other people's commits.
    lines = text.strip().rpartition("\n\n")[2].split("\n")
    return {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}


def _commits(repo: Repo, tip: str, head: str) -> list[tuple[str, dict[str, str]]]:
    options = ("--no-merges", "-z", "--no-show-signature", "--no-notes", "--encoding=UTF-8")
    entries = repo.run("log", *options, "--format=%H%n%B", f"{tip}..{head}").split("\0")
    return [
        (commit, _trailers(text))
        for commit, _, text in (each.partition("\n") for each in entries)
        if commit
    ]


def change_on(repo: Repo, tip: str, head: str) -> Change | None:
    recorded = (
        trailers[_CHANGE] for _, trailers in _commits(repo, tip, head) if _CHANGE in trailers
    )
    return next(map(kinds.decode, recorded), None)


def proposed_on(repo: Repo, tip: str, head: str) -> Proposed:
    commits = _commits(repo, tip, head)
    own, trailers = next(((commit, each) for commit, each in commits if _CHANGE in each), ("", {}))
    foreign = [commit for commit, _ in commits if commit != own]
    if not own:
        return Proposed(None, "", tuple(foreign))
    if trailers.get(_EDIT) != _edit(repo, f"{own}^", own):
        foreign.append(own)
    elif head != own and not foreign:
        # Merging the base in is harmless, unless the merge brought something of its own.
        fork = repo.run("merge-base", tip, head)
        if repo.merged_tree(fork, own) != repo.run("rev-parse", f"{head}^{{tree}}"):
            foreign.append(head)
    return Proposed(kinds.decode(trailers[_CHANGE]), own, tuple(foreign))
