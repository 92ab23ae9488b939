"""A change: a small value that can be applied to any checkout of its repository."""

from dataclasses import dataclass

import msgspec

from ringkit.workspace.workspace import Site


class Declined(Exception):
    """There is rightly nothing to propose. The command says why, and exits 0."""

    def __init__(self, outcome: str, reason: str) -> None:
        super().__init__(reason)
        self.outcome = outcome
        self.reason = reason


@dataclass(frozen=True)
class Description:
    title: str
    body: str  # Markdown, within site.forge.body_limit
    auto_merge: bool = False


class Change(msgspec.Struct, frozen=True, tag_field="kind", rename="camel", omit_defaults=True):
    """Each kind has a tag, and a line in `kinds`. Its fields are stored in open pull requests."""

    @property
    def topic(self) -> str:
        """Its branch, after `ringkit/`. Changes with one topic share one pull request."""
        raise NotImplementedError

    def admit(self, site: Site, pending: "Change | None") -> "Change":
        """The change to make, given the base and what is already proposed. May raise Declined."""
        return self

    def edit(self, site: Site) -> None:
        """Edit the files under site.root. The same base must always give the same result."""
        raise NotImplementedError

    def describe(self, site: Site) -> Description:
        """Judge the edited checkout, and say what the pull request does."""
        raise NotImplementedError
