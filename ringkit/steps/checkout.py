"""An HLD checkout that a command runs in, beside what is published from it."""

from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path

from ringkit.base.errors import UsageError
from ringkit.checks import deletions
from ringkit.checks.verdict import examine
from ringkit.hld.components import read_component
from ringkit.hld.paths import Folder, LocalTree
from ringkit.hld.ring_notes import retired_rings
from ringkit.hld.settings import Stack, read_settings, stacks
from ringkit.model.names import environment_folder
from ringkit.model.objects import Finding
from ringkit.publish.manifest_repo import ManifestRepo
from ringkit.render.renderer import Job, Renderer
from ringkit.render.rendering import Rendering
from ringkit.render.walk import Scope
from ringkit.runtime import Runtime


class Checkout:
    def __init__(
        self, rt: Runtime, root: Path, manifests: str | None, environments: Sequence[str]
    ) -> None:
        self.root = root
        read_component(Folder(LocalTree(root)))  # the wrong folder is the first thing to say
        self.settings = read_settings(root)
        self.stacks = stacks(self.settings, rt.environ, environments)
        self.repo = rt.git.around(root)
        self.origin = self.repo.origin() if self.repo else None
        url = manifests or self.settings.manifests
        # With no origin, only an address from the command line may have the token: a pull request
        # can change ringkit.yaml.
        self.rt = rt.at(self.origin or manifests)
        self.renderer = Renderer(self.rt)
        self._url = url

    @cached_property
    def store(self) -> ManifestRepo | None:
        return (
            ManifestRepo(self.rt, self._url, self.settings.manifests_branch) if self._url else None
        )

    @property
    def published(self) -> ManifestRepo:
        if self.store is None:
            raise UsageError(
                "No manifest repository is given.",
                "Pass --manifests URL, or set 'manifests' in ringkit.yaml.",
            )
        return self.store

    def render(
        self, stack: Stack, services: Collection[str] | None = None, full: bool = False
    ) -> Rendering:
        previous = self.store.rendering(environment_folder(stack)) if self.store else None
        return self.renderer.render(
            Job(self.root, self.settings, stack, previous, Scope(services), full)
        )

    def findings(self, rendering: Rendering, *, deletions_allowed: bool = False) -> list[Finding]:
        store = self.store
        found = examine(
            rendering,
            self.settings,
            store.foreign(rendering.folder, rendering.outputs) if store else (),
        )
        if store and not deletions_allowed:
            retired = retired_rings(self.root).values()
            found += deletions.problems(
                store.replaced_by(rendering), rendering, retired, self.settings.checks
            )
        return found
