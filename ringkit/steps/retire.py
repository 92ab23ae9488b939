"""Proposes removing one ring, or all the dead ones."""

import logging
import time
from collections.abc import Collection

from msgspec.structs import replace

from ringkit.base.errors import RingkitError
from ringkit.changes.hld_change import HldChange
from ringkit.changes.release import Release
from ringkit.changes.retire import Leaving, Retire, is_default
from ringkit.hld.layout import RingEntry, Service
from ringkit.hld.ring_notes import read_ledger, retired_rings
from ringkit.model.durations import seconds
from ringkit.model.names import environment_folder
from ringkit.model.pulls import PullRequest
from ringkit.model.results import Proposal
from ringkit.proposals.propose import propose
from ringkit.proposals.recorded import proposed_on
from ringkit.steps.pulls import open_changes
from ringkit.workspace.ring_history import builds_of
from ringkit.workspace.workspace import Site

log = logging.getLogger(__name__)

_MANY = 10


def retire(site: Site, service: str, ring: str, dry_run: bool) -> Proposal:
    found, id = site.hld().service(service), f"{service}/{ring}"
    pulls = _pulls_for(site, {id})
    if ring not in found.rings:
        if not pulls and not read_ledger(site.root, id).retired:
            found.ring(ring)  # raises, with a suggestion
        return _closing(
            site,
            Proposal(False, "unchanged", reason=f"{site.base} has no ring {id}."),
            pulls,
            dry_run,
        )
    entry = found.rings[ring]
    if is_default(site, entry):
        raise RingkitError(
            f"{id} is the default ring.",
            f"Make another the default first: ringkit route {service} RING --default",
        )
    change = Retire((Leaving(id, entry.build.commit),), forget=_forgettable(site))
    return _closing(site, propose(site, change, dry_run=dry_run), pulls, dry_run)


def retire_branch(site: Site, service: str, branch: str, dry_run: bool) -> Proposal:
    """For a pipeline that hears of a deleted branch, which may have had no ring to remove."""
    found = site.hld().service(service)
    fed = [entry for entry in found.rings.values() if entry.entry.branch == branch]
    releases = _releases(site, found)
    sources = {entry.entry.source for entry in fed}
    sources |= {change.source for _, change in releases if change.build.branch == branch}
    if any(branch in _branches_at(site, found, source) for source in sources):
        return Proposal(False, "skipped", reason=f"The branch '{branch}' is still there.")
    if entry := next((each for each in fed if not _protected(site, each)), None):
        return retire(site, service, entry.name, dry_run)
    pulls = [pull for pull, change in releases if change.build.branch == branch]
    reason = f"The ring of '{branch}' is protected." if fed else f"'{branch}' has no ring."
    return _closing(site, Proposal(False, "skipped", reason=reason), pulls, dry_run)


def _releases(site: Site, *services: Service) -> list[tuple[PullRequest, Release]]:
    names = {service.name for service in services}
    changes = open_changes(site)
    return [
        (pull, each)
        for pull, each in changes
        if isinstance(each, Release) and each.service in names
    ]


def prune(site: Site, allow_many: bool, dry_run: bool) -> Proposal:
    services = site.hld().services()
    # Every branch list is read before anything is judged: one that fails stops it all.
    lists = site.rt.each("Listing branches", lambda service: _branches(site, service), services)
    dead = []
    for service, branches in zip(services, lists, strict=True):
        for entry in service.rings.values():
            if (why := _dead(site, entry, branches)) and not _protected(site, entry):
                dead.append(Leaving(entry.id, entry.build.commit, why))
    total = sum(len(service.rings) for service in services)
    if len(dead) > _MANY and 2 * len(dead) > total and not allow_many:
        raise RingkitError(
            f"{len(dead)} of the {total} rings look dead, which is more likely a fault.",
            "See which with --allow-many --dry-run. If it is right, pass --allow-many.",
        )
    hld = site.hld()
    pulls = [
        pull
        for pull, change in _releases(site, *services)
        if change.build.branch not in _branches_at(site, hld.service(change.service), change.source)
    ]
    if not dead:
        changes = open_changes(site)
        pulls += [pull for pull, each in changes if isinstance(each, Retire) and each.pruning]
        return _closing(
            site, Proposal(False, "unchanged", reason="No ring is dead."), pulls, dry_run
        )
    pulls += _pulls_for(site, {each.ring for each in dead})
    change = Retire(tuple(dead), pruning=True, forget=_forgettable(site))
    return _closing(site, propose(site, change, dry_run=dry_run), pulls, dry_run)


def _branches(site: Site, service: Service) -> dict[str, Collection[str]]:
    sources = {entry.entry.source for entry in service.rings.values()}
    return {source: _branches_at(site, service, source) for source in sources}


def _branches_at(site: Site, service: Service, source: str) -> Collection[str]:
    remote = site.sources_of(service.folder).remote(source)
    if remote.head not in remote.branches:
        fault = "lacks its default branch" if remote.branches else "is empty"
        raise RingkitError(
            f"The branch list of {source} {fault}, so it cannot be trusted. Nothing was removed.",
            "Check the repository and the token's access to it.",
        )
    return {name.split("/", 2)[-1] for name in remote.refs}  # Fabrikate takes a tag for a branch


def _dead(site: Site, ring: RingEntry, branches: dict[str, Collection[str]]) -> str | None:
    branch, idle = ring.entry.branch, site.settings.prune.idle
    if branch and branch not in branches[ring.entry.source]:
        return f"its branch {branch} is gone"
    past = builds_of(site, ring.service, ring.name) if idle else []
    if idle and past and time.time() - past[0].time > seconds(idle):
        return f"it has had no build for {idle}"
    return None


def _protected(site: Site, ring: RingEntry) -> bool:
    named = {*site.settings.order, *site.settings.named_rings(ring.service)}
    return ring.name in named or is_default(site, ring)


def _forgettable(site: Site) -> tuple[str, ...]:
    """Retired rings that are no longer published, so that no deletion is left to account for."""
    retired = retired_rings(site.root)
    if not retired or not (store := site.store):
        return ()
    folders = {environment_folder(stack) for stack in site.stacks} | set(store.folders)
    published = {ring for folder in folders for ring in store.record(folder).builds}
    return tuple(sorted(retired.keys() - published))


def _pulls_for(site: Site, rings: set[str]) -> list[PullRequest]:
    """The open pull requests that would bring these rings back."""
    return [
        pull
        for pull, change in open_changes(site)
        if isinstance(change, HldChange)
        and not isinstance(change, Retire)
        and rings.issuperset(change.rings)
    ]


def _closing(site: Site, proposal: Proposal, pulls: list[PullRequest], dry_run: bool) -> Proposal:
    for pull in {pull.id: pull for pull in pulls}.values():
        head = site.heads.get(pull.branch)
        if head and proposed_on(site.repo, site.tip, head).foreign:
            log.warning("Pull request %s stays open: it has work that is not ringkit's.", pull.id)
            continue
        verb = "Would close" if dry_run else "Closing"
        log.info("%s pull request %s: %s", verb, pull.id, pull.title)
        if not dry_run:
            site.forge.close(pull)
        proposal = replace(proposal, changed=True)
    return proposal
