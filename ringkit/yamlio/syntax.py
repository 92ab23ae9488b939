"""Errors for text that is not valid YAML, with the line of the mistake."""

import re
from typing import Any

from ringkit.base.errors import RingkitError
from ringkit.yamlio.nodes import YamlNode

HARD_SPACE = "\xa0"

_FORBIDDEN = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff\ufffe\uffff]")
_CONFLICT = re.compile(r"^(?:<{7}|>{7})(?: |\r?$)", re.MULTILINE)
_FENCE = re.compile(r"\s*```")
# In the indentation, or after a key's colon or a dash.
_MISPLACED_SPACE = re.compile(r"[ -]*(?:[\w./-]+:)?\xa0")
_BREAK = re.compile("\r\n|[\r\n\x85\u2028\u2029]")


def check_characters(text: str, name: str) -> None:
    if found := _FORBIDDEN.search(text):
        raise RingkitError(
            f"YAML does not allow the character U+{ord(found[0]):04X}.",
            "Remove it, or write it as an escape inside double quotes.",
            file=name,
            line=text.count("\n", 0, found.start()) + 1,
        )


def check_spaces(root: YamlNode, text: str, name: str) -> None:
    """Text pasted from a web page can parse, but with a key read as part of a value."""
    checked = 0
    for node in root.walk():
        if node.line > checked and not node.style and HARD_SPACE in node.text:
            checked = node.line
            found = _MISPLACED_SPACE.match(text, text.rfind("\n", 0, node.start) + 1)
            if found and found.end() > node.start:
                raise _hard_space(name, node.line)


def _hard_space(name: str, line: int) -> RingkitError:
    return RingkitError(
        "A no-break space (U+00A0) stands where YAML needs an ordinary one.",
        "Type the space again; if it belongs to a value, put the value in quotes.",
        file=name,
        line=line,
    )


def foreign_lines(text: str, name: str) -> RingkitError | None:
    """The error for what a merge or a paste left in a file that does not parse."""
    if _FENCE.match(text):
        return RingkitError(
            "The file starts with a Markdown code fence.",
            "Remove the ``` lines.",
            file=name,
            line=text.count("\n", 0, text.index("`")) + 1,
        )
    if found := _CONFLICT.search(text):
        return RingkitError(
            "The file holds git conflict markers.",
            "Finish the merge and remove them.",
            file=name,
            line=text.count("\n", 0, found.start()) + 1,
        )
    return None


def explain(error: Any, text: str, name: str) -> RingkitError:
    """The error for the user. It never quotes the line, which may hold a secret."""
    if leftover := foreign_lines(text, name):
        return leftover
    problem = getattr(error, "problem", None) or "it cannot be parsed"
    context = getattr(error, "context", None) or ""
    mark = getattr(error, "problem_mark", None)
    # The parser notices these mistakes far below the line that has them.
    unclosed = "quoted scalar" in context and "found unexpected" in problem
    if unclosed or "simple key" in context or "a flow " in context:
        mark = error.context_mark or mark
    lines = _BREAK.split(text.rstrip("\r\n"))
    number = min(mark.line, len(lines) - 1) if mark else 0
    for near in range(max(0, number - 1), number + 1):
        if _MISPLACED_SPACE.match(lines[near]):
            return _hard_space(name, near + 1)
    if unclosed:
        cause, remedy = "A quotation mark is never closed.", "Close it."
    else:
        cause, remedy = _diagnose(problem, context, lines[number], mark.column if mark else 0)
    return RingkitError(cause, remedy, file=name, line=number + 1)


def _diagnose(problem: str, context: str, line: str, column: int) -> tuple[str, str]:
    """A cause and remedy. The parser's own words are replaced for the mistakes that people make."""
    found = line[column : column + 1]
    invalid = f"This is not valid YAML: {problem}."
    if found == "\t" or "tab character" in problem:
        return "A tab is used for indentation, which YAML does not allow.", "Indent with spaces."
    if "alias" in context:
        return "An unquoted * starts an alias.", 'Put the value in quotes, as in "*".'
    if "cannot start any token" in problem:
        return f"A value cannot start with {found}.", "Put the value in quotes."
    if "escape" in problem or "hexdecimal" in problem:
        return (
            "A backslash inside double quotes does not start a valid escape.",
            "Double the backslash, or use single quotes.",
        )
    if "simple key" in context:
        return "This line has no ': ' after its key.", "Add it, or check the indentation."
    if "a flow " in context:
        closing = "]" if "sequence" in context else "}"
        return (
            f"The bracket opened here lacks its {closing} or a comma.",
            "Add it, and put values that hold any of ?[]{} in quotes.",
        )
    if "mapping values are not allowed" in problem:
        return (
            "A key stands where none can: the indentation is wrong, or a value holds ': '.",
            "Line the key up with its neighbours, or put the value in quotes.",
        )
    if ("block" in context or "document start" in problem) and not line[:column].strip():
        return (
            "The indentation of this line does not match the lines above it.",
            "Line it up with its neighbours.",
        )
    return invalid, "Check the indentation, and put values with special characters in quotes."
