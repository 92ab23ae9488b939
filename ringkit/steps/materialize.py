"""Renders, checks and publishes, in one commit or not at all."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ringkit.base.errors import Outage, RingkitError
from ringkit.base.retry import rounds
from ringkit.checks.verdict import Verdict
from ringkit.git.repo import unreachable
from ringkit.hld.settings import Stack, read_settings
from ringkit.model.names import environment_folder
from ringkit.model.results import Value
from ringkit.publish.hld_order import HldOrder
from ringkit.publish.plan import PublishPlan, plan
from ringkit.render.renderer import Job
from ringkit.render.rendering import Rendering
from ringkit.render.walk import Scope
from ringkit.review.object_diff import compare
from ringkit.steps.checkout import Checkout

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

    stack: Stack
    services: Collection[str] | None
    rendering: Rendering
    plan: PublishPlan


def materialize(checkout: Checkout, options: PublishOptions) -> Materialized:
    store, position = checkout.published, HldOrder(checkout.rt, checkout.root)
    if position.dirty:
        log.warning("The HLD has changes that are not committed. They are published too.")
    for attempt in rounds(store.url):
        if attempt:
            position.forget()
        parts = [
            part for stack in checkout.stacks if (part := _part(checkout, position, stack, options))
        ]
        files = {path: content for part in parts for path, content in part.plan.files.items()}
        if not parts or (files and _is_undone(checkout, position, parts)):
            return _result(checkout, position, "superseded", [], None)
        if not files or options.dry_run:
            return _result(checkout, position, "dry-run" if files else "unchanged", parts, None)
        commit = store.commit(files, _message(position, parts))
        if (done := store.push(commit)).ok:
            return _result(checkout, position, "published", parts, commit)
        # Servers word a lost race in many ways. Whether the branch moved is the same on all.
        tip = store.tip
        store.refresh()
        if store.tip == commit:  # only the reply was lost
            return _result(checkout, position, "published", parts, commit)
        if store.tip == tip:
            raise unreachable(store.url, done)
    raise AssertionError("rounds() raises when it runs out")


def _part(
    checkout: Checkout, position: HldOrder, stack: Stack, options: PublishOptions
) -> _Part | None:
    """None where a newer HLD commit has been published."""
    store = checkout.published
    record = store.record(environment_folder(stack))
    if position.is_behind(record.hld):
        return None
    newer = {name for name, stamp in record.services.items() if position.is_behind(stamp)}
    services: Collection[str] | None = set(options.services) - newer or None
    if newer and not options.services:
        everything = checkout.render(stack, full=options.full).outputs.values()
        known = {each.service for each in everything} | {e.service for e in record.files.values()}
        services = known - {""} - newer
    if (options.services or newer) and not services:
        return None
    rendering = checkout.render(stack, services, options.full)
    verdict = Verdict.of(
        checkout.findings(rendering, deletions_allowed=options.allow_deletions),
        checkout.settings.checks,
    )
    verdict.warn()
    verdict.insist("Nothing was published.")
    made = plan(store, rendering, position.stamp, services, take_over=options.take_over)
    for path in (*made.written, *made.deleted):
        if (old := store.rendering(rendering.folder).outputs.get(path)) and old.edited_from:
            log.warning("%s was edited by hand in the manifest repository. The HLD wins.", path)
    return _Part(stack, services, rendering, made)


def _is_undone(checkout: Checkout, position: HldOrder, parts: list[_Part]) -> bool:
    """Whether a newer HLD commit renders just what is published.

    Its own run then committed nothing, so the record cannot show that this run is late.
    """
    store = checkout.published
    if not any(store.record(part.rendering.folder).files for part in parts):
        return False
    if position.dirty or not (position.origin and (tip := position.newer_tip())):
        return False
    try:
        root = checkout.renderer.sources.checkout(position.origin, tip).locate(position.prefix)
        for part in parts:
            published = store.rendering(part.rendering.folder)
            job = Job(root, read_settings(root), part.stack, published, Scope(part.services))
            if plan(
                store, checkout.renderer.render(job), None, part.services, take_over=True
            ).files:
                return False
    except Outage:
        raise
    except RingkitError:  # a tip that does not render has published nothing
        return False
    return True


def _message(position: HldOrder, parts: list[_Part]) -> str:
    commit = position.stamp.commit if position.stamp else None
    source = f"HLD {commit[:10]}" if commit else "an HLD that is not in git"
    folders = ", ".join(part.rendering.folder for part in parts if part.plan.files)
    written, deleted = (
        sum(len(getattr(part.plan, key)) for part in parts) for key in ("written", "deleted")
    )
    lines = [
        f"Publish {folders} from {source}",
        "",
        f"Files written: {written}. Deleted: {deleted}.",
    ]
    lines += ["The HLD had changes that were not committed."] if position.dirty else []
    lines += ["", f"Ringkit-HLD: {commit}"] if commit else []
    return "\n".join(lines) + "\n"


def _result(
    checkout: Checkout, position: HldOrder, outcome: str, parts: list[_Part], commit: str | None
) -> Materialized:
    store = checkout.published
    differing = [
        f"{change.action} {change.label}"
        for part in parts
        if part.plan.taken_over
        for change in compare(store.replaced_by(part.rendering), part.rendering)
        if change.file in part.plan.taken_over
    ]
    return Materialized(
        changed=outcome in ("published", "dry-run"),
        outcome=outcome,
        commit=commit,
        hld_commit=position.stamp.commit if position.stamp else None,
        environments=[environment_folder(stack) for stack in checkout.stacks],
        written=[path for part in parts for path in part.plan.written],
        deleted=[path for part in parts for path in part.plan.deleted],
        taken_over=[path for part in parts for path in part.plan.taken_over],
        differing=differing,
        leftovers=[path for part in parts for path in part.plan.leftovers],
        rendered=len(checkout.renderer.templated),
    )
