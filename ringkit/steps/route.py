"""Proposes who reaches a ring."""

from collections.abc import Sequence

from ringkit.base.errors import RingkitError, UsageError
from ringkit.changes.route import Route
from ringkit.model.results import Proposal
from ringkit.model.routing import Match
from ringkit.proposals.propose import propose
from ringkit.routing.matches import checked, parse_match
from ringkit.workspace.workspace import Workspace


def audience(
    service: str,
    ring: str,
    group: str | None,
    rules: Sequence[str] | None,
    match_percent: int | None,
    weight: int | None,
    override: str | None,
) -> Route:
    """The change, refused here if it could not be routed anywhere."""
    try:
        if group:
            checked(Match("header", "group", group))
        matches = None if rules is None else tuple(dict.fromkeys(map(parse_match, rules)))
    except RingkitError as error:
        raise UsageError(error.cause, error.remedy) from None
    return Route(service, ring, group, matches, match_percent, weight, override)


def route(workspace: Workspace, change: Route, dry_run: bool) -> Proposal:
    workspace.base.layout().service(change.service).ring(change.ring)
    return propose(workspace, change, dry_run=dry_run)
