"""Renders, checks and publishes, in one commit or not at all."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ringkit.base.errors import Outage, RingkitError
from ringkit.base.retry import rounds
from ringkit.checks.verdict import Verdict
from ringkit.git.trailers import Message
from ringkit.hld.settings import read_settings
from ringkit.judge.publishing import publish_findings
from ringkit.model.ids import Environment
from ringkit.model.results import Value
from ringkit.publish.hld_order import HldOrder
from ringkit.publish.plan import PublishPlan, plan
from ringkit.render.renderer import Job
from ringkit.render.rendering import Rendering
from ringkit.render.walk import Scope
from ringkit.review.object_diff import compare
from ringkit.workspace.hld import LocalHld

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PublishOptions:
    services: Sequence[str]
    full: bool
    allow_deletions: bool
    take_over: bool
    dry_run: bool


class Materialized(Value, frozen=True):
    changed: bool
    outcome: str  # published, unchanged, superseded or dry-run
    commit: str | None
    hld_commit: str | None
    environments: list[str]
    written: list[str]
    deleted: list[str]
    taken_over: list[str]
    differing: list[str]  # objects in the files taken over that ringkit renders otherwise
    leftovers: list[str]
    rendered: int  # how often Helm ran


@dataclass(frozen=True)
class _Part:
    """One environment's share of the publish."""

    environment: Environment
    services: Collection[str] | None
    rendering: Rendering
    plan: PublishPlan


def materialize(hld: LocalHld, options: PublishOptions) -> Materialized:
    manifests, order = hld.published, HldOrder(hld.rt, hld.repo, hld.root)
    if order.dirty:
        log.warning("The HLD has changes that are not committed. They are published too.")
    for attempt in rounds(manifests.url):
        if attempt:
            manifests.refresh()
            order.refresh()
        parts = [part for each in hld.environments if (part := _part(hld, order, each, options))]
        files = {path: content for part in parts for path, content in part.plan.files.items()}
        if not parts or (files and _is_undone(hld, order, parts)):
            return _result(hld, order, "superseded", [], None)
        if not files or options.dry_run:
            return _result(hld, order, "dry-run" if files else "unchanged", parts, None)
        if commit := manifests.publish(files, _message(order, parts)):
            return _result(hld, order, "published", parts, commit)
    raise AssertionError("rounds() raises when it runs out")


def _part(
    hld: LocalHld, order: HldOrder, environment: Environment, options: PublishOptions
) -> _Part | None:
    """None where a newer HLD commit has been published."""
    manifests = hld.published
    record = manifests.record(environment.folder)
    if order.is_behind(record.hld):
        return None
    newer = {name for name, stamp in record.services.items() if order.is_behind(stamp)}
    services: Collection[str] | None = set(options.services) - newer or None
    if newer and not options.services:
        everything = hld.render(environment, full=options.full).outputs.values()
        known = {each.service for each in everything} | {e.service for e in record.files.values()}
        services = known - {""} - newer
    if (options.services or newer) and not services:
        return None

    rendering = hld.render(environment, services, options.full)
    found = publish_findings(hld, rendering, options.allow_deletions)
    verdict = Verdict.of(found, hld.settings.checks)
    verdict.warn()
    verdict.insist("Nothing was published.")
    made = plan(manifests, rendering, order.stamp, services, take_over=options.take_over)
    for path in (*made.written, *made.deleted):
        if (old := manifests.rendering(rendering.folder).outputs.get(path)) and old.edited_from:
            log.warning("%s was edited by hand in the manifest repository. The HLD wins.", path)
    return _Part(environment, services, rendering, made)


def _is_undone(hld: LocalHld, order: HldOrder, parts: list[_Part]) -> bool:
    """Whether a newer HLD commit renders just what is published.

    That commit's own run then committed nothing, so the record cannot show that this run is late.
    """
    manifests, renderer = hld.published, hld.resources.renderer
    if not any(manifests.record(part.environment.folder).files for part in parts):
        return False
    if order.dirty or not (hld.origin and (tip := order.newer_tip())):
        return False
    try:
        root = renderer.sources.checkout(hld.origin, tip).locate(order.prefix)
        for part in parts:
            published = manifests.rendering(part.environment.folder)
            job = Job(root, read_settings(root), part.environment, published, Scope(part.services))
            if plan(manifests, renderer.render(job), None, part.services, take_over=True).files:
                return False
    except Outage:
        raise
    except RingkitError:  # a tip that does not render has published nothing
        return False
    return True


def _message(order: HldOrder, parts: list[_Part]) -> str:
    commit = order.stamp.commit if order.stamp else None
    source = f"HLD {commit[:10]}" if commit else "an HLD that is not in git"
    folders = ", ".join(part.rendering.folder for part in parts if part.plan.files)
    written = sum(len(part.plan.written) for part in parts)
    deleted = sum(len(part.plan.deleted) for part in parts)
    body = f"Files written: {written}. Deleted: {deleted}."
    body += "\nThe HLD had changes that were not committed." if order.dirty else ""
    trailers = {"Ringkit-HLD": commit} if commit else {}
    return Message(f"Publish {folders} from {source}", body, trailers).text


def _result(
    hld: LocalHld, order: HldOrder, outcome: str, parts: list[_Part], commit: str | None
) -> Materialized:
    differing = [
        f"{change.action} {change.label}"
        for part in parts
        if part.plan.taken_over
        for change in compare(hld.published.replaced_by(part.rendering), part.rendering)
        if change.file in part.plan.taken_over
    ]
    return Materialized(
        changed=outcome in ("published", "dry-run"),
        outcome=outcome,
        commit=commit,
        hld_commit=order.stamp.commit if order.stamp else None,
        environments=[each.folder for each in hld.environments],
        written=[path for part in parts for path in part.plan.written],
        deleted=[path for part in parts for path in part.plan.deleted],
        taken_over=[path for part in parts for path in part.plan.taken_over],
        differing=differing,
        leftovers=[path for part in parts for path in part.plan.leftovers],
        rendered=len(hld.resources.renderer.templated),
    )
