"""The three smallest edits, each as splices in the style of the text around it."""

from typing import Any

from ringkit.yamlio import block_edits, emit, flow_edits
from ringkit.yamlio.nodes import FLOW, SCALAR, YamlNode
from ringkit.yamlio.source import Source, Splice, ValueSlot


def put(source: Source, slot: ValueSlot, value: Any) -> list[Splice]:
    """Replace the slot's value."""
    old = slot.node
    in_flow = slot.parent is not None and slot.parent.style == FLOW
    if not source.is_json and _is_word(old) and not emit.is_filled(value):
        text = emit.inline(value, flow=in_flow, quote=old.style)
        if not old.tag or (isinstance(value, str) and old.value == old.text):
            return [Splice(source.body(old), old.end, text)]
        return [Splice(old.start, old.end, text)]
    if source.is_json or in_flow or (old.style == FLOW and old.children):
        return flow_edits.put(source, slot, value)
    return block_edits.put(source, slot, value)


def add(source: Source, collection: YamlNode, index: int, entries: Any) -> list[Splice]:
    """Put `entries`, a mapping or list of one, before entry number `index`."""
    edit = flow_edits.add if collection.style == FLOW else block_edits.add
    return edit(source, collection, index, entries)


def delete(source: Source, slot: ValueSlot, index: int) -> list[Splice]:
    """Take entry number `index` out of the slot's collection."""
    edit = flow_edits.delete if slot.node.style == FLOW else block_edits.delete
    return edit(source, slot, index)


def _is_word(node: YamlNode) -> bool:
    """A plain or quoted scalar that is not left blank."""
    return node.kind == SCALAR and node.style not in ("|", ">") and bool(node.text or node.style)
