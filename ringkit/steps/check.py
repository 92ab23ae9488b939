"""The HLD's required status: the render's findings, the gates, and a pull request's honesty."""

import logging
from collections.abc import Iterator, Sequence

from ringkit.base.errors import RingkitError
from ringkit.checks.verdict import Verdict
from ringkit.judge.judgement import GateResult, judge
from ringkit.judge.publishing import publish_findings
from ringkit.model.ids import RingId
from ringkit.model.objects import Finding
from ringkit.model.results import Value
from ringkit.steps.replay import undeclared_changes
from ringkit.workspace.hld import Hld, LocalHld
from ringkit.workspace.workspace import Workspace

log = logging.getLogger(__name__)


class Checked(Value, frozen=True):
    ok: bool
    errors: Sequence[Finding]
    warnings: Sequence[Finding]
    allowed: Sequence[Finding]
    overrides: list[str]
    objects: int
    base: str | None  # the commit whose settings judged the gates; None where there is no base


def check(local: LocalHld, base: str | None, strict: bool) -> Checked:
    renderings = local.renderings()
    found = [finding for each in renderings for finding in publish_findings(local, each)]
    verdict = Verdict.of(found, local.settings.checks, strict)
    objects = sum(1 for rendering in renderings for _ in rendering.manifests())

    repo, change, gates, tip = local.repo, Verdict(()), list[GateResult](), None
    if repo and repo.path == local.root.resolve() and (commit := repo.commit_of("HEAD")):
        workspace = Workspace.around(local, repo, commit, base)
        (change, gates), tip = _judged(workspace, commit), workspace.tip
    elif base:
        raise RingkitError(
            "--base needs the HLD to be the top of a git repository.", "Leave it out."
        )
    else:
        log.info("The HLD is not the top of a git repository, so no gate is judged.")
    errors, allowed = (*verdict.errors, *change.errors), (*verdict.allowed, *change.allowed)
    overrides = [f"{each.entry.id}: {each.override}" for each in gates if each.override]
    return Checked(not errors, errors, verdict.warnings, allowed, overrides, objects, tip)


def _judged(workspace: Workspace, commit: str) -> tuple[Verdict, list[GateResult]]:
    try:
        allowances = workspace.base.settings.checks
    except RingkitError:
        # The base's gates cannot be read. A pull request that fixes them must still pass.
        if _builds(workspace.base, workspace.head) != _builds(workspace.head, workspace.head):
            raise
        return Verdict(()), []
    gates = judge(workspace).gates
    found = [*_gate_findings(gates), *undeclared_changes(workspace, commit)]
    return Verdict.of(found, allowances), gates


def _builds(hld: Hld, head: Hld) -> set[tuple[RingId, str]]:
    rings = (ring for each in head.environments for ring in hld.layout(each).rings().values())
    return {(ring.id, ring.build.identity) for ring in rings}


def _gate_findings(gates: list[GateResult]) -> Iterator[Finding]:
    remedy = "Wait or fix the cause, or propose it with --override and a reason."
    for each in gates:
        for reading in () if each.override else each.objections:
            message = f"{each.entry.id} may not take {each.build.image}. {reading.text}"
            yield each.entry.entry.finding("gate-failed", message, remedy)
