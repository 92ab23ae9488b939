"""Expands aliases and merges without changing the data, so that one value can be edited alone."""

from collections.abc import Sequence
from typing import Any

from ringkit.yamlio import edits, emit
from ringkit.yamlio.nodes import ALIAS, FLOW, LIST, MAPPING, Key, YamlNode
from ringkit.yamlio.scalars import Verbatim
from ringkit.yamlio.source import Source, Splice, ValueSlot, values


def own_index(collection: YamlNode, key: Key) -> int | None:
    """The number of the entry that gives `key` its value; None if it is absent or merged."""
    found = collection.child(key)
    if found is None or collection.kind == ALIAS:
        return None
    return next((n for n, value in enumerate(values(collection)) if value is found[1]), None)


def written_indexes(mapping: YamlNode, key: Key) -> list[int]:
    """The entries that have `key`, including those that a later one overrides."""
    names = mapping.children[::2]
    return [n for n, name in enumerate(names) if name.real.text == str(key) and not name.is_merge]


def past_merges(mapping: YamlNode) -> int:
    """The first place where a key outranks every merge."""
    return max((n + 1 for n, key in enumerate(mapping.children[::2]) if key.is_merge), default=0)


def next_step(source: Source, keys: Sequence[Key], *, removing: bool) -> list[Splice]:
    """What must be unshared next before the value at `keys` can change; nothing once it can."""
    node = source.root
    for depth, key in enumerate(keys):
        last = depth == len(keys) - 1
        if node.kind == ALIAS:
            if node.real.kind == MAPPING and node.value and not (removing and last):
                return [Splice(node.start, node.end, f"{{<<: {_name(source, node)}}}")]
            return [_spelled_out(node)]
        if node.style == FLOW and node.children and node.children[0].start == node.start:
            # A mapping of one pair in a list, as in [name: x], has no braces to edit within.
            end = node.children[-1].end
            return [Splice(node.start, node.start, "{"), Splice(end, end, "}")]
        if steps := _shield_users(source, node, key):
            return steps
        if node.kind == MAPPING and (steps := _take_over(source, node, str(key), last, removing)):
            return steps
        if (index := own_index(node, key)) is None:
            return []
        if last and removing and node.kind == MAPPING:
            gone = [node.children[2 * n + k] for n in written_indexes(node, key) for k in (0, 1)]
            return _release(source, gone)
        node = values(node)[index]
    return _release(source, [node])


def _name(source: Source, alias: YamlNode) -> str:
    return source.text[alias.start : alias.end]


def _as_written(node: YamlNode) -> Any:
    node = node.real
    if node.kind == MAPPING:
        return {key: _as_written(value) for key, (_, value) in node.members().items()}
    if node.kind == LIST:
        return [_as_written(item) for item in node.children]
    if node.tag or node.value is None or isinstance(node.value, str):
        return node.value
    return Verbatim(node.text)


def _spelled_out(alias: YamlNode) -> Splice:
    return Splice(alias.start, alias.end, emit.inline(_as_written(alias), flow=True))


def _release(source: Source, doomed: list[YamlNode]) -> list[Splice]:
    """Spell out the aliases whose anchors are about to change or go."""
    inside = {node for top in doomed for node in top.walk()}
    if not any(node.anchor for node in inside):
        return []
    return [
        _spelled_out(node)
        for node in source.root.walk()
        if node.target in inside and node not in inside
    ]


def _shield_users(source: Source, shared: YamlNode, key: Key) -> list[Splice]:
    """Make the aliases of `shared` independent of its `key`, sharing the rest where possible."""
    if not shared.anchor:
        return []
    member = shared.child(key) if shared.kind == MAPPING else None
    pin = {str(key): _as_written(member[1])} if member else None
    splices: list[Splice] = []
    merged: set[YamlNode] = set()
    for node in source.root.walk():
        if node.target is shared and node not in merged:
            if pin:
                text = f"{{<<: {_name(source, node)}, {emit.inline(pin)[1:]}"
                splices.append(Splice(node.start, node.end, text))
            else:
                splices.append(_spelled_out(node))
        elif node.kind == MAPPING and (aliases := _merges_of(node, shared)):
            merged.update(aliases)
            own = written_indexes(node, key)
            if own and own[-1] >= past_merges(node):
                continue
            if own or not pin:
                splices += map(_spelled_out, aliases)
            elif node.child(key) == member:
                splices += edits.add(source, node, past_merges(node), pin)
    return splices


def _merges_of(mapping: YamlNode, shared: YamlNode) -> list[YamlNode]:
    merges = [value for key, value in mapping.pairs() if key.is_merge]
    return [alias for merge in merges for alias in merge.sources() if alias.target is shared]


def _take_over(
    source: Source, mapping: YamlNode, key: str, last: bool, removing: bool
) -> list[Splice]:
    """Where a merge brings `key`, give the mapping its own, or for removal stop the merge."""
    member = mapping.child(key)
    is_merged = member is not None and own_index(mapping, key) is None
    if not (removing and last) and not (is_merged and written_indexes(mapping, key)):
        if member and is_merged and not last:
            return edits.add(source, mapping, past_merges(mapping), {key: _as_written(member[1])})
        return []
    for index, (name, merge) in enumerate(mapping.pairs()):
        if not name.is_merge or not any(part.child(key) for part in merge.sources()):
            continue
        if steps := _release(source, [merge]):
            return steps
        rest: dict[str, Any] = {}
        for part in merge.sources():
            rest |= _as_written(part)
        if not (removing and last):
            # The mapping's own key stands above the merge, which overrides it.
            own = written_indexes(mapping, key)[-1]
            overridden = ValueSlot(values(mapping)[own], mapping, own)
            if steps := _release(source, [overridden.node]):
                return steps
            assert member
            steps = edits.put(source, overridden, _as_written(member[1]))
        del rest[key]
        if merge.kind == ALIAS:
            return [*steps, Splice(merge.start, merge.end, emit.inline(rest))]
        return [*steps, *edits.put(source, ValueSlot(merge, mapping, index), rest)]
    return []
