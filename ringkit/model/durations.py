"""Lengths of time: Go's spelling, such as 90s, 1.5h or 1h30m, and `d` for days."""

import re
from datetime import UTC, datetime
from decimal import Decimal

from ringkit.base.errors import RingkitError

_NANOSECONDS = {"ns": 1, "us": 10**3, "µs": 10**3, "ms": 10**6, "s": 10**9}
_NANOSECONDS |= {"m": 60 * 10**9, "h": 3600 * 10**9, "d": 86400 * 10**9}
_PART = rf"(\d{{1,12}}(?:\.\d+)?)({'|'.join(_NANOSECONDS)})"


def parse(text: str) -> float | None:
    """The number of seconds, or None if the text is not a duration."""
    if not re.fullmatch(f"(?:{_PART})+|0", text):
        return None
    # With floats, 1.1h would not be a whole number of seconds.
    total = sum(Decimal(count) * _NANOSECONDS[unit] for count, unit in re.findall(_PART, text))
    return float(total / 10**9)


def seconds(text: str) -> float:
    """Like `parse`, but raises an error for text that is not a duration."""
    if (length := parse(text)) is None:
        raise RingkitError(f"'{text}' is not a length of time.", "Write it as 30m, 12h or 7d.")
    return length


def go_accepts(value: object) -> bool:
    """Whether Argo Rollouts and Flagger can read this duration. Go has no unit for days."""
    if not isinstance(value, str) or "d" in value or not value.replace("µ", "u").isascii():
        return False
    return parse(value) is not None


def spell(count: int) -> str:
    """Seconds in one unit, since Flagger's schema takes only minutes or seconds."""
    return f"{count // 60}m" if count and count % 60 == 0 else f"{count}s"


def moment(time: float) -> str:
    """A point in time, as JSON output writes it."""
    return datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
