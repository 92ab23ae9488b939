"""JSON by JSON's rules, with the places that the json module does not keep."""

import json
import re
from itertools import islice

from ringkit.base import limits
from ringkit.base.errors import RingkitError
from ringkit.yamlio import nodes, scalars, syntax
from ringkit.yamlio.nodes import FLOW, LIST, MAPPING, SCALAR, Duplicate, YamlNode, YamlTree

_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]|[^\s,:\[\]{}"]+')
_SURROGATE = re.compile("[\ud800-\udfff]")


def is_json(text: str) -> bool:
    if not re.match(r"\s*[\[{]", text) or _is_vast(text):
        return False
    try:
        _check(text)
    except (ValueError, RecursionError):
        return False
    return True


def _is_vast(text: str) -> bool:
    """Asked before the json module builds what could take a gigabyte. A value is 1 or 2 tokens."""
    most = 2 * limits.YAML_NODES
    return len(text) > most and any(islice(_TOKEN.finditer(text), most, most + 1))


def _check(text: str) -> None:
    def refuse(word: str) -> None:
        raise json.JSONDecodeError(f"{word} is not a JSON number", text, text.find(word))

    json.loads(text, parse_constant=refuse, parse_int=len, object_pairs_hook=len)


def read(text: str, name: str) -> list[YamlTree]:
    if not text.strip():
        return []
    if _is_vast(text):
        raise nodes.too_many(name, 1)
    try:
        _check(text)
    except json.JSONDecodeError as error:
        raise syntax.foreign_lines(text, name) or RingkitError(
            f"This is not valid JSON: {error.msg} (column {error.colno}).",
            "JSON needs double quotes, and allows no comments or trailing commas.",
            file=name,
            line=error.lineno,
        ) from None
    except RecursionError:
        raise nodes.too_deep(name, 1) from None
    return [_tree(text, name)]


def _tree(text: str, name: str) -> YamlTree:
    """The text is known to be valid, so commas and colons can be passed over."""
    duplicates: list[Duplicate] = []
    siblings: list[YamlNode] = []
    parents: list[tuple[YamlNode, list[YamlNode]]] = []
    line, position, values_left = 1, 0, limits.YAML_NODES
    for token in _TOKEN.finditer(text):
        word, (start, end) = token[0], token.span()
        line += text.count("\n", position, start)
        position = end
        if word in ("]", "}"):
            node, siblings = parents.pop()
            node.end = end
            if node.kind == LIST:
                node.value = [child.value for child in node.children]
            else:
                node.value = {key.text: value.value for key, value in node.pairs()}
                duplicates.extend(nodes.duplicates_in(node))
            continue
        if (values_left := values_left - 1) < 0:
            raise nodes.too_many(name, line)
        if word in ("[", "{"):
            if len(parents) >= limits.NESTING:
                raise nodes.too_deep(name, line)
            node = YamlNode(LIST if word == "[" else MAPPING, start, end, line, None, style=FLOW)
            siblings.append(node)
            parents.append((node, siblings))
            node.children = siblings = []
        elif word[0] == '"':
            # Go, too, reads half a surrogate pair as the replacement character.
            value = _SURROGATE.sub("\ufffd", json.loads(word))
            siblings.append(YamlNode(SCALAR, start, end, line, value, value, '"'))
        else:
            siblings.append(YamlNode(SCALAR, start, end, line, scalars.resolve(word), word))
    duplicates.sort(key=lambda twice: twice.line)
    return YamlTree(siblings[0], 0, len(text), 1, tuple(duplicates), is_json=True)
