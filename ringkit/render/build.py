"""Runs the builders over the components that a walk found, reusing outputs where it can."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ringkit.render.builders import BUILDERS
from ringkit.render.builders.builder import Builder, Inputs, Leaf
from ringkit.render.fetch.fetcher import Sources
from ringkit.render.node import Node, blamed
from ringkit.render.rendering import Output, References
from ringkit.render.reuse import Reuse
from ringkit.runtime import Runtime


@dataclass(frozen=True)
class Built:
    node: Node
    output: Output
    references: References
    ran: bool  # whether a program, such as Helm, had to run for it


class Builders:
    """The builders of one run, and the outputs that they have rendered."""

    def __init__(self, rt: Runtime, sources: Sources) -> None:
        self._rt = rt
        self._by_type = {name: kind(rt, sources) for name, kind in BUILDERS.items()}
        # The renders before and after a change share unchanged outputs, so that a chart's random
        # values do not show as a difference.
        self._rendered: dict[Hashable, Output] = {}

    def fetch(self, leaf: Leaf) -> None:
        with blamed(leaf.node.component):
            self._builder(leaf).fetch(leaf)

    def build(self, leaves: Sequence[Leaf], reuse: Reuse) -> list[Built]:
        """Build the leaves, several batches at a time."""
        batches: dict[Hashable, list[Leaf]] = defaultdict(list)
        for leaf in leaves:
            batches[leaf.node.component.type, self._builder(leaf).batch_key(leaf)].append(leaf)
        done = self._rt.each(
            "Rendering", lambda each: self._batch(each, reuse), [*batches.values()]
        )
        return [built for batch in done for built in batch]

    def _builder(self, leaf: Leaf) -> Builder[Any]:
        return self._by_type[leaf.node.component.type]

    def _batch(self, leaves: list[Leaf], reuse: Reuse) -> list[Built]:
        builder = self._builder(leaves[0])
        built, pending = [], []
        for leaf in leaves:
            with blamed(leaf.node.component):
                inputs = builder.inputs(leaf)
            known = reuse.output(leaf.node, leaf.path, inputs.fingerprint)
            if builder.cached and (known := known or self._rendered.get(_key(leaf, inputs))):
                built.append(_built(leaf, inputs, known, ran=False))
            else:
                pending.append((leaf, inputs))
        outputs = builder.render_batch(pending) if pending else []
        for (leaf, inputs), output in zip(pending, outputs, strict=True):
            ran = builder.cached and self._rendered.setdefault(_key(leaf, inputs), output) is output
            built.append(_built(leaf, inputs, output, ran=ran))
        return built


def _key(leaf: Leaf, inputs: Inputs[Any]) -> Hashable:
    return leaf.path, leaf.node.origin, inputs.fingerprint


def _built(leaf: Leaf, inputs: Inputs[Any], output: Output, *, ran: bool) -> Built:
    if leaf.node.hooks:  # A hook may do anything, so a later run must not reuse this output.
        output = replace(output, inputs="")
    return Built(leaf.node, output, inputs.references, ran)
