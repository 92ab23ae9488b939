"""What steps return. `--json` prints these, so their field names are public."""

import msgspec

from ringkit.base.errors import RingkitError
from ringkit.base.redact import Secrets
from ringkit.model.pulls import PullRequest


class Value(msgspec.Struct, frozen=True, rename="camel"):
    """A frozen value whose fields are camelCase in JSON."""


class Failure(Value, frozen=True):
    cause: str
    remedy: str
    file: str | None
    line: int | None

    @classmethod
    def of(cls, error: RingkitError, secrets: Secrets) -> "Failure":
        """An error can quote any program's output, so it is masked as a log is."""
        mask = secrets.masked_for_logs
        file = error.file and mask(error.file)
        return cls(mask(error.cause), mask(error.remedy), file, error.line)


class PullLink(Value, frozen=True):
    id: str
    url: str
    branch: str

    @classmethod
    def of(cls, pull: PullRequest) -> "PullLink":
        return cls(pull.id, pull.url, pull.branch)


class Address(Value, frozen=True):
    """How to reach one ring in one environment."""

    environment: str
    service: str
    ring: str
    url: str | None  # on a host of its own
    curl: str | None  # where it has none: a command whose request goes to this ring


class Proposal(Value, frozen=True):
    changed: bool
    # opened, updated, unchanged, closed, superseded, skipped or dry-run
    outcome: str
    pr: PullLink | None = None
    reason: str = ""
    title: str = ""
    body: str = ""
    # merged, scheduled, or None where a person merges
    auto_merge: str | None = None
    addresses: tuple[Address, ...] = ()
