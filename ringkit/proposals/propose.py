"""The one way to change a repository: apply on the base's tip, commit, push, open or update.

A lost race, a newer build and a conflict all get one answer: apply the change again.
"""

import logging
from dataclasses import dataclass

from ringkit.base.errors import RingkitError
from ringkit.base.retry import rounds
from ringkit.ci.sanitize import without_skip_markers
from ringkit.forges import MergeConflict, MergeRefused
from ringkit.git.repo import unreachable
from ringkit.model.pulls import BRANCH_PREFIX, PullRequest, PullText
from ringkit.model.results import Proposal, PullLink
from ringkit.proposals import recorded as commits
from ringkit.proposals.change import Change, Declined, Description
from ringkit.proposals.recorded import Proposed
from ringkit.workspace.workspace import Site

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Branch:
    """The change's branch, as it was fetched."""

    name: str
    head: str  # "" where there is none
    pull: PullRequest | None
    proposed: Proposed | None


def propose(
    site: Site, change: Change, *, dry_run: bool = False, following: bool = False
) -> Proposal:
    """Leaves the site edited: call `site.refresh()` before using it again.

    With `following`, the change is whatever its open pull request holds by then, and a pull request
    whose change is no longer wanted is closed.
    """
    for attempt in rounds(f"{site.url} ({BRANCH_PREFIX}{change.topic})"):
        if attempt:
            site.refresh()
        branch = _branch(site, BRANCH_PREFIX + change.topic)
        pending = branch.proposed.change if branch.pull and branch.proposed else None
        if following and pending is None:
            return Proposal(False, "unchanged", reason="Its pull request is no longer open.")
        try:
            admitted = (pending if following and pending else change).admit(site, pending)
        except Declined as declined:
            if following:
                return _nothing_to_do(site, branch, declined.reason, dry_run)
            return Proposal(False, declined.outcome, reason=declined.reason)
        admitted.edit(site)
        tree = site.snapshot()
        if tree == site.base_tree:
            return _nothing_to_do(site, branch, f"{site.base} has this already.", dry_run)
        description = _fitted(site, admitted.describe(site))
        if dry_run:
            return Proposal(True, "dry-run", title=description.title, body=description.body)
        # Leaving the head alone keeps its approvals.
        stands = _stands(site, branch, admitted, tree)
        head = branch.head if stands else _push(site, branch, admitted, description, tree)
        if head and (proposal := _announce(site, branch, head, description)):
            _mend_text(site, change, head)
            return proposal
    raise AssertionError("rounds() raises when it runs out")


def _mend_text(site: Site, change: Change, head: str) -> None:
    """Another run may have pushed and written its text just before this one wrote its own."""
    if site.forge.text_in_commit:
        return
    if site.rt.git.remote(site.url).branches.get(BRANCH_PREFIX + change.topic, head) != head:
        site.refresh()
        propose(site, change, following=True)


def _branch(site: Site, name: str) -> _Branch:
    if not (head := site.heads.get(name)):
        return _Branch(name, "", None, None)
    return _Branch(
        name, head, site.forge.find(name, site.base), commits.proposed_on(site.repo, site.tip, head)
    )


def _stands(site: Site, branch: _Branch, change: Change, tree: str) -> bool:
    """Whether the branch holds this change already, and merging it would give this tree."""
    proposed = branch.proposed
    if not proposed or proposed.change != change:
        return False
    # With no pull request, it is what a run left that was killed before it opened one.
    usable = branch.pull or not (site.forge.text_in_commit or proposed.foreign)
    return bool(usable) and _gives(site, proposed.commit, tree)


def _gives(site: Site, commit: str, tree: str) -> bool:
    return site.repo.merged_tree(site.tip, commit) == tree


def _fitted(site: Site, description: Description) -> Description:
    # A squash merge can copy both into a commit, where a marker would skip the publish.
    title = without_skip_markers(" ".join(description.title.split()))[: site.forge.title_limit]
    return Description(title, without_skip_markers(description.body), description.auto_merge)


def _nothing_to_do(site: Site, branch: _Branch, reason: str, dry_run: bool) -> Proposal:
    if not branch.pull:
        return Proposal(False, "unchanged", reason=reason)
    _refuse_foreign(branch)
    # A newer change may have taken the branch over since it was fetched.
    if site.rt.git.remote(site.url).branches.get(branch.name) != branch.head:
        return Proposal(False, "unchanged", reason=reason)
    if not dry_run:
        site.forge.close(branch.pull)
    return Proposal(
        True, "closed", reason=f"{reason} Pull request {branch.pull.id} is of no more use."
    )


def _refuse_foreign(branch: _Branch) -> None:
    if branch.pull and branch.proposed and branch.proposed.foreign:
        listed = ", ".join(commit[:10] for commit in branch.proposed.foreign)
        raise RingkitError(
            f"Pull request {branch.pull.id} has work that is not ringkit's ({listed}), "
            "which updating it would drop.",
            f"Merge or close it, then run this again: {branch.pull.url}",
        )


def _push(site: Site, branch: _Branch, change: Change, description: Description, tree: str) -> str:
    """The new head, or "" where someone else moved first."""
    _refuse_foreign(branch)
    text = description.title + (f"\n\n{description.body}" if site.forge.text_in_commit else "")
    message = commits.message(site.repo, text, change, site.base, site.tip, tree)
    commit = site.repo.commit_tree(tree, [site.tip], message)
    moves: dict[str, tuple[str, str | None]] = {f"refs/heads/{branch.name}": (commit, branch.head)}
    if (
        branch.proposed
        and branch.proposed.foreign
        and not _gives(site, branch.head, site.base_tree)
    ):
        kept = f"ringkit-kept/{branch.head[:12]}"
        log.warning("%s had work that is not ringkit's. It is kept as %s.", branch.name, kept)
        moves[f"refs/heads/{kept}"] = (branch.head, None)
    if branch.pull and not description.auto_merge:
        site.forge.cancel_auto_merge(branch.pull)
    if (done := site.repo.try_push(site.url, moves)).ok:
        return commit
    # Servers word a lost race in many ways. Whether anything moved is the same on all.
    now = site.rt.git.remote(site.url).branches
    if now.get(branch.name) == commit:  # only the reply was lost
        return commit
    if (now.get(site.base), now.get(branch.name, "")) == (site.tip, branch.head):
        raise unreachable(site.url, done)
    return ""


def _announce(site: Site, branch: _Branch, head: str, description: Description) -> Proposal | None:
    """Open or update the pull request. None where the change must be applied again."""
    forge, draft = site.forge, PullText(description.title, description.body)
    try:
        pull = (
            forge.update(branch.pull, draft)
            if branch.pull
            else forge.open(branch.name, site.base, draft)
        )
    except RingkitError:
        if site.rt.git.remote(site.url).branches.get(branch.name) == head:
            raise
        return None  # it was merged or replaced meanwhile
    if pull.state != "open":
        return None
    merging = None
    if description.auto_merge and not (
        branch.head == head and branch.proposed and branch.proposed.foreign
    ):
        try:
            merging = forge.auto_merge(pull, head)
        except MergeConflict:
            return None
        except MergeRefused as refusal:
            log.warning("It is left for a person to merge. %s", refusal)
    outcome = "opened" if not branch.pull else "unchanged" if head == branch.head else "updated"
    return Proposal(
        changed=outcome != "unchanged" or merging == "merged",
        outcome=outcome,
        pr=PullLink.of(pull),
        title=description.title,
        body=description.body,
        auto_merge=merging,
    )
