"""A cache that threads can share."""

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Made = TypeVar("Made")


class Memo(Generic[Made]):
    def __init__(self) -> None:
        self._made: dict[Hashable, Made] = {}
        self._locks: dict[Hashable, threading.RLock] = {}

    def __contains__(self, key: Hashable) -> bool:
        return key in self._made

    def get(self, key: Hashable, make: Callable[[], Made]) -> Made:
        """Call `make` the first time that any thread asks for the key. A failure is not kept."""
        with self._locks.setdefault(key, threading.RLock()):
            if key not in self._made:
                self._made[key] = make()
            return self._made[key]
