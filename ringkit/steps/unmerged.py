"""Guards a publish of work that is not merged, and so has passed no `check`."""

import logging

from ringkit.checks.verdict import Verdict
from ringkit.judge.judgement import judge
from ringkit.publish.hld_order import HldOrder
from ringkit.workspace.hld import LocalHld
from ringkit.workspace.workspace import Workspace

log = logging.getLogger(__name__)


def judge_unmerged(hld: LocalHld, order: HldOrder) -> None:
    """Refuse it if a gate objects. Otherwise warn."""
    if order.is_merged and not order.dirty:
        return
    if hld.repo and hld.prefix == "." and order.has_base:
        workspace = Workspace.around(hld, hld.repo, None)
        if workspace.base.settings.gates:
            found = [finding for each in judge(workspace).gates for finding in each.findings()]
            Verdict(tuple(found)).insist("This work is not merged, and nothing was published.")
    elif hld.settings.gates:
        log.warning("No gate is judged: the HLD is not the top of a repository with a main branch.")
    if not order.is_merged:
        log.warning("This commit is not on the HLD's default branch. It is published all the same.")
    if order.dirty:
        log.warning("The HLD has changes that are not committed. They are published too.")
