"""A remote repository's commits, without their files: which is older, and what lies between."""

from datetime import UTC, datetime
from pathlib import Path

from ringkit.git.repo import Git, is_commit, unreachable
from ringkit.git.urls import checked_url

_LOG = ("log", "--no-show-signature", "--no-notes", "--encoding=UTF-8")
_BRANCHES = "+refs/heads/*:refs/remotes/origin/*"


class History:
    def __init__(self, git: Git, folder: Path, url: str) -> None:
        self.url = checked_url(url)
        self._repo = git.create(folder)
        self._known: dict[str, bool] = {}
        self.remote = git.remote(self.url)
        if error := self._fetch(_BRANCHES):
            raise error
        listing = self._repo.run("for-each-ref", "--format=%(objectname) %(refname:lstrip=3)")
        # As fetched, not as listed a moment before: these commits are certain to be here.
        self.branches = {
            line[line.index(" ") + 1 :]: line.split(" ")[0] for line in listing.split("\n") if line
        }
        self._known |= dict.fromkeys(self.branches.values(), True)

    def _fetch(self, refspec: str) -> Exception | None:
        # The address is given for this call alone, so that no later one fetches behind our back.
        # A server that cannot filter sends the files too, which is only slower.
        done = self._repo.attempt(
            *("-c", f"remote.origin.url={self.url}", "fetch", "-q", "--no-tags", "--filter=tree:0"),
            *("origin", refspec),
        )
        return None if done.ok else unreachable(self.url, done)

    def has(self, commit: str) -> bool:
        if commit not in self._known:
            self._known[commit] = is_commit(commit) and (
                self._repo.ask("cat-file", "-e", commit) is not None or self._obtain(commit)
            )
        return self._known[commit]

    def _obtain(self, commit: str) -> bool:
        """Servers word "no such commit" in many ways: it is two refusals by one that is up."""
        if not self._fetch(commit):
            return True
        if error := self._fetch(_BRANCHES):
            raise error
        return not self._fetch(commit)

    def contains(self, newer: str, older: str) -> bool:
        """Whether `older` is `newer` or one of its ancestors. False if either is gone."""
        if newer == older:
            return bool(newer)
        return self.has(older) and self.has(newer) and self._repo.is_ancestor(older, newer)

    def about(self, commit: str) -> tuple[str, str]:
        """The commit's date in UTC, and its message."""
        time, _, message = self._repo.run(*_LOG, "-1", "--format=%ct%n%B", commit).partition("\n")
        return datetime.fromtimestamp(int(time), UTC).strftime("%Y-%m-%dT%H:%M:%SZ"), message

    def between(self, old: str, new: str) -> list[tuple[bool, str, str]] | None:
        """(gained, commit, subject) for what only one of the two has; None if one is gone."""
        if not (self.has(old) and self.has(new)):
            return None
        listing = self._repo.run(*_LOG, "--left-right", "--format=%m %H %s", f"{old}...{new}")
        rows = (f"{line} ".split(" ", 2) for line in listing.split("\n") if line)
        return [(side == ">", commit, subject.strip()) for side, commit, subject in rows]
