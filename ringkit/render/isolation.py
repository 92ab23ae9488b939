"""Keeps one service's failure from stopping the others."""

from collections.abc import Callable, Collection, Mapping
from typing import TypeVar

from ringkit.base.errors import RingkitError

Made = TypeVar("Made")
Failures = Mapping[str, RingkitError]  # by service


def without_failing(
    work: Callable[[Collection[str]], Made], known: Failures
) -> tuple[Made, Failures]:
    """Repeat the work, leaving out each service that it fails for. Any other failure is raised."""
    failures = dict(known)
    while True:
        try:
            return work(tuple(failures)), failures
        except RingkitError as error:
            if not error.owner or error.owner in failures:
                raise
            failures[error.owner] = error
