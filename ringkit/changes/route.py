"""Who reaches a ring."""

from typing import Any

from msgspec.structs import asdict, replace

from ringkit.base.errors import RingkitError
from ringkit.changes import entries
from ringkit.changes import set_build as placing
from ringkit.changes.assess import assess
from ringkit.changes.hld_change import HldChange
from ringkit.model.routing import DEFAULT_GROUP, Match, Ring
from ringkit.proposals.change import Change, Declined, Description
from ringkit.render.rings import rings_by_entry
from ringkit.workspace.workspace import Site


class Route(HldChange, frozen=True, tag="route"):
    """A field that is None stays as it is."""

    service: str
    ring: str
    group: str | None = None  # "" for none, "*" for the default ring
    matches: tuple[Match, ...] | None = None
    match_percent: int | None = None
    weight: int | None = None

    @property
    def topic(self) -> str:
        return f"route/{self.service}/{self.ring}"

    @property
    def rings(self) -> tuple[str, ...]:
        return (f"{self.service}/{self.ring}",)

    def admit(self, site: Site, pending: Change | None) -> Change:
        if self.ring not in site.hld().service(self.service).rings:
            raise Declined("superseded", f"{self.rings[0]} is gone.")
        # A second command adds to the open pull request, unless one of the two makes a default.
        if isinstance(pending, Route) and DEFAULT_GROUP not in (self.group, pending.group):
            return replace(
                pending, **{key: value for key, value in asdict(self).items() if value is not None}
            )
        return self

    def edit(self, site: Site) -> None:
        (ring,) = self.rings
        before = placing.rings_before(site, [self.service])
        groups = placing.groups_of(site, self.service, before)
        wanted = {ring: self._wanted(groups[ring] == DEFAULT_GROUP)}
        if self.group == DEFAULT_GROUP:
            for other, group in groups.items():
                same_table = (
                    other not in before
                    or ring not in before
                    or before[other].table_key == before[ring].table_key
                )
                if other != ring and group == DEFAULT_GROUP and same_table:
                    taken = [each for name, each in groups.items() if name != ring]
                    wanted[other] = {"group": placing.own_group(other, taken)}
        for name, values in wanted.items():
            entry = placing.entry_of(site, name)
            now = _values(before.get(name))
            changed: entries.Values = {
                (key,): _stored(value) for key, value in values.items() if now.get(key) != value
            }
            if changed:
                slot = entries.reader_of(site, site.hld().service(self.service), entry.entry).slot
                entries.write_values(site, self.service, entry.entry.name, slot, changed)
        for rendering in placing.rendered(site, list(wanted)):
            rendered = rings_by_entry(rendering, [self.service])
            for name, values in wanted.items():
                now = _values(rendered.get(name))
                for key, value in values.items() if name in rendering.builds else ():
                    if now.get(key) != value:
                        raise RingkitError(
                            f"With the new values, the Ring of {name} has {key} {now.get(key)!r}, "
                            f"not {value!r}.",
                            f"Its chart must render '{key}' under spec.routing, and neither the "
                            "branch's config nor another file may add to it.",
                        )

    def _wanted(self, is_default: bool) -> dict[str, Any]:
        if self.group == DEFAULT_GROUP:  # it takes all the rest, so a share means nothing
            return {"group": DEFAULT_GROUP, "match": [], "matchPercent": 100, "weight": 0}
        if is_default and (self.group is not None or self.weight):
            raise RingkitError(
                f"{self.rings[0]} is the default ring: it takes whatever the others leave.",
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

    def describe(self, site: Site) -> Description:
        (ring,) = self.rings
        title = f"Make {ring} the default ring" if self.group == DEFAULT_GROUP else f"Route {ring}"
        return assess(site, title, self.rings)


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


def _stored(value: Any) -> Any:
    return None if value == [] else value
