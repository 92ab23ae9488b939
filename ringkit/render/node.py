"""A component in its place in the tree."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from ringkit.base.errors import RingkitError
from ringkit.hld.components import Component
from ringkit.hld.config import Config
from ringkit.hld.paths import Folder
from ringkit.model.objects import Finding
from ringkit.render.rendering import Reference


@dataclass
class Draft:
    """Gathers a Unit while its entry is walked and rendered."""

    service: str
    origin: str
    inputs: str
    references: dict[Reference, str] = field(default_factory=dict)
    files: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    reusable: bool = True


@dataclass(frozen=True)
class Node:
    component: Component
    folder: Folder
    config: Config
    names: tuple[str, ...] = ()  # the entries that lead to it
    place: tuple[str, ...] = ()  # its folder in the output; an inline entry adds none
    trail: tuple[str, ...] = ()  # the folders above it, to find a cycle
    hooks: str = ""  # the text of every hook at or above it
    hooked: Folder | None = None  # where the nearest of those hooks runs
    repositories: Mapping[str, str] = field(default_factory=dict)  # that those above it name
    twin: bool = False  # it, or one above it, shares its name, so its origin is not its alone
    draft: Draft | None = None
    content: Folder | None = None  # its chart or manifests, where a hook may have changed a copy

    @property
    def origin(self) -> str:
        return "/".join(self.names)

    @property
    def service(self) -> str:
        return self.names[0] if self.names else ""

    @property
    def file(self) -> str:
        return "/".join((*filter(None, self.place), f"{self.component.name}.yaml"))

    def depends_on(self, reference: Reference, value: str) -> None:
        if self.draft:
            self.draft.references[reference] = value


@contextmanager
def blamed(component: Component) -> Iterator[None]:
    """Give the component's file and line to any error that has none."""
    try:
        yield
    except RingkitError as error:
        if flaw := component.flaw:  # the likelier cause
            cause = f"{flaw.message} {error.cause}"
            raise RingkitError(cause, flaw.remedy, file=flaw.file, line=flaw.line) from None
        if error.file is None:
            error.file, error.line = component.document.name, component.line()
        raise
