"""Rewrites a match as a regex that means the same to a router that tests something else.

A Ring's regex is RE2, found anywhere in one decoded value. Routers variously use PCRE, demand the
whole value, see all the cookies in one header, or see a query parameter still encoded.
"""

import itertools
import re
import string
from collections.abc import Callable, Iterator
from urllib.parse import quote

from ringkit.model.routing import Match
from ringkit.routing.matches import finds

_TOKEN = re.compile(
    r"""  \\Q.*?(?:\\E|$)                           # quoted text
        | \\[pPx]\{[^}]*\} | \\x.. | \\[pP]. | \\[0-7]{1,3} | \\.
        | \[\^?\]?(?:\[:\^?[a-z]+:\]|\\.|[^\]])*\]  # a class
        | \(\?[-imsU]*[:)] | \(\?P?<[^>]*>          # flags, or the start of a group
        | (?:[*+?]|\{(?:0|[1-9][0-9]*)(?:,(?:0|[1-9][0-9]*)?)?\})\??
        | .""",
    re.VERBOSE,
)
_STARTS, _ENDS = ("^", r"\A"), ("$", r"\z")
_UNRESERVED = string.ascii_letters + string.digits + "-._~"
_RESERVED = [char for char in " " + string.punctuation if char not in _UNRESERVED]


class InnerAnchor(Exception):
    """A ^ or $ is in a place where it cannot be rewritten as the edge of a cookie."""


def literal(text: str) -> str:
    return re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", text)


def searching(match: Match) -> str:
    """For a router that looks for a regex anywhere in the value."""
    return "".join(_tokens(match.value)) if match.regex else f"^{literal(match.value)}$"


def whole(regex: str) -> str:
    """For a router that wants a regex to cover the value. It suits one that searches, too."""
    return f".*(?:{regex}).*"


def cookie_header(match: Match) -> str:
    """To search the Cookie header for this one cookie. Raises InnerAnchor."""
    value = literal(match.value)
    if match.regex:
        value = f"(?:{_span(_tokens(match.value), start=True, end=True)})"
    return rf"(?:^|;\s*){literal(match.name)}={value}(?:;|$)"


def is_plain(text: str) -> bool:
    """Whether a URL carries this text without encoding it."""
    return all(char in _UNRESERVED for char in text)


def encoded(regex: str) -> str:
    """For a query value as it was sent: each character that is named, or its percent-encoding."""

    def either(token: str) -> str:
        if char := _character(token):
            # Unencoded, + and % mean something else, and the rest cannot be in a URL.
            named, options = char, [token] if char.isascii() and char not in "+% " else []
        elif token == r"\s" or (token[0] == "[" and token[1] != "^"):
            named, options = "".join(c for c in _RESERVED if finds(token, c)), [token]
        else:
            return token
        if is_plain(named):
            return token
        options += [_any_case(quote(char, "")) for char in named] + [r"\+"] * (" " in named)
        return f"(?:{'|'.join(options)})"

    return "".join(map(either, _tokens(regex)))


def _any_case(code: str) -> str:
    return re.sub("[A-F]", lambda digit: f"[{digit[0]}{digit[0].lower()}]", code)


def without(regex: str, unsafe: Callable[[str], bool]) -> str:
    """Spell unsafe ASCII characters in hex, wherever they are literals."""

    def respell(token: str) -> str:
        char = _character(token)
        return _hex(char) if char and char.isascii() and unsafe(char) else token

    def respell_class(token: str) -> str:
        parts = re.findall(r"\[:\^?[a-z]+:\]|\\[pPx]\{[^}]*\}|\\.|.", token[1:-1])
        return f"[{''.join(part if part in ('-', '^') else in_class(part) for part in parts)}]"

    def in_class(part: str) -> str:
        return respell(literal(part) if len(part) == 1 else part)

    return "".join(
        respell_class(token) if token.startswith("[") else respell(token)
        for token in _tokens(regex)
    )


def _tokens(regex: str) -> list[str]:
    """The parts of a valid RE2 expression, each spelt so that Go and PCRE read it alike."""
    tokens: list[str] = []
    for token in _TOKEN.findall(regex):
        if token.startswith(r"\Q"):
            tokens += map(literal, token[2:].removesuffix(r"\E"))
        elif token.startswith(("(?P<", "(?<")):
            tokens.append("(?:")
        else:
            tokens.append({"{": r"\{", "}": r"\}", "]": r"\]", r"\C": "."}.get(token, token))
    return tokens


def _character(token: str) -> str | None:
    """The one character that a token stands for, if it does."""
    if len(token) == 1:
        return None if token in ".+*?()|^$" else token
    if code := re.fullmatch(r"\\x\{?([0-9a-fA-F]{1,2})\}?", token):
        return chr(int(code[1], 16))
    return token[1] if len(token) == 2 and token[0] == "\\" and not token[1].isalnum() else None


def _hex(char: str) -> str:
    return rf"\x{ord(char):02x}"


def _is_flags(token: str) -> bool:
    return token.startswith("(?") and token.endswith(")")


def _is_repeat(token: str) -> bool:
    return token[0] in "*+?{"


def _items(tokens: list[str]) -> Iterator[list[str]]:
    """The tokens one by one, but each group as one item."""
    depth, item = 0, []
    for token in tokens:
        item.append(token)
        depth += (token.startswith("(") and not _is_flags(token)) - (token == ")")
        if not depth:
            yield item
            item = []


def _span(tokens: list[str], start: bool, end: bool) -> str:
    """The expression, kept within one cookie and stretched to the start or end of its value."""
    branches: list[list[list[str]]] = [[]]
    for item in _items(tokens):
        if item == ["|"]:
            branches.append([])
        else:
            branches[-1].append(item)
    return "|".join(_branch(items, start, end) for items in branches)


def _branch(items: list[list[str]], start: bool, end: bool) -> str:
    solid = [index for index, item in enumerate(items) if not _is_flags(item[0])]
    first_repeats = len(solid) > 1 and _is_repeat(items[solid[1]][0])
    parts = []
    for index, item in enumerate(items):
        first = start and solid[:1] == [index] and not first_repeats
        last = end and solid[-1:] == [index]
        anchored = any(token in _STARTS + _ENDS for token in item)
        if len(item) > 1 and anchored:
            parts.append(f"{item[0]}{_span(item[1:-1], first, last)})")
            start, end = start and not first, end and not last
        elif first and item[0] in _STARTS:
            start = False
        elif last and item[0] in _ENDS:
            end = False
        elif anchored:
            raise InnerAnchor
        else:
            parts += map(_no_semicolon, item)
    return ("[^;]*" if start else "") + "".join(parts) + ("[^;]*" if end else "")


def _no_semicolon(token: str) -> str:
    """The same token, except that it does not take the ';' that ends a cookie."""
    if token == ".":
        return "[^;]"
    if token[0] not in "[\\;" or token in (r"\b", r"\B") or not finds(token, ";"):
        return token
    if token.startswith("[^"):
        # Listing what it refuses keeps its meaning under (?i).
        return f"[^{_ranges(lambda char: char == ';' or not finds(token, char))}]"
    taken = _ranges(lambda char: char != ";" and finds(token, char))
    return f"[{taken}]" if taken else r"(?:\b\B)"


def _ranges(wanted: Callable[[str], bool]) -> str:
    """The inside of a class of ASCII characters, which is all that a cookie may hold."""
    runs = [list(run) for keep, run in itertools.groupby(map(chr, range(128)), wanted) if keep]
    return "".join(_hex(run[0]) + (f"-{_hex(run[-1])}" if run[1:] else "") for run in runs)
