"""Splices for collections in brackets, which includes all of JSON."""

import json
from typing import Any

from ringkit.yamlio import emit
from ringkit.yamlio.nodes import MAPPING, YamlNode
from ringkit.yamlio.source import Source, Splice, ValueSlot, values


def add(source: Source, flow: YamlNode, index: int, entries: Any) -> list[Splice]:
    """Put `entries`, a mapping or list of one, before entry number `index` of `flow`."""
    if not flow.children:
        inside = source.body(flow) + 1
        return [Splice(inside, inside, _entry(source, entries, None))]
    count = len(values(flow))
    start, end = _span(source, flow, min(index, count - 1))
    margin = source.before(start) if _is_tall(source, flow) and source.starts_line(start) else None
    text = _entry(source, entries, margin)
    gap = _space(source) if margin is None else source.newline + margin
    if index < count:
        return [Splice(start, start, f"{text},{gap}")]
    following = source.skip_blank(end)
    has_comma = source.text.startswith(",", following)
    comma = " ," if source.text[end - 1] == ":" else ","  # in {a:, b} the key is "a:"
    rest = following + 1 if has_comma else end
    if margin is None or source.skip_blank(rest) <= source.line_end(rest):
        return [Splice(end, end, f"{comma}{gap}{text}")]
    # The comment at the end of the last entry's line stays with that entry.
    below = source.line_end(rest)
    if has_comma:
        return [Splice(below, below, f"{gap}{text},")]
    return [Splice(end, end, comma), Splice(below, below, gap + text)]


def delete(source: Source, slot: ValueSlot, index: int) -> list[Splice]:
    flow, text = slot.node, source.text
    start, end = _span(source, flow, index)
    opening, closing = source.body(flow) + 1, flow.end - 1
    if len(values(flow)) == 1 and "#" not in text[opening:start] + text[end:closing]:
        return [Splice(opening, closing)]
    commas = []
    following = source.skip_blank(end)
    if text.startswith(",", following):
        if "#" in text[end:following]:
            commas = [Splice(following, following + 1)]
        else:
            end = following + 1
    elif index:
        comma = source.skip_blank(_span(source, flow, index - 1)[1])
        commas = [Splice(comma, comma + 1)]
    rest = text[end : source.line_end(end)]
    if source.starts_line(start) and rest.strip()[:1] in ("", "#"):
        return [*commas, Splice(source.line_start(start), source.next_line(end))]
    if rest.strip()[:1] in ("", "#") or (commas and following == closing):
        blank = " \t" if "#" in text[opening:start] else " \t\r\n"
        return [*commas, Splice(source.back_over(blank, start), end)]
    return [*commas, Splice(start, end + len(rest) - len(rest.lstrip(" \t")))]


def put(source: Source, slot: ValueSlot, value: Any) -> list[Splice]:
    old, parent = slot.node, slot.parent
    tall = parent is None or _is_tall(source, parent)
    text = _value(source, value, source.indentation(old.start) if tall else None)
    if old.start < old.end:
        return [Splice(old.start, old.end, text)]
    if parent is None:
        return [Splice(old.start, old.end, text + source.newline)]
    head = source.head(parent, slot.index)
    colon = "" if head > parent.children[2 * slot.index].end else ":"
    return [Splice(head, head, f"{colon} {text}")]


def _span(source: Source, flow: YamlNode, index: int) -> tuple[int, int]:
    value = values(flow)[index]
    if flow.kind != MAPPING:
        return value.start, value.end
    end = value.end if value.start < value.end else source.head(flow, index)
    return flow.children[2 * index].start, end


def _is_tall(source: Source, flow: YamlNode) -> bool:
    """Whether its entries start on lines of their own."""
    return bool(flow.children) and source.starts_line(flow.children[0].start)


def _space(source: Source) -> str:
    """What follows a comma or colon: nothing in JSON that was written without spaces."""
    root = source.root
    if source.is_json and root.kind == MAPPING and root.children:
        return " " if root.children[1].start > root.children[0].end + 1 else ""
    return " "


def _entry(source: Source, entries: Any, margin: str | None) -> str:
    if isinstance(entries, list):
        return _value(source, entries[0], margin)
    [(key, value)] = entries.items()
    return f"{_value(source, key, None)}:{_space(source)}{_value(source, value, margin)}"


def _value(source: Source, value: Any, margin: str | None) -> str:
    """JSON is spread over lines that start with `margin`, unless that is None."""
    if not source.is_json:
        return emit.inline(value, flow=True)
    space, root = _space(source), source.root
    if margin is None:
        return json.dumps(value, ensure_ascii=False, separators=(f",{space}", f":{space}"))
    unit = "  "
    if _is_tall(source, root):
        unit = source.before(root.children[0].start).removeprefix(source.indentation(root.start))
    text = json.dumps(value, ensure_ascii=False, indent=unit, separators=(",", f":{space}"))
    return text.replace("\n", source.newline + margin)
