"""Edits a file in place: locate, splice, parse again, and keep only what verifies."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ringkit.base import files
from ringkit.base.errors import RingkitError
from ringkit.yamlio import encoding
from ringkit.yamlio.document import Document
from ringkit.yamlio.draft import ABSENT, EditedText, Misfit, dotted
from ringkit.yamlio.nodes import Key, same


class Editor:
    """Changes only the bytes that an edit needs. An edit that fails leaves no trace.

    `document` picks one of several documents, by its index in `parse_all`.
    """

    def __init__(self, path: Path, name: str, document: int | None = None) -> None:
        self.path = path
        self.name = name
        self._saved = encoding.read_bytes(path, name) if path.exists() else b""
        text, self._codec = encoding.decode_with_codec(self._saved, name)
        body = text.lstrip("\ufeff")
        self._prefix = self._saved.removesuffix(body.encode(self._codec))  # byte order marks
        self._draft = EditedText.open(body, name, document, as_json=path.suffix.lower() == ".json")

    @property
    def document(self) -> Document:
        return self._draft.document

    @property
    def changed(self) -> bool:
        return self.content() != self._saved

    def content(self) -> bytes:
        return self._prefix + self._draft.text.encode(self._codec)

    def save(self) -> bool:
        if not self.changed:
            return False
        try:
            files.write_whole(self.path, self.content())
        except OSError as error:
            raise RingkitError(
                f"The file cannot be written: {error.strerror or error}.",
                "Check its permissions and the free space, then run the command again.",
                file=self.name,
            ) from None
        self._saved = self.content()
        return True

    def set(self, keys: Sequence[Key], value: Any, *, sort: bool = False) -> None:
        """Missing parents are made. With `sort`, a new key goes before the first that is later."""
        value = _plain(value)
        if not same(self._draft.get(keys), value):
            self._edit(keys, lambda draft: _assign(draft, tuple(keys), value, sort))

    def insert(self, keys: Sequence[Key], index: int, value: Any) -> None:
        """Put an item into the list at `keys`, which is made if it is absent."""
        self._edit(keys, lambda draft: draft.insert(tuple(keys), index, _plain(value)))

    def remove(self, keys: Sequence[Key]) -> None:
        if self._draft.get(keys) is not ABSENT:
            self._edit(keys, lambda draft: draft.remove(tuple(keys)))

    def _edit(self, keys: Sequence[Key], change: Callable[[EditedText], EditedText]) -> None:
        for wary in (False, True):
            try:
                self._draft = self._draft.edited(change, wary=wary)
                return
            except Misfit:
                continue
        raise self.document.error(
            f"{dotted(keys)} cannot be changed here without disturbing other values.",
            "Rewrite this part as plain 'key: value' lines, or make the change by hand.",
            *keys,
        )


def _assign(draft: EditedText, keys: tuple[Key, ...], new: Any, sort: bool) -> EditedText:
    """Change only the parts that differ, so that the comments among the rest stay."""
    old = draft.get(keys)
    if same(old, new):
        return draft
    if type(old) is not type(new) or not isinstance(new, dict | list) or not (old and new):
        return draft.put(keys, new, sort=sort)
    if isinstance(new, dict):
        for key, value in new.items():
            draft = _assign(draft, (*keys, key), value, sort)
        for key in old:
            if key not in new:
                draft = draft.remove((*keys, key))
        return draft
    while old and new and same(old[-1], new[-1]):
        old, new = old[:-1], new[:-1]
    for index in range(len(new)):
        if index < len(old):
            draft = _assign(draft, (*keys, index), new[index], sort)
        else:
            draft = draft.insert(keys, index, new[index])
    for index in reversed(range(len(new), len(old))):
        draft = draft.remove((*keys, index))
    return draft


def _plain(value: Any) -> Any:
    """The value in the types that a reader gives, for comparison with what is read."""
    if isinstance(value, str):
        return "".join(value)
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value
