"""`ringkit check`."""

import logging
from pathlib import Path

import click

from ringkit.base.errors import place
from ringkit.base.markdown import code, table
from ringkit.checks.verdict import report
from ringkit.cli.common import Report, environments_option, manifests_option, ringkit_command
from ringkit.runtime import Runtime
from ringkit.steps.check import check
from ringkit.workspace.hld import LocalHld

_MOST = 100


@ringkit_command("check", "ringkit check --strict")
@click.option("--strict", is_flag=True, help="Treat warnings as errors.")
@click.option(
    "--base",
    metavar="REF",
    help="The branch or commit to judge gates by. Default: the pull request's base, or origin's "
    "default branch.",
)
@manifests_option
@environments_option
def command(
    rt: Runtime,
    strict: bool,
    base: str | None,
    manifests: str | None,
    environments: tuple[str, ...],
) -> Report:
    """Render the HLD and judge it: its objects, its routes, and the gates of changed rings."""
    result = check(LocalHld(rt, Path.cwd(), manifests, environments), base, strict)
    report(logging.WARNING, result.warnings)
    report(logging.ERROR, result.errors)
    counts = (
        f"{'Passed' if result.ok else 'Failed'}. Objects: {result.objects}. Errors: "
        f"{len(result.errors)}. "
        f"Warnings: {len(result.warnings)}. Allowed: {len(result.allowed)}."
    )
    overrides = [f"Gates overridden for {each}" for each in result.overrides]
    rows = [
        [code(each.code), code(place(each.file, each.line)), code(each.message)]
        for each in (*result.errors, *result.warnings)
    ]
    summary = [
        counts,
        *map(code, overrides),
        table(["Code", "Where", "What"], rows[:_MOST]) if rows else "",
    ]
    return Report(
        result, "\n".join([*overrides, counts]), not result.ok, summary="\n\n".join(summary)
    )
