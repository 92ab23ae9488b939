"""Changes who reaches a ring."""

from typing import Any

from msgspec.structs import asdict, replace

from ringkit.base.errors import RingkitError
from ringkit.changes.default_ring import own_group
from ringkit.changes.groups import fit_default_group, groups_of, rendered_rings
from ringkit.changes.values_target import values_target
from ringkit.hld.layout import Values
from ringkit.hld.ring_notes import Override, write_notes
from ringkit.model.builds import Build
from ringkit.model.ids import RingId
from ringkit.model.routing import DEFAULT_GROUP, Match, Ring
from ringkit.proposals.change import Change, Declined, Intent
from ringkit.render.rendering import Rendering
from ringkit.render.rings import rings_of
from ringkit.workspace.snapshot import Draft, Snapshot


class Route(Change, frozen=True, tag="route"):
    """A field that is None stays as it is."""

    service: str
    ring: str
    group: str | None = None  # "" for none, "*" for the default ring
    matches: tuple[Match, ...] | None = None
    match_percent: int | None = None
    weight: int | None = None
    override: str | None = None

    @property
    def topic(self) -> str:
        return f"route/{self.service}/{self.ring}"

    @property
    def rings(self) -> dict[RingId, Build | None]:
        return {RingId(self.service, self.ring): None}

    def admit(self, base: Snapshot, pending: Change | None) -> Change:
        if self.ring not in base.layout().service(self.service).rings:
            raise Declined("superseded", f"{self.service}/{self.ring} is gone.")
        # A second command adds to the open pull request, unless one of the two makes a default.
        if isinstance(pending, Route) and DEFAULT_GROUP not in (self.group, pending.group):
            given = {key: value for key, value in asdict(self).items() if value is not None}
            return replace(pending, **given)
        return self

    def edit(self, base: Snapshot, draft: Draft) -> Intent:
        (ring,) = self.rings
        before = rendered_rings(base, [self.service])
        groups = groups_of(base, self.service, before)
        wanted = {ring: self._wanted(ring, groups[ring] == DEFAULT_GROUP)}
        if self.group == DEFAULT_GROUP:
            taken = [group for other, group in groups.items() if other != ring]
            for other, group in groups.items():
                tables = {before[each].table_key for each in (ring, other) if each in before}
                if other != ring and group == DEFAULT_GROUP and len(tables) <= 1:
                    wanted[other] = {"group": own_group(other, taken)}

        for id, values in wanted.items():
            now = _values(before.get(id))
            changed: Values = {
                (key,): None if value == [] else value
                for key, value in values.items()
                if now.get(key) != value
            }
            if changed:
                target = values_target(base, draft, id, base.layout().ring(id).entry)
                draft.editor.set_values(id, changed, target.path)
        for rendering in fit_default_group(draft, wanted).renderings([self.service]):
            for id in (each for each in wanted if each in rendering.builds):
                _confirm(rendering, id, wanted[id])
        self._note_override(base, draft, [ring, *(id for id, r in before.items() if r.weight)])
        title = f"Make {ring} the default ring" if self.group == DEFAULT_GROUP else f"Route {ring}"
        return Intent(title, override=self.override or "")

    def _note_override(self, base: Snapshot, draft: Draft, rings: list[RingId]) -> None:
        """The override is for each ring with a weight, since those count together."""
        entries = draft.layout(base.environments[0]).rings([self.service])
        if draft.snapshot() is base:
            return
        for ring in (each for each in rings if each in entries):
            notes = base.notes(ring)
            if self.override:
                override = Override(entries[ring].build.identity, self.override, routed=True)
                write_notes(draft.root, ring, replace(notes, override=override))
            elif notes.override and notes.override.routed:  # it was for an earlier route
                write_notes(draft.root, ring, replace(notes, override=None))

    def _wanted(self, ring: RingId, is_default: bool) -> dict[str, Any]:
        if self.group == DEFAULT_GROUP:  # it takes all the rest, so a share means nothing
            return {"group": DEFAULT_GROUP, "match": [], "matchPercent": 100, "weight": 0}
        if is_default and (self.group is not None or self.weight):
            raise RingkitError(
                f"{ring} is the default ring: it takes whatever the others leave.",
                "Route another ring, or make another the default first with --default.",
            )
        matches = None if self.matches is None else [match.to_data() for match in self.matches]
        given = {
            "group": self.group,
            "match": matches,
            "matchPercent": self.match_percent,
            "weight": self.weight,
        }
        return {key: value for key, value in given.items() if value is not None}


def _confirm(rendering: Rendering, ring: RingId, wanted: dict[str, Any]) -> None:
    now = _values(rings_of(rendering, [ring.service]).get(ring))
    for key, value in wanted.items():
        if now.get(key) != value:
            raise RingkitError(
                f"With the new values, the Ring of {ring} has {key} {now.get(key)!r}, "
                f"not {value!r}.",
                f"Its chart must render '{key}' under spec.routing, and neither the branch's "
                "config nor another file may add to it.",
            )


def _values(ring: Ring | None) -> dict[str, Any]:
    if ring is None:
        return {}
    matches = [match.to_data() for match in ring.matches]
    return {
        "group": ring.group or "",
        "match": matches,
        "matchPercent": ring.match_percent,
        "weight": ring.weight,
    }
