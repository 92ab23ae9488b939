"""The forge that needs only git: a pull request is a branch, with its text in the commit."""

import logging
import random
import re
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ringkit.base.errors import RingkitError
from ringkit.forges import interface
from ringkit.forges.interface import AutoMerge
from ringkit.git.repo import Git, Repo, is_commit, unreachable
from ringkit.git.urls import checked_url
from ringkit.model.pulls import BRANCH_PREFIX, ForgeSettings, PullRequest, PullText

log = logging.getLogger(__name__)

_SEEN = "refs/seen/"
_ATTEMPTS = 100  # each one lost is another writer's win
_LOCKED_ATTEMPTS = 5
_LOCKED = re.compile(r"cannot lock ref|\.lock\b")
# The user's own settings must not change what is parsed here.
_LOG = ("log", "--no-show-signature", "--no-notes", "--no-color", "--encoding=UTF-8")
_PATCH = ("-U0", "--no-color", "--no-ext-diff", "--no-textconv", "--no-renames")


@dataclass(frozen=True)
class _Proposal:
    """The commit that describes a pull request."""

    commit: str
    message: str
    title: str
    body: str
    trailers: tuple[str, ...]
    base: str


class Embedded:
    name = "git"
    title_limit = 256
    body_limit = 65_536
    text_in_commit = True

    def __init__(self, url: str, git: Git, scratch: Path, settings: ForgeSettings) -> None:
        self._url = checked_url(url)
        self._git = git
        self._scratch = scratch
        self._settings = settings

    def open_pulls(self) -> list[PullRequest]:
        if not any(name.startswith(BRANCH_PREFIX) for name in self._listed()):
            return []
        tips = self._fetch()
        pulls = (self._read(branch, tips) for branch in sorted(tips))
        return [pull for pull in pulls if pull and pull.state == "open"]

    def find(self, branch: str, base: str) -> PullRequest | None:
        pull = self._read(branch, self._fetch()) if branch in self._listed() else None
        return pull if pull and pull.state == "open" and pull.base == base else None

    def get(self, id: str) -> PullRequest:
        tips = self._fetch()
        if pull := self._read(BRANCH_PREFIX + id, tips) or self._read(id, tips):
            return pull
        raise interface.unknown(id, self._url)

    def open(self, branch: str, base: str, draft: PullText) -> PullRequest:
        if draft.labels or draft.reviewers or self._settings.labels or self._settings.reviewers:
            log.warning("Plain git has no labels or reviewers, so none were set.")
        return self.get(branch.removeprefix(BRANCH_PREFIX))

    def update(self, pull: PullRequest, draft: PullText) -> PullRequest:
        return self.open(pull.branch, pull.base, draft)

    def close(self, pull: PullRequest) -> None:
        if tip := self._listed().get(pull.branch):
            done = self._repo.try_push(self._url, {f"refs/heads/{pull.branch}": ("", tip)})
            if not done.ok and pull.branch in self._listed():
                raise unreachable(self._url, done)

    def merge(self, pull: PullRequest, head: str) -> None:
        tips, locked = self._fetch(), 0
        for attempt in range(_ATTEMPTS):
            base, tip = tips.get(pull.base), tips.get(pull.branch)
            if base is None:
                raise interface.refused(pull, f"the branch {pull.base} is gone")
            if tip != head:
                # Another run may have merged it, or this one did and the reply was lost.
                known = tip is None and is_commit(head) and self._repo.commit_of(head)
                if known and self._landed(head, self._proposal(head), base):
                    return
                raise interface.head_moved(pull, head)
            moves: dict[str, tuple[str, str | None]] = {f"refs/heads/{pull.branch}": ("", head)}
            if (merged := self._merged(pull, head, base)) != base:
                moves[f"refs/heads/{pull.base}"] = (merged, base)
            if (done := self._repo.try_push(self._url, moves)).ok:
                return
            time.sleep(random.uniform(0.02, min(2.0, 0.1 * 2**attempt)))
            tips = self._fetch()
            if (tips.get(pull.base), tips.get(pull.branch)) == (base, head):
                # Nothing moved, so this was no race, unless the winner is still writing.
                locked += 1
                if not _LOCKED.search(done.stderr) or locked == _LOCKED_ATTEMPTS:
                    raise interface.refused(pull, done.stderr)
        raise RingkitError(
            f"{pull.base} moved during each of {_ATTEMPTS} attempts to merge {pull.id}.",
            "Run the command again.",
        )

    def auto_merge(self, pull: PullRequest, head: str) -> AutoMerge:
        self.merge(pull, head)
        return "merged"

    def cancel_auto_merge(self, pull: PullRequest) -> None:
        """Nothing here ever merges later."""

    @cached_property
    def _repo(self) -> Repo:
        self._scratch.mkdir(parents=True, exist_ok=True)
        return self._git.create(Path(tempfile.mkdtemp(prefix="forge-", dir=self._scratch)))

    def _listed(self) -> dict[str, str]:
        return self._git.remote(self._url).branches

    def _fetch(self) -> dict[str, str]:
        """Each branch's tip. Fetched by pattern, so that one deleted meanwhile is no failure."""
        options = ("-q", "--prune", "--no-tags", "--no-write-fetch-head", "--no-auto-gc")
        done = self._repo.attempt("fetch", *options, "--", self._url, f"+refs/heads/*:{_SEEN}*")
        if not done.ok:
            raise unreachable(self._url, done)
        listing = self._repo.run("for-each-ref", "--format=%(refname) %(objectname)", _SEEN)
        pairs = (line.removeprefix(_SEEN).rpartition(" ") for line in listing.split("\n") if line)
        return {branch: commit for branch, _, commit in pairs}

    def _read(self, branch: str, tips: Mapping[str, str]) -> PullRequest | None:
        head = tips.get(branch) if branch.startswith(BRANCH_PREFIX) else None
        if not head or not (proposal := self._proposal(head)):
            return None
        base = tips.get(proposal.base)
        return PullRequest(
            id=branch.removeprefix(BRANCH_PREFIX),
            url=f"{self._url}#{branch}",
            branch=branch,
            base=proposal.base,
            title=proposal.title,
            body=proposal.body,
            state=("merged" if self._landed(head, proposal, base) else "open")
            if base
            else "closed",
        )

    def _proposal(self, head: str) -> _Proposal | None:
        # First parents only: a person may have merged the base, and its proposals, into the branch.
        search = ("--first-parent", "-1", "-E", "--grep=^Ringkit-Change:", "--format=%H%n%B")
        commit, _, message = self._repo.run(*_LOG, *search, head).partition("\n")
        text, _, last = message.rpartition("\n\n")
        trailers = tuple(line for line in last.split("\n") if line.startswith("Ringkit-"))
        values = {key: value.strip() for key, _, value in (t.partition(":") for t in trailers)}
        if "Ringkit-Change" not in values or "Ringkit-Base" not in values:
            return None
        title, _, body = text.partition("\n\n")
        return _Proposal(commit, message, title, body.strip("\n"), trailers, values["Ringkit-Base"])

    def _landed(self, head: str, proposal: _Proposal | None, base: str) -> bool:
        """Whether the change has been in the base at any time since the branch left it."""
        fork = self._repo.ask("merge-base", base, head)
        if fork is None or fork == head:
            return fork == head
        if proposal and proposal.commit != head and self._repo.is_ancestor(proposal.commit, base):
            return True
        if fork == base:
            return False
        # Both markers start a line, which no line of a patch or of an indented message can forge.
        layout = "--format=%n@commit %H %T%n%w(0,1,1)%B%w(0,0,0)%n@patch"
        history = self._repo.run(
            *_LOG, *_PATCH, "--diff-merges=first-parent", "-p", layout, f"{fork}..{base}"
        )
        edits = _edits(self._repo.run("diff", *_PATCH, fork, head))
        for entry in f"\n{history}".split("\n@commit ")[1:]:
            text, _, patch = entry.partition("\n@patch")
            ids, *lines = (line.strip() for line in text.split("\n"))
            # A squash or rebase keeps the message even where a person resolved a conflict.
            if proposal and {proposal.title, *proposal.trailers} <= set(lines):
                return True
            # Trying a merge costs a process, so only commits that share an edit are tried.
            commit, tree = ids.split()
            if edits & _edits(patch) and self._repo.merged_tree(commit, head) == tree:
                return True
        return False

    def _merged(self, pull: PullRequest, head: str, base: str) -> str:
        """What the base is to become."""
        if self._repo.is_ancestor(base, head):
            return head
        proposal = self._proposal(head)
        if self._landed(head, proposal, base):
            if proposal and proposal.commit != head and not self._landed(head, None, base):
                raise interface.refused(pull, "it has been merged, and has gained commits since")
            return base
        parents, steps = [], [(head, proposal.message if proposal else pull.title)]
        if self._settings.merge_method == "merge":
            parents, steps = [head], [(head, f"Merge {pull.branch}\n\n{pull.title}")]
        elif self._settings.merge_method == "rebase":
            own = ("--reverse", "--first-parent", "-z", "--format=%H%n%B", f"{base}..{head}")
            entries = (entry.partition("\n") for entry in self._repo.run(*_LOG, *own).split("\0"))
            steps = [(commit, message) for commit, _, message in entries if commit]
        tip = base
        for commit, message in steps:
            if (tree := self._repo.merged_tree(base, commit)) is None:
                raise interface.conflict(pull)
            tip = self._repo.commit_tree(tree, [tip, *parents], message.rstrip("\n") + "\n")
        return tip


def _edits(patch: str) -> set[tuple[str, str]]:
    """(file, line) for each line that a patch adds or removes, and for changes without lines."""
    edits, file = set(), ""
    for line in patch.split("\n"):
        if line.startswith("diff --git "):
            file = line
        elif not line.startswith(("@@", "index ", "--- a/", "+++ b/")) and line:
            edits.add((file, line.rstrip()))
    return edits
