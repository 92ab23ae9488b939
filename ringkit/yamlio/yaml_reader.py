"""Builds trees straight from the C parser's events, which is fast and needs no recursion."""

import re
from typing import Any

from ringkit.base import limits
from ringkit.base.errors import RingkitError
from ringkit.yamlio import nodes, scalars, syntax
from ringkit.yamlio.nodes import ALIAS, FLOW, LIST, MAPPING, SCALAR, Duplicate, YamlNode, YamlTree

_MARKER = re.compile(r"---[ \t]*(\r\n|\r|\n)?")
_INNER_COLON = re.compile(r"""(?<=[^\s"'\[\]{},]):(?=\S)""")


def read(text: str, name: str) -> list[YamlTree]:
    """Every document, empty ones included."""
    from ruamel.yaml.error import YAMLError

    syntax.check_characters(text, name)
    try:
        try:
            return _TreeBuilder(text, name).trees()
        except YAMLError as error:
            if getattr(error, "problem", "") != "found unexpected ':'":
                raise
        # Go reads [nginx:1.25] and {url: http://host}, but ruamel's C parser refuses them. Its
        # Python parser is no way out: it is many times slower, and refuses tabs that Go accepts.
        # So the text is parsed again, with an unused character in place of those colons.
        colon = _unused_character(text)
        return _TreeBuilder(_INNER_COLON.sub(colon, text), name, colon).trees()
    except YAMLError as error:
        raise syntax.explain(error, text, name) from None


def _unused_character(text: str) -> str:
    taken = {ord(char) for char in set(text)}
    taken.update(int(code, 16) for code in re.findall(r"\\U([0-9a-fA-F]{8})", text))
    return chr(next((code for code in range(0xF0000, 0x110000) if code not in taken), ord(":")))


class _TreeBuilder:
    def __init__(self, text: str, name: str, colon: str = "") -> None:
        self.text = text
        self.name = name
        self.colon = colon
        self.has_hard_spaces = syntax.HARD_SPACE in text
        self.anchors: dict[str, YamlNode] = {}
        self.duplicates: list[Duplicate] = []
        self.values_left = limits.YAML_NODES
        self.characters_left = limits.FILE_BYTES

    def trees(self) -> list[YamlTree]:
        from ruamel.yaml.cyaml import CBaseLoader

        next_event = CBaseLoader(self.text).get_event
        next_event()
        found = []
        while type(opening := next_event()).__name__ == "DocumentStartEvent":
            self.anchors, self.duplicates = {}, []
            root = self._root(next_event)
            start, line = 0, 1
            if opening.explicit and (
                marker := _MARKER.match(self.text, opening.end_mark.index - len("---"))
            ):
                start, line = marker.end(), opening.end_mark.line + (2 if marker[1] else 1)
            if self.has_hard_spaces:
                syntax.check_spaces(root, self.text, self.name)
            duplicates = tuple(sorted(self.duplicates, key=lambda twice: twice.line))
            found.append(YamlTree(root, start, next_event().start_mark.index, line, duplicates))
        return found

    def _root(self, next_event: Any) -> YamlNode:
        """Build one document's tree. This is a render's hottest loop, so it uses local names."""
        from ruamel.yaml.events import AliasEvent, MappingStartEvent, ScalarEvent
        from ruamel.yaml.events import SequenceStartEvent as ListStartEvent

        resolve, special, colon = scalars.resolve, scalars.SPECIAL_STARTS, self.colon
        siblings: list[YamlNode] = []
        parents: list[tuple[YamlNode, list[YamlNode]]] = []
        while True:
            event = next_event()
            kind, mark, end = type(event), event.start_mark, event.end_mark.index
            if kind is ScalarEvent:
                text, style = event.value, event.style
                if colon:
                    text = text.replace(colon, ":")
                value = resolve(text) if text[:1] in special and not style else text
                node = YamlNode(SCALAR, mark.index, end, mark.line + 1, value, text, style)
                if event.anchor or event.ctag:
                    self._add_properties(node, event)
                siblings.append(node)
            elif kind is MappingStartEvent or kind is ListStartEvent:
                shape = MAPPING if kind is MappingStartEvent else LIST
                style = FLOW if event.flow_style else ""
                node = YamlNode(shape, mark.index, end, mark.line + 1, None, "", style)
                if event.anchor or event.ctag:
                    self._add_properties(node, event)
                if len(parents) >= limits.NESTING:
                    raise nodes.too_deep(self.name, node.line)
                siblings.append(node)
                parents.append((node, siblings))
                node.children = siblings = []
            elif kind is AliasEvent:
                node = YamlNode(ALIAS, mark.index, end, mark.line + 1, None)
                self._follow(node, event.anchor, len(parents))
                siblings.append(node)
            else:
                node, siblings = parents.pop()
                self._close(node, end)
            self.values_left -= 1
            if self.values_left < 0:
                raise nodes.too_many(self.name, node.line)
            if not parents:
                return node

    def _close(self, node: YamlNode, end: int) -> None:
        children = node.children
        self.values_left += 1  # the event that ends a collection does not count
        # The end mark of a block lies past the comments that follow it.
        node.end = end if node.style else children[-1].end
        if node.kind is LIST:
            node.value = [child.value for child in children]
            return
        data, usual = {}, True
        both = iter(children)
        for key, value in zip(both, both, strict=True):
            if key.kind is SCALAR and key.text != "<<":
                data[key.text] = value.value
            else:
                data.update(self._unusual_entry(key, value))
                usual = False
        node.value = data
        if 2 * len(data) != len(children) or not usual:
            self.duplicates.extend(nodes.duplicates_in(node))

    def _unusual_entry(self, key: YamlNode, value: YamlNode) -> dict[str, Any]:
        if key.real.kind is not SCALAR:
            raise self._error(
                key,
                f"A {key.real.kind} cannot be a key.",
                "If this is a template such as {{ name }}, put it in quotes.",
            )
        if not key.is_merge:
            return {key.real.text: value.value}
        # As in yaml.v2, a merge also replaces the keys above it.
        merged: dict[str, Any] = {}
        for source in value.sources():
            if source.real.kind is not MAPPING:
                raise self._error(
                    source, "'<<' can merge only mappings.", "Give it an alias such as *defaults."
                )
            merged.update(source.value)
        return merged

    def _add_properties(self, node: YamlNode, event: Any) -> None:
        node.anchor, node.tag = event.anchor, event.tag
        if node.anchor:
            self.anchors[node.anchor] = node
        if not (tag := node.tag) or node.kind is not SCALAR:
            return
        try:
            node.value = scalars.resolve_tagged(node.text, tag)
        except ValueError:
            raise self._error(
                node,
                f"'{node.text[:40]}' is not a valid {tag.replace(scalars.TAG, '!!')}.",
                "Correct the value, or remove the tag.",
            ) from None

    def _follow(self, alias: YamlNode, anchor: str, depth: int) -> None:
        target = self.anchors.get(anchor)
        if target is None:
            raise self._error(
                alias,
                f"The alias *{anchor} has no anchor &{anchor} above it.",
                "Define the anchor first, or put a value that starts with * in quotes.",
            )
        if target.kind is not SCALAR and target.value is None:
            raise self._error(
                alias, f"The alias *{anchor} is inside its own anchor.", "Move it outside."
            )
        alias.target = target
        alias.value = self._copy(target.value, depth, alias.line)

    def _copy(self, value: Any, depth: int, line: int) -> Any:
        """Each alias gets its own copy, so that a caller who changes one changes no other."""
        self.values_left -= 1
        if isinstance(value, str):
            self.characters_left -= len(value)
        if self.values_left < 0 or self.characters_left < 0:
            raise nodes.too_many(self.name, line)
        if not isinstance(value, dict | list):
            return value
        if depth >= limits.NESTING:
            raise nodes.too_deep(self.name, line)
        if isinstance(value, list):
            return [self._copy(item, depth + 1, line) for item in value]
        self.characters_left -= sum(map(len, value))
        return {key: self._copy(item, depth + 1, line) for key, item in value.items()}

    def _error(self, node: YamlNode, cause: str, remedy: str) -> RingkitError:
        return RingkitError(cause, remedy, file=self.name, line=node.line)
