"""The HLD's required status: the render's findings, the gates, and a pull request's honesty."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ringkit import yamlio
from ringkit.base.errors import RingkitError
from ringkit.changes import gates
from ringkit.checks.verdict import Verdict
from ringkit.git.repo import Repo
from ringkit.hld.layout import Layout, RingEntry
from ringkit.hld.ring_notes import read_ledger
from ringkit.hld.settings import Stack
from ringkit.model.objects import Finding
from ringkit.model.pulls import BRANCH_PREFIX
from ringkit.model.results import Value
from ringkit.proposals.recorded import proposed_on
from ringkit.steps.checkout import Checkout
from ringkit.workspace.ring_history import builds_of
from ringkit.workspace.workspace import Site

log = logging.getLogger(__name__)


class Checked(Value, frozen=True):
    ok: bool
    errors: Sequence[Finding]
    warnings: Sequence[Finding]
    allowed: Sequence[Finding]
    overrides: list[str]
    objects: int
    base: str | None  # the commit whose settings judged the gates; None where there is no base


def check(checkout: Checkout, base: str | None, manifests: str | None, strict: bool) -> Checked:
    renderings = [checkout.render(stack) for stack in checkout.stacks]
    found = [finding for rendering in renderings for finding in checkout.findings(rendering)]
    verdict = Verdict.of(found, checkout.settings.checks, strict)
    objects = sum(1 for rendering in renderings for _ in rendering.manifests())
    repo = checkout.repo
    head = repo and repo.commit_of("HEAD")
    if not (repo and head) or repo.path != checkout.root.resolve():
        if base:
            raise RingkitError(
                "--base needs the HLD to be the top of a git repository.", "Leave it out."
            )
        log.info("The HLD is not the top of a git repository, so no gate is judged.")
        return Checked(
            not verdict.errors, verdict.errors, verdict.warnings, verdict.allowed, [], objects, None
        )

    site = _base_site(checkout, repo, head, base, manifests)
    tip, overrides = site.tip, list[str]()
    fork = site.repo.ask("merge-base", tip, head) or tip
    try:
        rules = site.settings.checks
    except RingkitError:
        # The base's gates cannot be read, so only what changes no build may pass.
        if (
            _builds(site.root, checkout.stacks).keys()
            != _builds(checkout.root, checkout.stacks).keys()
        ):
            raise
        own = Verdict((), (), ())
    else:  # by the base's settings, which the pull request cannot relax
        own = Verdict.of(
            [*_gates(checkout, site, fork, overrides), *_undeclared(site, tip, head)], rules
        )
    errors = (*verdict.errors, *own.errors)
    return Checked(
        not errors,
        errors,
        verdict.warnings,
        (*verdict.allowed, *own.allowed),
        overrides,
        objects,
        tip,
    )


def _base_site(
    checkout: Checkout, repo: Repo, head: str, base: str | None, manifests: str | None
) -> Site:
    """A clone of the base branch that also has the checkout's commit, with its history."""
    rt, here = checkout.rt, str(repo.path)
    branch = (base or rt.runner.build().target_branch or "").removeprefix("origin/") or None
    url = checkout.origin or here
    remote = rt.git.remote(url)
    if url == here:  # HEAD is the branch under review, not the default
        branch = branch or next(
            (name for name in ("main", "master") if name in remote.branches), None
        )
    local = repo.commit_of(base) if base and branch not in remote.branches else None
    site = Site(rt, url, None if local else branch, manifests)
    for commit in filter(None, (head, local)):
        wanted = f"+{commit}:refs/given/{commit}"
        # origin has the whole history, which a shallow checkout lacks.
        if not site.repo.commit_of(commit) and not site.repo.try_fetch(url, wanted).ok:
            site.repo.run("fetch", "-q", "--no-tags", "--update-shallow", "--", here, wanted)
    if local:
        site.move_to(local)
    return site


def _builds(root: Path, stacks: Iterable[Stack]) -> dict[tuple[str, str], RingEntry]:
    rings = (ring for stack in stacks for ring in Layout(root, stack).rings().values())
    return {(ring.id, ring.build.identity): ring for ring in rings}


def _gates(checkout: Checkout, site: Site, fork: str, overrides: list[str]) -> Iterator[Finding]:
    if not site.settings.gates:
        return
    stacks = dict.fromkeys([*site.stacks, *checkout.stacks])
    known = _builds(site.root, stacks)
    site.restore(fork)
    known |= _builds(site.root, stacks)
    site.restore(site.base_tree)
    for (id, identity), ring in _builds(checkout.root, stacks).items():
        if (id, identity) in known or ring.name not in site.settings.gates:
            continue
        existed = any(id == other for other, _ in known) and site.hld().find(ring.service)
        past = builds_of(site, ring.service, ring.name) if existed else []
        if any(each.build.identity == identity for each in past):
            continue  # a rollback
        override = read_ledger(checkout.root, id).override
        if override and override.build == identity and override.reason.strip():
            overrides.append(f"{id}: {override.reason}")
            continue
        for why in gates.failures(site, id, ring.build):
            remedy = "Wait or mend it, or propose it with --override and a reason."
            yield ring.entry.finding(
                "gate-failed", f"{id} may not take {ring.build.image}. {why}", remedy
            )


def _undeclared(site: Site, tip: str, head: str) -> Iterator[Finding]:
    """Apply the recorded change again, and see whether that is all that the branch does."""
    proposed = proposed_on(site.repo, tip, head)
    remedy = "Make that change in a pull request of its own, and run the ringkit command again."
    if proposed.change is None:
        for branch, commit in site.heads.items():
            if commit in proposed.foreign and branch.startswith(BRANCH_PREFIX):
                message = f"{branch} is ringkit's branch, but no longer says what it changes."
                yield Finding("undeclared-change", message, remedy)
        return
    start = site.repo.run("rev-parse", f"{proposed.commit}^")
    if extra := [commit for commit in proposed.foreign if commit != proposed.commit]:
        files = site.repo.run(
            "diff",
            "--name-only",
            site.repo.merged_tree(site.repo.run("merge-base", tip, head), proposed.commit)
            or proposed.commit,
            head,
        )
        for file in files.splitlines():
            message = f"This pull request of ringkit's also changes {file}, in {extra[0][:10]}."
            yield Finding("undeclared-change", message, remedy, file)
    site.move_to(start)
    proposed.change.edit(site)
    expected = site.snapshot()
    for file in filter(
        None, site.repo.run("diff", "--name-only", "-z", expected, proposed.commit).split("\0")
    ):
        one, other = (
            _meaning(content, file)
            for content in site.repo.contents([f"{expected}:{file}", f"{proposed.commit}:{file}"])
        )
        if one != other:
            message = (
                f"This pull request of ringkit's changes {file} in a way that it does not say."
            )
            yield Finding("undeclared-change", message, remedy, file)


def _meaning(content: bytes | None, name: str) -> object:
    """A file's data, so that two versions of ringkit need not lay a file out alike."""
    if content is None or not name.endswith((".yaml", ".json")):
        return content
    try:
        return [
            yamlio.dump(each.data) for each in yamlio.parse_all(yamlio.decode(content, name), name)
        ]
    except RingkitError:
        return content
