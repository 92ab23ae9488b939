"""Each service by ring, read from the HLD, its pull requests and the manifest repository."""

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from ringkit import yamlio
from ringkit.base.errors import RingkitError, UsageError, suggest
from ringkit.changes.hld_change import HldChange
from ringkit.changes.set_build import comparable
from ringkit.git.repo import is_commit
from ringkit.hld.config import config_file
from ringkit.hld.layout import Layout, RingEntry
from ringkit.hld.settings import stacks
from ringkit.model.builds import Build
from ringkit.model.names import environment_folder
from ringkit.model.objects import dig
from ringkit.model.pulls import BRANCH_PREFIX, PullRequest
from ringkit.model.results import PullLink
from ringkit.proposals.recorded import change_on
from ringkit.publish.manifest_repo import ManifestRepo
from ringkit.publish.record import Record
from ringkit.render.rendering import Rendering
from ringkit.render.rings import Reach, reach_of, rings_by_entry
from ringkit.runtime import Runtime
from ringkit.status.model import EarlierBuild, Pending, RingStatus, Stage, State, Status
from ringkit.status.predict import new_ring, stated_ring
from ringkit.steps.sites import hld_site
from ringkit.workspace.ring_history import builds_of
from ringkit.workspace.workspace import Site

Proposals = Mapping[str, Sequence[Pending]]  # by service/ring


def status(
    rt: Runtime,
    hld: str | None,
    manifests: str | None = None,
    environments: Sequence[str] = (),
    service: str | None = None,
    *,
    history: bool = False,
) -> Status:
    if history and service is None:
        raise UsageError("--history needs a service.", "Run 'ringkit status SERVICE --history'.")
    site = hld_site(rt, hld, manifests)
    chosen = stacks(site.settings, rt.environ, environments)
    folders = tuple(map(environment_folder, chosen))
    proposals, unread = _proposals(site)
    published, unknown = _published(site, folders)
    notes = [*unknown, *unread]
    rings: list[RingStatus] = []
    for stack, folder in zip(chosen, folders, strict=True):
        record, rendering = published.get(folder) or (Record(), Rendering(folder))
        rings += _rings(site, site.hld(stack), record, rendering, proposals, service)
        notes += _oddities(site, record, rendering, service) if folder in published else []
    if service is not None and not rings:
        site.hld().service(service)  # raises for a name that the HLD does not have
    return Status(
        hld=site.url,
        hld_commit=site.tip,
        time=_moment(time.time()),
        environments=folders,
        published_known=not unknown,
        proposed_known=not unread,
        notes=tuple(notes),
        rings=tuple(rings),
        history=_history(site, rings) if history else None,
    )


def _proposals(site: Site) -> tuple[Proposals, list[str]]:
    """What is proposed, and a note for whatever could not be read."""
    found: dict[str, list[Pending]] = defaultdict(list)
    if not any(name.startswith(BRANCH_PREFIX) for name in site.heads):
        return found, []
    try:
        pulls = [pull for pull in site.forge.open_pulls() if pull.base == site.base]
    except RingkitError as error:
        return found, [f"What is proposed is not known: {error}"]
    notes = []
    for pull in pulls:
        try:
            for ring, build in _asked_by(site, pull).items():
                found[ring].append(Pending(PullLink.of(pull), pull.title, build))
        except RingkitError as error:
            notes.append(f"Pull request {pull.id} is not shown: {error}")
    return found, notes


def _asked_by(site: Site, pull: PullRequest) -> dict[str, Build | None]:
    if pull.branch not in site.heads:
        raise RingkitError("Its branch is gone, or was pushed a moment ago.")
    change = change_on(site.repo, site.tip, site.heads[pull.branch])
    if change is None:
        raise RingkitError("None of its commits records a change.")
    if not isinstance(change, HldChange):
        return {}
    return {ring: change.builds.get(ring) for ring in change.rings}


def _published(
    site: Site, folders: Sequence[str]
) -> tuple[dict[str, tuple[Record, Rendering]], list[str]]:
    """Each environment for which it is known, and a note on the others."""
    if not (url := site.manifests or site.settings.manifests):
        return {}, [
            "What is published is not known: no manifest repository is set. "
            "Give --manifests, or set 'manifests' in ringkit.yaml."
        ]
    try:
        store = ManifestRepo(site.rt, url, site.settings.manifests_branch)
    except RingkitError as error:
        return {}, [f"What is published is not known: {error}"]
    found, notes = {}, []
    for folder in folders:
        try:
            record = store.record(folder)
            if not record.files and any(_is_manifest(path, folder) for path in store.blobs):
                raise RingkitError("ringkit did not write it.", "Run 'ringkit materialize'.")
            found[folder] = record, store.rendering(folder)
        except RingkitError as error:
            notes.append(f"What is published in {folder} is not known: {error}")
    return found, notes


def _is_manifest(path: str, folder: str) -> bool:
    return path.startswith(f"{folder}/") and path.endswith((".yaml", ".yml"))


def _oddities(site: Site, record: Record, rendering: Rendering, service: str | None) -> list[str]:
    folder = rendering.folder
    if record == Record():
        usual = [environment_folder(stack) for stack in site.stacks]
        hint = "" if folder in usual else suggest(folder, usual)
        return [f"Nothing is published in {folder}. {hint}".strip()]
    altered = [
        path
        for path, file in record.files.items()
        if service in (None, file.service)
        and (path not in rendering.outputs or rendering.outputs[path].edited_from)
    ]
    if not altered:
        return []
    more = f" and {len(altered) - 3} more" if len(altered) > 3 else ""
    return [
        f"Someone has edited or deleted {', '.join(altered[:3])}{more} in the manifest repository, "
        "so the builds there may not be those shown. 'ringkit materialize' restores them."
    ]


def _rings(
    site: Site,
    hld: Layout,
    record: Record,
    rendering: Rendering,
    proposals: Proposals,
    service: str | None,
) -> list[RingStatus]:
    entries = _enabled(hld, service)
    live = rings_by_entry(rendering, None if service is None else [service])
    stated = {id: stated_ring(entry, live) for id, entry in entries.items()}
    for id, ring in stated.items():
        if ring and ring.matches and _lost_matches(site, hld, record, entries[id]):
            stated[id] = replace(ring, matches=())
    published_reach = reach_of(live, site.settings.router)
    # A ring of unknown audience still takes someone from the default ring.
    guessed = {id: ring or new_ring(entries[id], live) for id, ring in stated.items()}
    merged_reach = reach_of(guessed, site.settings.router)

    def one(id: str) -> RingStatus:
        name, _, ring = id.partition("/")
        published = merged = None
        if id in rendering.builds:
            published = _stage(rendering.builds[id], published_reach.get(id))
        if id in entries:
            merged = _stage(entries[id].build, merged_reach[id] if stated[id] else None)
        state: State = "merged" if merged else "retired" if published else "proposed"
        if merged and published:
            stamp = record.stamp_of(name)
            rendered = stamp is not None and stamp.commit == site.tip
            same_routing = rendered or id not in live or stated[id] == live[id]
            if same_routing and merged.build.identity == published.build.identity:
                state = "published"
        pending = tuple(
            Pending(each.pr, each.title, comparable(each.build, merged.build))
            if each.build and merged
            else each
            for each in proposals.get(id, ())
        )
        return RingStatus(rendering.folder, name, ring, state, published, merged, pending)

    def place(id: str) -> tuple[str, int, bool, str]:
        (name, _, ring), order = id.partition("/"), site.settings.order
        default = bool((known := live.get(id) or stated.get(id)) and known.is_default)
        return name, order.index(ring) if ring in order else len(order), not default, ring

    new = (id for id, pending in proposals.items() if any(each.build for each in pending))
    ids = {*entries, *rendering.builds, *new}
    return [one(id) for id in sorted(ids, key=place) if service in (None, id.partition("/")[0])]


def _lost_matches(site: Site, hld: Layout, record: Record, entry: RingEntry) -> bool:
    """Whether the published matches came from the HLD, which has dropped them since."""
    stamp = record.stamp_of(entry.service)
    if "match" in entry.values or not stamp or not is_commit(stamp.commit):
        return False
    path = config_file(hld.service(entry.service).folder, "common").path
    (then,) = site.repo.contents([f"{stamp.commit}:{path}"])
    values = yamlio.parse(yamlio.decode(then or b"", path), path).data
    return bool(dig(values, *entry.slot.keys(entry.entry.name), "match"))


def _enabled(hld: Layout, name: str | None) -> dict[str, RingEntry]:
    services = hld.services() if name is None else filter(None, [hld.find(name)])
    return {
        ring.id: ring
        for service in services
        if not hld.config.of(service.name).disabled
        for ring in service.rings.values()
        if not ring.config.disabled
    }


def _stage(build: Build, reach: Reach | None) -> Stage:
    return Stage(build, reach.audience, reach.share) if reach else Stage(build, None, None)


def _history(site: Site, rings: Sequence[RingStatus]) -> tuple[EarlierBuild, ...]:
    return tuple(
        EarlierBuild(ring, past.build, past.hld_commit, _moment(past.time))
        for service, ring in dict.fromkeys(
            (each.service, each.ring) for each in rings if each.merged
        )
        for past in builds_of(site, service, ring)
    )


def _moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
