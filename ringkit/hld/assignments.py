"""Reads KEY=VALUE, from a command's arguments or a file. Every value is text."""

import csv
import re
from collections.abc import Iterator
from typing import Any

from ringkit import yamlio
from ringkit.base.errors import RingkitError, UsageError

# The first = that is not inside a quoted segment.
_ASSIGNMENT = re.compile(r'((?:(?<![^.])"(?:[^"]|"")*+"|[^=])*+)=(.*)', re.DOTALL)

Keys = tuple[str, ...]
Assignment = tuple[Keys, str]


def assignment(text: str) -> Assignment:
    if not (found := _ASSIGNMENT.fullmatch(text)):
        raise UsageError(f"'{text}' has no value.", "Write it as key.path=value.")
    return segments_of(found[1]), checked(found[2])


def segments_of(path: str) -> Keys:
    """Split at the dots that are outside double quotes."""
    try:
        segments = next(csv.reader([checked(path)], delimiter=".", strict=True))
    except csv.Error:
        segments = []
    if not (segments and all(segments)):
        raise UsageError(
            f"'{path}' is not a path of keys.",
            'Write it as a.b.c, with quotes around a key that holds dots: a."b.c".',
        )
    return tuple(segments)


def checked(argument: str) -> str:
    if re.search("[\ud800-\udfff]", argument):
        raise UsageError("An argument is not valid UTF-8.", "Check the terminal's encoding.")
    return argument


def assignments_in(document: yamlio.Document) -> Iterator[Assignment]:
    def refuse(cause: str, remedy: str, line: int) -> RingkitError:
        return RingkitError(cause, remedy, file=document.name, line=line)

    def flatten(data: Any, written: Keys, keys: Keys) -> Iterator[Assignment]:
        if isinstance(data, dict):
            for key, value in data.items():
                try:
                    segments = segments_of(key)
                except UsageError as error:
                    raise refuse(error.cause, error.remedy, document.line(*written, key)) from None
                yield from flatten(value, (*written, key), (*keys, *segments))
        elif not keys or (text := document.raw(*written)) is None:
            cause = "--file takes only mappings of single values, with no lists or empty values."
            raise refuse(cause, "Write this in the config file by hand.", document.line(*written))
        else:
            yield keys, str(data).lower() if isinstance(data, bool) else text

    for twice in document.duplicates:
        if not twice.same:
            cause = f"'{twice.key}' is also on line {twice.first_line}."
            raise refuse(cause, "Keep one.", twice.line)
    return flatten({} if document.data is None else document.data, (), ())
