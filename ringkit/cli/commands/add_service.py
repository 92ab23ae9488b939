"""`ringkit add-service`."""

from dataclasses import replace
from typing import Any

import click

from ringkit.cli.common import (
    Report,
    ci_option,
    dry_run_option,
    files_text,
    hld_option,
    proposal_report,
    ringkit_command,
)
from ringkit.runtime import Runtime
from ringkit.setup.add_service import ServiceOptions, add_service
from ringkit.workspace.workspace import Workspace


@ringkit_command(
    "add-service",
    "ringkit add-service cart --image ghcr.io/acme/cart --port 8080 --hld https://github.com/acme/hld",
)
@click.argument("name")
@click.option("--image", required=True, metavar="REPO", help="The image repository, with no tag.")
@click.option(
    "--port",
    type=click.IntRange(1, 65535),
    metavar="N",
    help="The container's port. Default: 8080.",
)
@click.option(
    "--namespace", metavar="NAME", help="The namespace of all its rings, whatever the source says."
)
@ci_option
@click.option(
    "--chart",
    metavar="URL",
    help="A git, Helm or OCI repository whose chart to use instead of a copy of ringkit's.",
)
@click.option(
    "--chart-path",
    metavar="PATH",
    help="The chart's folder in git, or its name in a Helm repository.",
)
@click.option(
    "--chart-version",
    metavar="V",
    help="A branch, tag, commit or version. It is pinned as it is now.",
)
@hld_option
@dry_run_option
def command(rt: Runtime, hld: str | None, **options: Any) -> Report:
    """Write ring/ and a pipeline here, and propose the service to the HLD.

    In a repository with several services, run it in each service's folder.
    """
    result = add_service(Workspace.of_hld(rt, hld), ServiceOptions(**options))
    report = proposal_report(result)
    files = files_text(
        result.written, result.kept, "would write" if options["dry_run"] else "wrote"
    )
    then = (
        "Merge the pull request, then commit and push these files."
        if result.pr and result.written
        else ""
    )
    return replace(report, text="\n".join(filter(None, [files, report.text, then])))
