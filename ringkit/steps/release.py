"""Proposes this build for each ring that its branch feeds."""

import logging
from dataclasses import dataclass
from typing import Any

from msgspec.structs import asdict

from ringkit.base.errors import Outage, RingkitError, UsageError
from ringkit.changes.release import Release, Taken, feeder
from ringkit.git.urls import checked_url
from ringkit.hld.layout import Service
from ringkit.model import names
from ringkit.model.builds import Build
from ringkit.model.pulls import BRANCH_PREFIX
from ringkit.model.results import Proposal
from ringkit.proposals.propose import propose
from ringkit.proposals.recorded import change_on
from ringkit.runtime import Runtime
from ringkit.steps import source_repo as source
from ringkit.steps import update_source
from ringkit.steps.sites import hld_site
from ringkit.steps.tag import tag_of
from ringkit.workspace.workspace import Site

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ReleaseOptions:
    hld: str | None
    manifests: str | None
    service: str | None
    branch: str | None
    commit: str | None
    build_id: str | None
    tag: str | None
    digest: str | None
    image: str | None
    source: str | None
    override: str | None
    update_source: bool
    dry_run: bool


class RingProposal(Proposal, frozen=True):
    ring: str | None = None


class Released(RingProposal, frozen=True):
    """The first ring's proposal, but `changed` speaks for all of them."""

    service: str | None = None
    tag: str | None = None
    commit: str | None = None
    rings: tuple[RingProposal, ...] = ()
    source_updated: bool = False


def release(rt: Runtime, options: ReleaseOptions) -> Released:
    repo = source.checkout(rt)
    try:
        push = source.push_of(rt, repo, options.branch, options.commit, options.build_id)
    except source.NoBranch as none:
        return Released(False, "skipped", reason=none.cause)
    folder = source.ring_folder(repo, options.service)
    tag = names.checked_tag(options.tag) if options.tag else tag_of(folder, push).tag
    digest = names.checked_digest(options.digest) if options.digest else ""
    image = names.checked_repository(options.image) if options.image else ""
    facts: dict[str, Any] = {"service": folder.service, "tag": tag, "commit": push.commit}

    site = hld_site(rt, options.hld, options.manifests)
    service = site.hld().service(folder.service)
    fed = site.settings.rings_fed(service.name, push.branch)
    if fed == ():
        reason = f"ringkit.yaml gives the branch '{push.branch}' no ring."
        return Released(False, "skipped", reason=reason, **facts)
    url = _source(service, push, options.source)
    site.prepare(service.folder, url)
    history = site.history(service.folder, url)
    if not history.has(push.commit):
        raise RingkitError(
            f"{url} does not have the commit {push.commit[:10]}.",
            "Push it first. If the service has moved, give its new address with --source.",
        )
    date, message = history.about(push.commit)
    if update_source.is_own(message, push.branch):
        reason = "This commit is ringkit's own record of the last release."
        return Released(False, "skipped", reason=reason, **facts)
    build = Build(push.commit, image, tag, digest, push.branch, push.build_id, date)
    default = history.remote.default_branch
    has_folder = repo is not None and (repo.path / folder.path).is_dir()
    path = folder.path if has_folder else service.chart_path or folder.path

    def proposed(ring: str) -> RingProposal:
        # Of several rings that the default branch feeds: the one of its name, or else the last.
        leading = not fed or ring == (default if default in fed else fed[-1])
        # A ring that builds only pass through must not get everyone's requests.
        passing = bool(fed) and ring != default and ring in site.settings.order[:-1]
        first = push.branch == default and leading and not passing
        change = Release(service.name, ring, url, path, build, first, options.override or "")
        return RingProposal(**asdict(propose(site, change, dry_run=options.dry_run)), ring=ring)

    proposals, refusals = [], []
    for ring in fed or ():
        try:
            proposals.append(proposed(ring))
        except Outage:
            raise
        except (
            RingkitError
        ) as refusal:  # a later ring may be the one that this one's gate waits for
            refusals.append(refusal)
        site.refresh()
    if refusals:
        for each in proposals:
            log.info("%s: %s %s", each.ring, each.outcome, each.pr.url if each.pr else each.reason)
        for other in refusals[:-1]:
            log.error("%s", other)
        raise refusals[-1]
    if not fed:
        hashed = names.hashed_ring_name(service.name, folder.version, push.branch)
        try:
            proposals.append(proposed(_own_ring(site, service, folder, push.branch, default)))
        except Taken:
            proposals.append(proposed(hashed))
    taken = next(
        (each for each in proposals if each.outcome not in ("superseded", "skipped")), None
    )
    updated = False
    if taken and options.update_source and not options.dry_run:
        updated = update_source.record(site, url, folder, push, taken.ring or "", tag)
    leader = next((each for each in proposals if each.pr), proposals[0])
    facts["changed"] = updated or any(each.changed for each in proposals)
    return Released(
        **asdict(leader) | facts,
        rings=tuple(proposals),
        source_updated=updated,
    )


def _source(service: Service, push: source.Push, given: str | None) -> str:
    """The HLD's own spelling of the address, where it has one: a fork must not replace it."""
    rings = sorted(service.rings.values(), key=lambda ring: ring.entry.branch != push.branch)
    url = given or next((ring.entry.source for ring in rings), None) or push.repository
    if not url:
        raise UsageError("This checkout has no origin.", "Add one, or pass --source URL.")
    return checked_url(url)


def _own_ring(
    site: Site, service: Service, folder: source.RingFolder, branch: str, default: str | None
) -> str:
    """The ring that the branch has already, or else the name that it would get."""
    plain = names.ring_name(service.name, folder.version, branch)
    hashed = names.hashed_ring_name(service.name, folder.version, branch)
    reserved = site.settings.named_rings(service.name)
    own = [
        name
        for name, ring in service.rings.items()
        if feeder(ring, default) == branch and name not in reserved
    ]
    if own:
        return plain if plain in own else own[0]
    head = site.heads.get(f"{BRANCH_PREFIX}release/{service.name}/{hashed}")
    pending = head and change_on(site.repo, site.tip, head)
    return hashed if plain in reserved or isinstance(pending, Release) else plain
