"""Decides which published output still stands."""

from collections.abc import Callable
from functools import cached_property

import msgspec

from ringkit.base.errors import RingkitError
from ringkit.model.settings import Settings
from ringkit.render.fetch.fetcher import Pins
from ringkit.render.node import Draft, Node
from ringkit.render.rendering import CachedEntry, Output, Reference, Rendering, fingerprint, within
from ringkit.runtime import Runtime

# Raise this with any change to what the same inputs render to.
FORMAT = 1


class Reuse:
    def __init__(
        self,
        rt: Runtime,
        previous: Rendering,
        settings: Settings,
        stack: tuple[str, ...],
        helm_version: Callable[[], str],
        *,
        full: bool,
    ) -> None:
        self._rt = rt
        self._previous = previous
        self._settings = settings
        self._stack = stack
        self._helm_version = helm_version
        self._full = full

    @cached_property
    def last_pins(self) -> dict[Reference, str]:
        units = self._previous.units.values()
        return {reference: value for unit in units for reference, value in unit.references.items()}

    @cached_property
    def _common(self) -> str:
        settings = self._settings
        shaping = msgspec.to_builtins([settings.helm, settings.router])
        return fingerprint(FORMAT, self._helm_version(), shaping, self._stack)

    def inputs_of(self, node: Node) -> str:
        """A fingerprint of all that the HLD says about an entry that it takes from elsewhere."""
        entry = node.component
        if node.hooks or entry.hooks:  # it is recorded only for where its references stood
            return ""
        address = (entry.type, entry.method, entry.source, entry.path, entry.branch, entry.version)
        said = [layer.data for layer in node.config.layers]
        repositories = {**node.repositories, **entry.repositories}
        return fingerprint(self._common, node.place, address, repositories, said)

    def standing(self, nodes: list[Node], pins: Pins) -> dict[str, CachedEntry]:
        """The units, of these entries, whose inputs, references and files are all as published."""
        alike = {
            node.origin: unit
            for node in ([] if self._full else nodes)
            if (unit := self._previous.units.get(node.origin))
            and node.draft
            and unit.inputs
            and unit.inputs == node.draft.inputs
            and all(self._is_own(path, node.origin) for path in unit.files)
        }

        def resolve(reference: Reference) -> str | None:
            try:
                return pins.of(reference)
            except RingkitError:  # the walk meets it again, and knows the entry's line
                return None

        references = list({each: None for unit in alike.values() for each in unit.references})
        now = dict(
            zip(references, self._rt.each("Resolving sources", resolve, references), strict=True)
        )
        return {
            origin: unit
            for origin, unit in alike.items()
            if all(now[reference] == value for reference, value in unit.references.items())
        }

    def output(self, path: str, inputs: str) -> Output | None:
        """The published file, if exactly these inputs made it."""
        found = None if self._full else self._intact(path)
        return found if found and found.inputs == inputs else None

    def _is_own(self, path: str, origin: str) -> bool:
        output = self._intact(path)
        return output is not None and within(output.origin, origin)

    def _intact(self, path: str) -> Output | None:
        output = self._previous.outputs.get(path)
        return output if output and output.inputs and not output.edited_from else None


def unit_of(draft: Draft, hld_files: set[str]) -> CachedEntry:
    # A stored line of the HLD would go stale, so a unit with a finding there is walked every time.
    stale = any(finding.file in hld_files for finding in draft.findings)
    clashing = len(set(draft.files)) < len(draft.files)
    inputs = draft.inputs if draft.reusable and not (stale or clashing) else ""
    findings = tuple(draft.findings) if inputs else ()
    return CachedEntry(
        draft.service,
        inputs,
        dict(sorted(draft.references.items())),
        tuple(sorted(draft.files)),
        findings,
    )
