"""ringkit's pull requests: list, show, merge, close and refresh."""

import contextlib
import logging

from ringkit.base.errors import Outage, RingkitError, suggest
from ringkit.base.retry import rounds
from ringkit.changes.hld_change import HldChange
from ringkit.changes.set_build import services_of
from ringkit.forges import MergeConflict, MergeRefused
from ringkit.model.pulls import BRANCH_PREFIX, PullRequest
from ringkit.model.results import PullLink, Value
from ringkit.proposals.change import Change
from ringkit.proposals.propose import propose
from ringkit.proposals.recorded import change_on, proposed_on
from ringkit.workspace.workspace import Site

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


def open_pulls(site: Site) -> list[PullRequest]:
    return sorted(site.forge.open_pulls(), key=lambda pull: pull.branch)


def open_changes(site: Site) -> list[tuple[PullRequest, Change]]:
    """The open pull requests into the base, each with its change, where that can be read."""
    found = []
    for pull in open_pulls(site) if len(site.heads) > 1 else ():
        try:
            head = site.heads.get(pull.branch)
            if head and pull.base == site.base and (change := change_on(site.repo, site.tip, head)):
                found.append((pull, change))
        except Outage:
            raise
        except RingkitError as error:
            log.warning("Pull request %s: %s", pull.id, error)
    return found


def find(site: Site, name: str) -> PullRequest:
    """By its id, or by its branch with or without `ringkit/`."""
    name = name.removeprefix("#").removeprefix(BRANCH_PREFIX)
    if name.isdecimal():
        return site.forge.get(name)
    pulls = {pull.branch.removeprefix(BRANCH_PREFIX): pull for pull in open_pulls(site)}
    if name in pulls:
        return site.forge.get(pulls[name].id)
    if site.forge.text_in_commit and (pull := _merged_before(site, name)):
        return pull
    raise NotOpen(
        f"There is no open pull request '{name}'.", suggest(name, pulls) or "None is open."
    )


def _merged_before(site: Site, name: str) -> PullRequest | None:
    """Plain git keeps nothing of a merged pull request but its commit on the base."""
    trailer = f"Ringkit-Topic: {name}"
    log_of = (
        "log",
        "--no-show-signature",
        "-z",
        "-F",
        f"--grep={trailer}",
        "--format=%B",
        site.tip,
    )
    for message in site.repo.run(*log_of).split("\0"):
        text, _, trailers = message.strip().rpartition("\n\n")
        if trailer in trailers.split("\n"):
            title, _, body = text.partition("\n\n")
            branch = BRANCH_PREFIX + name
            return PullRequest(
                name, f"{site.url}#{branch}", branch, site.base, title, body, "merged"
            )
    return None


def _left_behind(site: Site, pull: PullRequest) -> bool:
    """Whether a run may have died between ending the pull request and deleting its branch."""
    return pull.branch in site.heads and not site.forge.text_in_commit


def close(site: Site, name: str, dry_run: bool) -> Acted:
    try:
        pull = find(site, name)
    except NotOpen as absent:
        # Plain git keeps nothing of a closed pull request, so a rerun looks just like this.
        topic = name.removeprefix(BRANCH_PREFIX)
        if not (site.forge.text_in_commit and ("/" in topic or topic == "prune")):
            raise
        link = PullLink(topic, f"{site.url}#{BRANCH_PREFIX}{topic}", BRANCH_PREFIX + topic)
        return Acted(False, "unchanged", link, str(absent))
    if pull.state != "open":
        if pull.state == "closed" and _left_behind(site, pull) and not dry_run:
            site.forge.close(pull)
        return Acted(False, "unchanged", PullLink.of(pull), f"It is {pull.state} already.")
    if not dry_run:
        site.forge.close(pull)
    return Acted(True, "dry-run" if dry_run else "closed", PullLink.of(pull))


def merge(site: Site, name: str, dry_run: bool) -> Acted:
    pull = find(site, name)
    link = PullLink.of(pull)
    if pull.state == "closed":
        raise RingkitError(f"Pull request {pull.id} is closed.", "Propose the change again.")
    if pull.state == "merged":
        if _left_behind(site, pull) and not dry_run:
            with contextlib.suppress(MergeRefused):  # the branch holds a later change
                site.forge.merge(pull, site.heads[pull.branch])
        return Acted(False, "unchanged", link, f"None is open. The last to merge: {pull.title}")
    if dry_run:
        return Acted(True, "dry-run", link)
    site = _at(site, pull)
    for attempt in rounds(f"{site.url} ({pull.base})"):
        if attempt:
            site.refresh()
        if (head := site.heads.get(pull.branch)) is None:
            if find(site, name).state == "merged":
                return Acted(False, "unchanged", link, "It is merged already.")
            raise RingkitError(
                f"The branch of pull request {pull.id} is gone.", "Propose it again."
            )
        acted = _refreshed(site, pull, dry_run=False)
        if acted.outcome in ("closed", "merged"):
            return acted
        if acted.changed or site.repo.merged_tree(site.tip, head) is None:
            continue
        try:
            site.forge.merge(pull, head)
        except MergeConflict:
            if site.rt.git.remote(site.url).branches.get(site.base) == site.tip:
                raise
        else:
            return Acted(True, "merged", link)
    raise AssertionError("rounds() raises when it runs out")


def refresh(site: Site, name: str | None, dry_run: bool) -> Refreshed:
    """One pull request that cannot be refreshed does not keep the others from it."""
    results = []
    for pull in [find(site, name)] if name else open_pulls(site):
        try:
            own = _at(site, pull)
            results.append(acted := _refreshed(own, pull, dry_run))
            edited = acted.changed
        except RingkitError as error:
            if name:
                raise
            log.warning("Pull request %s was not refreshed: %s", pull.id, error)
            outcome = "failed" if isinstance(error, Outage) else "refused"
            results.append(Acted(False, outcome, PullLink.of(pull), error.cause))
            edited = True
        if edited:
            site.refresh()
    return Refreshed(any(each.changed for each in results), results)


def _at(site: Site, pull: PullRequest) -> Site:
    return site if pull.base == site.base else Site(site.rt, site.url, pull.base)


def _refreshed(site: Site, pull: PullRequest, dry_run: bool) -> Acted:
    """A head that still gives the right result is left alone, so that its approvals stand."""
    link, head = PullLink.of(pull), site.heads.get(pull.branch)
    if pull.state != "open" or head is None or site.repo.is_ancestor(site.tip, head):
        return Acted(False, "unchanged", link)
    merges = site.repo.merged_tree(site.tip, head) is not None
    proposed = proposed_on(site.repo, site.tip, head)
    if proposed.change is None or proposed.foreign:
        if merges:
            return Acted(False, "unchanged", link)
        raise RingkitError(
            f"Pull request {pull.id} conflicts, and has work that is not ringkit's.",
            f"Resolve it by hand, or close it and propose the change again: {pull.url}",
        )
    if merges and (dry_run or not _overtaken(site, proposed.change, head)):
        return Acted(False, "unchanged", link)
    try:
        proposal = propose(site, proposed.change, dry_run=dry_run, following=True)
    finally:
        site.restore(site.base_tree)
    outcome = "merged" if proposal.auto_merge == "merged" else proposal.outcome
    return Acted(proposal.changed, outcome, proposal.pr or link, proposal.reason)


def _overtaken(site: Site, change: Change, head: str) -> bool:
    """Whether its services have changed since. Two rings can claim one group with no conflict."""
    hld = site.hld()
    rings = change.rings if isinstance(change, HldChange) else ()
    folders = [found.folder.path for name in services_of(rings) if (found := hld.find(name))]
    since = ("diff", "--quiet", f"{head}...{site.tip}", "--", *folders)
    return bool(folders) and site.repo.ask(*since) is None
