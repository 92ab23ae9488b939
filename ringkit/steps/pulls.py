"""ringkit's pull requests: list, show, merge, close and refresh."""

import contextlib
import logging

from ringkit.base.errors import Outage, RingkitError, suggest
from ringkit.base.retry import rounds
from ringkit.forges import MergeConflict, MergeRefused
from ringkit.model.pulls import BRANCH_PREFIX, PullRequest
from ringkit.model.results import PullLink, Value
from ringkit.proposals.branch import proposed_on, record_on
from ringkit.proposals.change import Change
from ringkit.proposals.propose import propose
from ringkit.steps.change_kinds import change_in
from ringkit.workspace.workspace import Workspace

log = logging.getLogger(__name__)


class NotOpen(RingkitError):
    """No open pull request has this name."""


class Acted(Value, frozen=True):
    changed: bool
    outcome: str  # merged, closed, updated, unchanged, dry-run, refused or failed
    pr: PullLink
    reason: str = ""


class Refreshed(Value, frozen=True):
    changed: bool
    pulls: list[Acted]


def open_pulls(workspace: Workspace) -> list[PullRequest]:
    return sorted(workspace.forge.open_pulls(), key=lambda pull: pull.branch)


def change_on(workspace: Workspace, branch: str) -> Change | None:
    head = workspace.branches.get(branch)
    return change_in(record_on(workspace.base, head)) if head else None


def open_changes(workspace: Workspace) -> list[tuple[PullRequest, Change]]:
    """The open pull requests into the base, each with its change, where that can be read."""
    found = []
    for pull in open_pulls(workspace) if len(workspace.branches) > 1 else ():
        try:
            if pull.base == workspace.base.branch and (change := change_on(workspace, pull.branch)):
                found.append((pull, change))
        except Outage:
            raise
        except RingkitError as error:
            log.warning("Pull request %s: %s", pull.id, error)
    return found


def find(workspace: Workspace, name: str) -> PullRequest:
    """By its id, or by its branch with or without `ringkit/`."""
    forge, name = workspace.forge, name.removeprefix("#").removeprefix(BRANCH_PREFIX)
    if name.isdecimal():
        return forge.get(name)
    pulls = {pull.branch.removeprefix(BRANCH_PREFIX): pull for pull in open_pulls(workspace)}
    if name in pulls:
        return forge.get(pulls[name].id)
    if pull := forge.last_merged(BRANCH_PREFIX + name, workspace.base.branch):
        return pull
    raise NotOpen(
        f"There is no open pull request '{name}'.", suggest(name, pulls) or "None is open."
    )


def _left_behind(workspace: Workspace, pull: PullRequest) -> bool:
    """Whether a run may have died between ending the pull request and deleting its branch."""
    return pull.branch in workspace.branches and not workspace.forge.text_in_commit


def close(workspace: Workspace, name: str, dry_run: bool) -> Acted:
    try:
        pull = find(workspace, name)
    except NotOpen as absent:
        # Plain git keeps nothing of a closed pull request, so a rerun looks just like this.
        topic = name.removeprefix(BRANCH_PREFIX)
        if not (workspace.forge.text_in_commit and ("/" in topic or topic == "prune")):
            raise
        branch = BRANCH_PREFIX + topic
        link = PullLink(topic, f"{workspace.clone.url}#{branch}", branch)
        return Acted(False, "unchanged", link, str(absent))
    if pull.state != "open":
        if pull.state == "closed" and _left_behind(workspace, pull) and not dry_run:
            workspace.forge.close(pull)
        return Acted(False, "unchanged", PullLink.of(pull), f"It is {pull.state} already.")
    if not dry_run:
        workspace.forge.close(pull)
    return Acted(True, "dry-run" if dry_run else "closed", PullLink.of(pull))


def merge(workspace: Workspace, name: str, dry_run: bool) -> Acted:
    pull = find(workspace, name)
    link = PullLink.of(pull)
    if pull.state == "closed":
        raise RingkitError(f"Pull request {pull.id} is closed.", "Propose the change again.")
    if pull.state == "merged":
        if _left_behind(workspace, pull) and not dry_run:
            with contextlib.suppress(MergeRefused):  # the branch holds a later change
                workspace.forge.merge(pull, workspace.branches[pull.branch])
        return Acted(False, "unchanged", link, f"None is open. The last to merge: {pull.title}")
    if dry_run:
        return Acted(True, "dry-run", link)

    workspace = workspace.on(pull.base)
    for attempt in rounds(f"{workspace.clone.url} ({pull.base})"):
        workspace = workspace.refetched() if attempt else workspace
        if (head := workspace.branches.get(pull.branch)) is None:
            if find(workspace, name).state == "merged":
                return Acted(False, "unchanged", link, "It is merged already.")
            raise RingkitError(
                f"The branch of pull request {pull.id} is gone.", "Propose it again."
            )
        acted = _refreshed(workspace, pull, dry_run=False)
        if acted.outcome in ("closed", "merged"):
            return acted
        if acted.changed or workspace.clone.merged_tree(workspace.tip, head) is None:
            continue
        try:
            workspace.forge.merge(pull, head)
        except MergeConflict:
            if workspace.clone.remote().branches.get(pull.base) == workspace.tip:
                raise
        else:
            return Acted(True, "merged", link)
    raise AssertionError("rounds() raises when it runs out")


def refresh(workspace: Workspace, name: str | None, dry_run: bool) -> Refreshed:
    """One pull request that cannot be refreshed does not stop the others."""
    results: list[Acted] = []
    for pull in [find(workspace, name)] if name else open_pulls(workspace):
        if results and results[-1].outcome != "unchanged":
            workspace = workspace.refetched()
        try:
            results.append(_refreshed(workspace.on(pull.base), pull, dry_run))
        except RingkitError as error:
            if name:
                raise
            log.warning("Pull request %s was not refreshed: %s", pull.id, error)
            outcome = "failed" if isinstance(error, Outage) else "refused"
            results.append(Acted(False, outcome, PullLink.of(pull), error.cause))
    return Refreshed(any(each.changed for each in results), results)


def _refreshed(workspace: Workspace, pull: PullRequest, dry_run: bool) -> Acted:
    """A head that still gives the right result is left alone, so that it keeps its approvals."""
    link, head = PullLink.of(pull), workspace.branches.get(pull.branch)
    if pull.state != "open" or head is None or workspace.clone.is_ancestor(workspace.tip, head):
        return Acted(False, "unchanged", link)
    merges = workspace.clone.merged_tree(workspace.tip, head) is not None
    proposed = proposed_on(workspace.base, head)
    if (change := change_in(proposed.record)) is None or proposed.foreign:
        if merges:
            return Acted(False, "unchanged", link)
        raise RingkitError(
            f"Pull request {pull.id} conflicts, and has work that is not ringkit's.",
            f"Resolve it by hand, or close it and propose the change again: {pull.url}",
        )
    if merges and (dry_run or not _overtaken(workspace, change, head)):
        return Acted(False, "unchanged", link)
    proposal = propose(workspace, change, dry_run=dry_run, following=True)
    outcome = "merged" if proposal.auto_merge == "merged" else proposal.outcome
    return Acted(proposal.changed, outcome, proposal.pr or link, proposal.reason)


def _overtaken(workspace: Workspace, change: Change, head: str) -> bool:
    """Whether its services have changed since. Two rings can claim one group with no conflict."""
    if not (names := {ring.service for ring in change.rings}):
        return False
    folders = [each.folder.path for each in workspace.base.layout().services(names)]
    since = ("diff", "--quiet", f"{head}...{workspace.tip}", "--", *folders)
    return bool(folders) and workspace.clone.ask(*since) is None
