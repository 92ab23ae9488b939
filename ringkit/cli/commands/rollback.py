"""`ringkit rollback`."""

import click

from ringkit.cli.common import Report, proposal_report, proposing, ringkit_command
from ringkit.model.ids import RingId
from ringkit.runtime import Runtime
from ringkit.steps.rollback import rollback
from ringkit.workspace.workspace import Workspace


@ringkit_command("rollback", "ringkit rollback cart main --to cart-main-41")
@click.argument("service")
@click.argument("ring")
@click.option(
    "--to",
    metavar="BUILD",
    help="A tag, build id, digest or commit that the ring has had. Default: the build before.",
)
@proposing
def command(
    rt: Runtime,
    service: str,
    ring: str,
    to: str | None,
    hld: str | None,
    manifests: str | None,
    dry_run: bool,
) -> Report:
    """Propose an earlier build for a ring. Gates do not apply."""
    return proposal_report(
        rollback(Workspace.of_hld(rt, hld, manifests), RingId(service, ring), to, dry_run)
    )
