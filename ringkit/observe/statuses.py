"""Reads what the statuses of all kinds have in common."""

from datetime import datetime
from typing import Any

from ringkit.model.objects import mappings


def time_of(text: Any) -> float:
    return datetime.fromisoformat(text).timestamp() if text else 0


def condition(live: Any, type: str) -> dict[str, Any]:
    found = (each for each in mappings(live, "status", "conditions") if each.get("type") == type)
    return next(found, {})
