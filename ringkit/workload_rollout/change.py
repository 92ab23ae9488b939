"""Moves a workload to a new image by steps, in a repository of manifests or a Helm chart."""

from ringkit.base.errors import RingkitError, suggest
from ringkit.model.objects import Manifest
from ringkit.model.rollout import RolloutRequest
from ringkit.model.routing import short_hash
from ringkit.proposals.change import Change, Description
from ringkit.workload_rollout import chart, description, manifests
from ringkit.workload_rollout.files import Rolled, inside
from ringkit.workspace.workspace import Site


class Rollout(Change, frozen=True, tag="rollout"):
    base: str
    request: RolloutRequest

    @property
    def topic(self) -> str:
        """One workload may run in several places, and each has a pull request of its own."""
        request = self.request
        namespace = Manifest(request.service, "").id.namespace
        place = short_hash(self.base, request.path, request.environment or namespace)
        return f"rollout/{request.workload[:100]}-{place}"

    def edit(self, site: Site) -> None:
        self._apply(site)

    def describe(self, site: Site) -> Description:
        # The text tells of the state before too, so the edit is made once more, from the base.
        site.restore(site.base_tree)
        request = self.request
        where = f" in {request.environment}" if request.environment else ""
        title = f"Roll out {request.workload} {request.tag}{where}"
        return Description(title, description.body(self._apply(site), request.tag))

    def _apply(self, site: Site) -> Rolled:
        root, path = site.root, self.request.path
        folder = inside(root, root / path)
        if not folder.is_dir():
            near = [each for each in folder.parent.glob("[!.]*") if each.is_dir()]
            raise RingkitError(
                f"Branch {site.base} has no folder '{path}'.",
                suggest(path, (each.relative_to(root).as_posix() for each in near))
                or "Correct a8r.io/rollouts.scm.path, or --path.",
            )
        if (folder / "Chart.yaml").exists():
            return chart.apply(site.rt, root, folder, self.request)
        return manifests.apply(root, folder, self.request)
