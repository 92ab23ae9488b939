"""Splices for collections that are laid out by indentation."""

from dataclasses import replace
from typing import Any

from ringkit.yamlio import emit
from ringkit.yamlio.nodes import LIST, MAPPING, SCALAR, YamlNode
from ringkit.yamlio.source import Source, Splice, ValueSlot, values


def add(source: Source, block: YamlNode, index: int, entries: Any) -> list[Splice]:
    """Put `entries`, a mapping or list like `block`, before its entry number `index`."""
    style = source.style
    if block.kind == LIST:
        style = replace(style, dash=source.dash_width(block))
    margin = source.margin(block)
    text = _lines(source, emit.block(entries, style), margin)
    if index:
        position = source.below(source.end(values(block)[index - 1]), margin)
        return [Splice(position, position, text)]
    first = source.body(block)
    if not source.starts_line(first):
        return [Splice(first, first, text[margin:] + " " * margin)]
    position = source.line_start(first)
    # Comments just above an entry are about that entry; those at the top, about the file.
    while block is not source.root:
        above = source.line_start(position - len(source.newline))
        column = source.comment_column(above)
        if column is None or column > margin:
            break
        position = above
    return [Splice(position, position, text)]


def delete(source: Source, slot: ValueSlot, index: int) -> list[Splice]:
    """Take out entry number `index` of the slot's collection. Comments on other lines stay."""
    block = slot.node
    start, end = source.entry_start(block, index), source.end(values(block)[index])
    past = source.below(end, source.margin(block)) if source.wary else source.next_line(end)
    lines = Splice(source.line_start(start), past)
    if len(values(block)) > 1:
        if source.starts_line(start):
            return [lines]
        following = source.entry_start(block, index + 1)
        if "#" not in source.text[past:following]:
            return [Splice(start, following)]
        return [Splice(source.back_over(" ", start), source.line_end(end))]
    empty = "{}" if block.kind == MAPPING else "[]"
    if slot.parent is None or not source.starts_line(start):
        return [Splice(start, source.line_end(end), empty)]
    if block.anchor or block.tag:
        head = source.properties_end(block)
    else:
        head = source.head(slot.parent, slot.index)
    return [Splice(head, head, f" {empty}"), lines]


def put(source: Source, slot: ValueSlot, value: Any) -> list[Splice]:
    """Replace the value of an entry, whatever shape each has. Comments around it stay."""
    old, parent = slot.node, slot.parent
    if parent is None:
        return _put_root(source, old, value)
    head, margin = source.head(parent, slot.index), source.margin(parent)
    removals = _removals(source, old, head)
    end = max(source.end(old), head)
    if not emit.is_filled(value):
        literal = source.style.literal and old.style in ("|", ">")
        first, *rest = emit.leaf(value, replace(source.style, literal=literal))
        below = source.next_line(end)
        body = _lines(source, rest, margin + source.style.indent)
        return [Splice(head, head, f" {first}"), *removals, Splice(below, below, body)]
    lines = emit.block(value, source.style)
    if parent.kind == MAPPING:
        margin += emit.step(value, source.style)
        below = source.below(end, margin)
        return [*removals, Splice(below, below, _lines(source, lines, margin))]
    width, below = source.dash_width(parent), source.next_line(end)
    return [
        Splice(head, head, " " * (width - 1) + lines[0]),
        *removals,
        Splice(below, below, _lines(source, lines[1:], margin + width)),
    ]


def _removals(source: Source, old: YamlNode, head: int) -> list[Splice]:
    if old.start == old.end:
        return []
    start, end = max(head, source.back_over(" \t\r\n", old.start)), source.end(old)
    if old.kind == SCALAR and old.style in ("|", ">"):
        header = source.body(old)
        header_end = header + len(source.text[header : source.line_end(header)].split()[0])
        return [Splice(start, header_end), Splice(source.line_end(header), end)]
    if old.children and not old.style:
        end = source.line_end(end)
    return [Splice(start, end)]


def _put_root(source: Source, old: YamlNode, value: Any) -> list[Splice]:
    lines = emit.block(value, source.style) if emit.is_filled(value) else [emit.inline(value)]
    text = _lines(source, lines, 0)
    if old.start == old.end:
        return [Splice(old.start, old.start, text)]
    end = source.end(old)
    below = source.next_line(end)
    if source.starts_line(old.start) and not source.text[end:below].strip():
        return [Splice(source.line_start(old.start), below, text)]
    return [Splice(old.start, end), Splice(below, below, text)]


def _lines(source: Source, lines: list[str], margin: int) -> str:
    return "".join(line + source.newline for line in emit.indented(lines, margin))
