"""Pins whatever a ring's new build still leaves floating, and tells reviewers which pins moved."""

import contextlib
from collections.abc import Iterable, Mapping

from ringkit.base.errors import RingkitError
from ringkit.base.markdown import code
from ringkit.hld.layout import origin_of
from ringkit.hld.pins import Pin, Pins, write_pins
from ringkit.model.ids import RingId
from ringkit.render.fetch.pinned import pin_for
from ringkit.render.rendering import Rendering
from ringkit.workspace.snapshot import Draft, Snapshot

_MOST_LINES = 20


def complete_pins(
    base: Snapshot, draft: Draft, ring: RingId, pins: Pins, renderings: Iterable[Rendering]
) -> Pins:
    """Add a pin for each reference that the draft's renderings had to resolve. Returns them all."""
    sources = base.resources.renderer.sources
    units = filter(None, (each.units.get(origin_of(ring)) for each in renderings))
    added = [pin_for(sources, *pair) for unit in units for pair in unit.references.items()]
    if added:
        pins = tuple(sorted({pin.reference: pin for pin in (*added, *pins)}.values()))
        write_pins(draft.root, ring, draft.layout().ring(ring).build.commit, pins)
    return pins


def moved_pins(base: Snapshot, pins: Mapping[RingId, Pins]) -> tuple[str, ...]:
    """A paragraph for the pull request, if any of these pins differs from the base's."""
    lines = []
    for ring, after in pins.items():
        before: Pins = ()
        with contextlib.suppress(RingkitError):  # A new build may replace a damaged file.
            before = base.pins(ring)
        old, new = ({pin.reference: pin for pin in side} for side in (before, after))
        lines += [
            f"- {code(str(ring))}: {code(' '.join(filter(None, reference[1:]))[:200])} "
            f"from {_shown(old.get(reference))} to {_shown(new.get(reference))}"
            for reference in sorted(old | new)
            if old.get(reference) != new.get(reference)
        ]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"- and {len(lines) - _MOST_LINES} more, in `.ringkit/pins/`"]
    return ("\n".join(["**Pins that move:**", *lines]),) if lines else ()


def _shown(pin: Pin | None) -> str:
    if pin is None:
        return "no pin"
    if pin.method == "helm":
        return code(f"{pin.resolved[:60]} ({pin.digest[:10]})")
    return code((pin.resolved or pin.digest)[:10])
