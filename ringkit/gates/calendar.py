"""Whether a ring may change at this time: its window, and the freezes."""

from collections.abc import Iterator
from math import isfinite

from ringkit.gates.gate import Reading
from ringkit.model.durations import moment
from ringkit.model.settings import Settings


def readings(settings: Settings, ring: str, now: float) -> Iterator[tuple[str, Reading]]:
    """Each answer, with its gate's name."""
    if ring in settings.gates and (window := settings.gates[ring].window):
        if window.is_open(now):
            yield "window", Reading("passed", "Its window is open.")
        else:
            opens = window.next_opening(now)
            yield "window", Reading("wait", f"Its window opens on {window.spell(opens)}.", opens)
    for each in settings.freeze:
        if each.holds(ring) and each.begins <= now < each.ends:
            until = each.ends if isfinite(each.ends) else None
            end = f"until {moment(until)}" if until else "until the freeze is removed"
            why = f": {' '.join(each.reason.split()).rstrip('.')}" if each.reason else ""
            yield "freeze", Reading("wait", f"It is frozen {end}{why}.", until)
