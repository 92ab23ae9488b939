"""One look at every service: proposes what is due, and says what the rest waits for."""

import logging
import time
from collections.abc import Sequence

import msgspec

from ringkit.advance.facts import GitFacts
from ringkit.advance.rules import Decision, Rules
from ringkit.base.errors import RateLimited, RingkitError
from ringkit.changes.ramp import RampStep, ramps_serving
from ringkit.changes.restore import Restore
from ringkit.model.results import Failure, Proposal, PullLink, Value
from ringkit.proposals.change import Change
from ringkit.proposals.description import Gated
from ringkit.proposals.propose import propose
from ringkit.steps.promote import promote_build
from ringkit.steps.rollback import step_back
from ringkit.workspace.workspace import Workspace

log = logging.getLogger(__name__)


class Action(Value, frozen=True):
    service: str
    ring: str
    action: str  # promote, ramp, rollback or wait
    reason: str
    tag: str  # of the build that it is about
    pr: PullLink | None = None
    changed: bool = False
    auto_merge: str | None = None  # merged, scheduled, or None where a person merges


class Advanced(Value, frozen=True):
    changed: bool
    actions: list[Action]
    failed: dict[str, Failure]  # by service


def advance(workspace: Workspace, services: Sequence[str], dry_run: bool) -> Advanced:
    """One service's trouble holds no other. Rollbacks go first, since they are the most urgent."""
    base, failed = workspace.base, dict[str, Failure]()
    rules = base.settings.rings.values()
    if not any(each.advance or each.ramp or each.rollback == "auto" for each in rules):
        log.info("No ring has 'advance', 'ramp' or 'rollback: auto' in ringkit.yaml.")
        return Advanced(False, [], {})
    base.resources.manifests(base.settings)  # without these two, nothing can be decided
    base.resources.observations(base.settings)

    def fail(service: str, error: RingkitError) -> None:
        if isinstance(error, RateLimited):
            raise error
        log.error("%s: %s", service, error)
        failed[service] = Failure.of(error, base.rt.secrets)

    due, now = [], time.time()
    names = [base.layout().service(each).name for each in services]
    for service in names or [each.name for each in base.layout().component.subcomponents]:
        try:
            facts = GitFacts(base, service, now)
            due += [(facts, each) for each in Rules(base.settings, facts, now).decisions()]
        except RingkitError as error:
            fail(service, error)
    actions: list[Action] = []

    def act(batch: list[tuple[GitFacts, Decision]]) -> None:
        nonlocal workspace
        for facts, decision in batch:
            try:
                actions.append(action := _act(workspace, facts, decision, dry_run))
                if action.auto_merge == "merged":
                    workspace = workspace.refetched()
            except RingkitError as error:
                fail(facts.service, error)

    act(sorted(due, key=lambda each: each[1].action != "rollback"))
    for facts in {f.service: f for f, each in due if each.action == "rollback"}.values():
        merging = any(each.auto_merge for each in actions if each.service == facts.service)
        if not (merging or dry_run or facts.service in failed):
            try:
                act([(facts, each) for each in Rules(base.settings, facts, now).meanwhile()])
            except RingkitError as error:
                fail(facts.service, error)
    return Advanced(any(each.changed for each in actions), actions, failed)


def _act(workspace: Workspace, facts: GitFacts, decision: Decision, dry_run: bool) -> Action:
    action = Action(
        facts.service, decision.ring, decision.action, decision.reason, decision.build.tag
    )
    if decision.action == "wait":
        return action
    try:
        proposal = _propose(workspace, facts, decision, dry_run)
    except Gated as gated:
        why = f"{decision.reason} " if decision.action == "rollback" else ""
        return msgspec.structs.replace(action, action="wait", reason=why + gated.objections)
    if proposal.pr is None and proposal.outcome != "dry-run":  # another run came first
        return msgspec.structs.replace(
            action, action="wait", reason=proposal.reason, changed=proposal.changed
        )
    return msgspec.structs.replace(
        action, pr=proposal.pr, changed=proposal.changed, auto_merge=proposal.auto_merge
    )


def _propose(workspace: Workspace, facts: GitFacts, decision: Decision, dry_run: bool) -> Proposal:
    if decision.action == "promote":
        origin = facts.id(decision.holder)
        return promote_build(workspace, facts.base, origin, decision.ring, decision.build, dry_run)
    return propose(workspace, _change(facts, decision), dry_run=dry_run)


def _change(facts: GitFacts, decision: Decision) -> Change:
    service, ring, build, base = facts.service, decision.ring, decision.build, facts.base
    if decision.action == "ramp":
        return RampStep(service, ring, build.identity, facts.weight(ring), decision.weight)
    reason = base.rt.secrets.masked(decision.reason)
    if decision.undo == "build" and (step := step_back(base, facts.id(ring))):
        return msgspec.structs.replace(step, reason=reason)
    last = facts.last_change(ring)
    assert last
    # Only a build's own failure says anything about the other rings that serve it.
    others = ramps_serving(base, service, build) if last.of_build and not last.is_return else ()
    loses = decision.undo == "weight" or base.settings.rule_of(ring).ramp
    own = (ring,) if loses and facts.weight(ring) and not facts.is_default(ring) else ()
    unweighted = tuple(dict.fromkeys((*own, *others)))
    back_to = facts.config_before(ring, last.commit) if decision.undo == "config" else ""
    return Restore(service, ring, last.commit, back_to, unweighted, reason)
