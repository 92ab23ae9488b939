"""What the checks find in a rendering that is to replace the published one."""

from ringkit.checks import deletions
from ringkit.checks.verdict import examine
from ringkit.hld.ring_notes import retired_rings
from ringkit.model.objects import Finding
from ringkit.render.rendering import Rendering
from ringkit.workspace.hld import Hld


def publish_findings(
    hld: Hld, rendering: Rendering, allow_deletions: bool = False
) -> list[Finding]:
    manifests, settings = hld.manifests, hld.settings
    if manifests is None:
        return examine(rendering, settings)
    found = examine(rendering, settings, manifests.foreign(rendering.folder, rendering.outputs))
    if not allow_deletions:
        before, retired = manifests.replaced_by(rendering), retired_rings(hld.root).values()
        found += deletions.problems(before, rendering, retired, settings.checks)
    return found
