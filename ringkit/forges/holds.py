"""Holds a pull request's required check with commit statuses, which leave its approvals alone."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

NAME = "ringkit/gates"
_HELD = "Held by ringkit: "
_LONGEST = 140  # GitHub's limit


class CommitStatus(NamedTuple):
    name: str
    passed: bool  # ringkit writes one that has not passed as pending
    text: str

    @property
    def is_hold(self) -> bool:
        return not self.passed and self.text.startswith(_HELD)


def to_hold(
    latest: Mapping[str, CommitStatus], names: Iterable[str], reason: str
) -> list[CommitStatus]:
    """A status that has not passed is left alone, so lifting the hold cannot turn it green."""
    # GitHub refuses characters of four bytes here.
    text = "".join(each for each in _HELD + " ".join(reason.split()) if ord(each) < 0x10000)
    free = (name for name in names if name not in latest or latest[name].passed)
    return [CommitStatus(name, False, text[:_LONGEST]) for name in free]


def to_lift(latest: Mapping[str, CommitStatus]) -> list[CommitStatus]:
    held = (name for name, status in latest.items() if status.is_hold)
    return [CommitStatus(name, True, "The gates pass.") for name in held]
