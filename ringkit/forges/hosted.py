"""What the forges with an API do alike. Each one supplies only its own calls."""

import contextlib
import logging
import re
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from ringkit.base.errors import RingkitError
from ringkit.base.http import NoAnswer
from ringkit.forges import address, credentials, interface
from ringkit.forges.address import Address
from ringkit.forges.api import Api, Rejected
from ringkit.forges.interface import AutoMerge, MergeRefused
from ringkit.git.repo import Git, Repo, unreachable
from ringkit.model.pulls import BRANCH_PREFIX, ForgeSettings, PullRequest, PullText

log = logging.getLogger(__name__)

_WRITE_ATTEMPTS = 3
_MOST_OVERTAKEN = 100


@dataclass(frozen=True)
class Connection:
    """A repository, and the means to reach it."""

    url: str
    home: Address
    git: Git
    environ: Mapping[str, str]
    scratch: Path
    settings: ForgeSettings
    timeout: float

    def api_address(self, usual: Address) -> Address:
        trusted = self.environ.get("RINGKIT_FORGE_API")
        if not (given := trusted or self.settings.api):
            return usual
        name = "RINGKIT_FORGE_API" if trusted else "forge.api"
        found = address.web(given)
        if not found or (found.scheme == "http" != self.home.scheme and not found.loopback):
            raise RingkitError(f"{name} is not an https URL.", "Give the API's base URL.")
        # Anyone who can propose a change to the settings could otherwise collect the token.
        owners = {(address.azure_organisation(one) or "").lower() for one in (found, self.home)}
        if not trusted and (found.host not in (self.home.host, usual.host) or len(owners) > 1):
            raise RingkitError(
                f"forge.api is {found.url}, which is not where {self.url} is.",
                "Remove it; or, if the token may go there, set RINGKIT_FORGE_API instead.",
            )
        return found

    def api(self, base: str, permission: str, as_git: bool = False, **headers: str) -> Api:
        found = credentials.credential_for(self.environ, self.home)
        return Api(
            base,
            (found.authorization if as_git else f"Bearer {found.token}") if found else None,
            found.variable if found else None,
            credentials.variables_for(self.environ, self.home),
            permission,
            headers,
            self.timeout,
        )


@dataclass(frozen=True)
class Seen:
    """A pull request as the forge reports it."""

    pull: PullRequest
    head: str
    fork: bool
    labels: tuple[str, ...] = ()
    reviewers: tuple[str, ...] = ()
    busy: bool = False  # the forge is still working out whether it merges
    may_conflict: bool = False
    blocked: str = ""  # why policy does not allow a merge
    base_tip: str = ""  # where the forge says it
    node: str = ""  # its name in GitHub's GraphQL

    @property
    def ours(self) -> bool:
        return not self.fork and self.pull.branch.startswith(BRANCH_PREFIX)


class NotYet(Exception):
    """The forge was not ready for this call, and may be on a second look."""


class Hosted(ABC):
    name: str
    title_limit: int
    body_limit: int
    text_in_commit = False

    def __init__(self, site: Connection) -> None:
        self._site = site

    @abstractmethod
    def _list(self, branch: str | None) -> Iterable[Seen]:
        """The open pull requests. `branch` is a hint, which not every forge takes."""

    @abstractmethod
    def _get(self, id: str) -> Seen: ...

    @abstractmethod
    def _create(self, branch: str, base: str, title: str, body: str) -> Seen: ...

    @abstractmethod
    def _edit(self, id: str, title: str, body: str) -> None: ...

    @abstractmethod
    def _label(self, id: str, labels: Sequence[str]) -> None: ...

    @abstractmethod
    def _ask(self, id: str, reviewer: str) -> None: ...

    @abstractmethod
    def _close(self, id: str) -> None: ...

    @abstractmethod
    def _merge(self, seen: Seen) -> None:
        """Start the merge of exactly this head, or raise MergeRefused or NotYet."""

    @abstractmethod
    def _schedule(self, seen: Seen) -> None: ...

    @abstractmethod
    def _unschedule(self, seen: Seen) -> None: ...

    def open_pulls(self) -> list[PullRequest]:
        with self._understood():
            found = {seen.pull.id: seen.pull for seen in self._list(None) if seen.ours}
            return sorted(found.values(), key=lambda pull: int(pull.id))

    def find(self, branch: str, base: str) -> PullRequest | None:
        seen = self._find(branch, base)
        return seen.pull if seen else None

    def get(self, id: str) -> PullRequest:
        missing = interface.unknown(id, self._site.url)
        if not re.fullmatch(r"[0-9]{1,9}", id):
            raise missing
        try:
            seen = self._look(id)
        except Rejected as error:
            if error.status != 404:
                raise
            # A repository that the token may not see is also "not found", and this says so.
            self.open_pulls()
            raise missing from error
        if not seen.ours:
            raise missing
        return seen.pull

    def open(self, branch: str, base: str, draft: PullText) -> PullRequest:
        seen = self._created(branch, base, draft)
        pull = self._say(seen, draft)
        # Only now: asking again at each update would undo or pester for reviews.
        for reviewer in dict.fromkeys([*self._site.settings.reviewers, *draft.reviewers]):
            if reviewer.lower() not in map(str.lower, seen.reviewers):
                with self._optional(f"ask {reviewer} to review"):
                    self._ask(pull.id, reviewer)
        return pull

    def update(self, pull: PullRequest, draft: PullText) -> PullRequest:
        return self._say(self._look(pull.id), draft)

    def close(self, pull: PullRequest) -> None:
        def close() -> None:
            if self._look(pull.id).pull.state == "open":
                self._close(pull.id)

        was_open = self._look(pull.id).pull.state == "open"
        _insist(close)
        # The branch's name is used again, perhaps already by a later pull request.
        if was_open or not self._find(pull.branch, pull.base):
            self._delete(pull.branch, None)

    def merge(self, pull: PullRequest, head: str) -> None:
        self._land(pull, head, later=False)

    def auto_merge(self, pull: PullRequest, head: str) -> AutoMerge:
        return self._land(pull, head, later=True)

    def cancel_auto_merge(self, pull: PullRequest) -> None:
        def cancel() -> None:
            if (seen := self._look(pull.id)).pull.state == "open":
                self._unschedule(seen)

        _insist(cancel)

    def _look(self, id: str) -> Seen:
        with self._understood():
            return self._get(id)

    def _find(self, branch: str, base: str) -> Seen | None:
        with self._understood():
            for seen in self._list(branch):
                if not seen.fork and (seen.pull.branch, seen.pull.base) == (branch, base):
                    return seen
        return None

    def _created(self, branch: str, base: str, draft: PullText) -> Seen:
        attempt = 0
        while True:
            attempt += 1
            try:
                with self._understood():
                    return self._create(branch, base, *self._text(draft))
            except (NoAnswer, Rejected) as error:
                lost = isinstance(error, NoAnswer)
                if isinstance(error, Rejected) and error.status not in (409, 422):
                    raise
                if seen := self._find(branch, base):
                    return seen
                if not lost or attempt == _WRITE_ATTEMPTS:
                    raise

    def _text(self, draft: PullText) -> tuple[str, str]:
        title = " ".join(draft.title.split())
        return cut(title, self.title_limit), cut(draft.body.strip(), self.body_limit)

    def _say(self, seen: Seen, draft: PullText) -> PullRequest:
        pull, (title, body) = seen.pull, self._text(draft)
        if (pull.title, pull.body.replace("\r\n", "\n").strip()) != (title, body):
            _insist(lambda: self._edit(pull.id, title, body))
        wanted = dict.fromkeys([*self._site.settings.labels, *draft.labels])
        if labels := [label for label in wanted if label not in seen.labels]:
            with self._optional(f"add the labels {', '.join(labels)}"):
                self._label(pull.id, labels)
        return replace(pull, title=title, body=body)

    def _land(self, pull: PullRequest, head: str, later: bool) -> AutoMerge:
        deadline, pause = time.monotonic() + 2 * self._site.timeout, 0.05
        started, waiting_for = False, "it is still checking"
        tips: set[str] = set()
        merges_into = None
        while time.monotonic() < deadline:
            seen = self._look(pull.id)
            # Each merge ahead of this one starts the forge's checks again, and so the wait.
            if seen.base_tip not in tips and len(tips) < _MOST_OVERTAKEN:
                tips.add(seen.base_tip)
                deadline = time.monotonic() + 2 * self._site.timeout
            if seen.pull.state == "closed":
                raise MergeRefused(f"Pull request {pull.id} is closed.", "Propose it again.")
            if seen.head != head:
                # A forge learns of a push a moment after git does.
                if seen.pull.state == "merged" or self._tip(pull.branch) != head:
                    raise interface.head_moved(pull, head)
            elif seen.pull.state == "merged":
                with self._optional(f"delete the branch {pull.branch}"):
                    self._delete(pull.branch, head)
                return "merged"
            elif seen.may_conflict:
                # Forges also say this when their answer is merely out of date.
                if seen.base_tip != merges_into and self._conflicts(pull):
                    raise interface.conflict(pull)
                merges_into = seen.base_tip or None
                waiting_for = "it reports a conflict that git does not find"
            elif not seen.busy and (not started or seen.blocked):
                try:
                    if not self._start(seen, later):
                        return "scheduled"
                    started, waiting_for = True, "it accepted the merge, and may yet finish it"
                except (NotYet, NoAnswer) as error:
                    waiting_for = str(error).rstrip(".")
            time.sleep(pause)
            pause = min(2.0, pause * 1.5)
        raise RingkitError(
            f"The forge did not merge pull request {pull.id} in time: {waiting_for}.",
            f"Look at {pull.url}, then run the command again.",
        )

    def _start(self, seen: Seen, later: bool) -> bool:
        """True if the merge has begun, False if the forge will do it later."""
        try:
            # Not even tried when blocked: an administrator's token would be let through.
            if seen.blocked:
                raise interface.refused(seen.pull, seen.blocked)
            self._merge(seen)
        except MergeRefused:
            if not later:
                raise
            if not seen.pull.auto_merge:
                with self._understood():
                    self._schedule(seen)
            return False
        return True

    @cached_property
    def _repo(self) -> Repo:
        self._site.scratch.mkdir(parents=True, exist_ok=True)
        return self._site.git.create(
            Path(tempfile.mkdtemp(prefix="forge-", dir=self._site.scratch))
        )

    def _tip(self, branch: str) -> str | None:
        return self._site.git.remote(self._site.url).branches.get(branch)

    def _conflicts(self, pull: PullRequest) -> bool:
        refs = (f"+refs/heads/{pull.base}:refs/base", f"+refs/heads/{pull.branch}:refs/head")
        if not self._repo.try_fetch(self._site.url, *refs).ok and not self._tip(pull.branch):
            return False  # merged or closed meanwhile, as the next look will show
        return self._repo.merged_tree("refs/base", "refs/head") is None

    def _delete(self, branch: str, head: str | None) -> None:
        """Through git, whose lease spares a branch that has been pushed again."""
        if (tip := self._tip(branch)) and head in (None, tip):
            done = self._repo.try_push(self._site.url, {f"refs/heads/{branch}": ("", tip)})
            if not done.ok and self._tip(branch) == tip:
                raise unreachable(self._site.url, done)

    @contextlib.contextmanager
    def _optional(self, action: str) -> Iterator[None]:
        try:
            with self._understood():
                yield
        except RingkitError as error:
            log.warning("Could not %s: %s", action, error)

    @contextlib.contextmanager
    def _understood(self) -> Iterator[None]:
        try:
            yield
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            raise RingkitError(
                f"{self._site.home.origin} does not answer as {self.name} does ({error!r}).",
                "Check the forge's type and API address.",
            ) from error


def _insist(write: Callable[[], None]) -> None:
    """For a write that does no harm when it is made twice."""
    for _ in range(_WRITE_ATTEMPTS - 1):
        with contextlib.suppress(NoAnswer):
            return write()
    return write()


def cut(text: str, limit: int, encoding: str = "utf-16-le") -> str:
    """At most `limit` units of the encoding. Azure counts in UTF-16, so that is the default."""
    units, size = text.encode(encoding, errors="replace"), len(".".encode(encoding))
    if len(units) <= size * limit:
        return units.decode(encoding)
    return units[: size * (limit - 3)].decode(encoding, errors="ignore") + "..."
