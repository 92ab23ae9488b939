"""A ring goes back to an earlier build, whatever its gates say."""

from msgspec.structs import replace

from ringkit.changes import set_build as placing
from ringkit.changes.assess import assess
from ringkit.changes.hld_change import HldChange
from ringkit.changes.keep_audience import keep_settings
from ringkit.hld.ring_notes import EMPTY, read_ledger, write_ledger
from ringkit.model.builds import Build
from ringkit.proposals.change import Change, Declined, Description
from ringkit.workspace.workspace import Site


class Rollback(HldChange, frozen=True, tag="rollback"):
    service: str
    ring: str
    source: str
    path: str
    build: Build
    leaving: Build

    @property
    def topic(self) -> str:
        return f"rollback/{self.service}/{self.ring}"

    @property
    def builds(self) -> dict[str, Build]:
        return {f"{self.service}/{self.ring}": self.build}

    def admit(self, site: Site, pending: Change | None) -> Change:
        current = site.hld().service(self.service).rings.get(self.ring)
        if current is None or current.build.identity != self.leaving.identity:
            raise Declined("superseded", f"{self.rings[0]} no longer has {self.leaving.tag}.")
        return self

    def edit(self, site: Site) -> None:
        (ring,) = self.rings
        groups = placing.groups_of(site, self.service, placing.rings_before(site, [self.service]))
        pinned = "group" in placing.entry_of(site, ring).values
        reader = placing.place(
            site, ring, self.build, source=self.source, path=self.path, branch=None
        )
        if not pinned and groups[ring] and reader.group != groups[ring]:
            placing.set_values(site, ring, {"group": groups[ring]})
        keep_settings(site, self.rings)
        placing.prove(site, self.rings)
        held = (*read_ledger(site.root, ring).rolled_back, self.leaving)
        still = tuple(each for each in held if each.identity != self.build.identity)
        write_ledger(site.root, ring, replace(EMPTY, rolled_back=still))

    def describe(self, site: Site) -> Description:
        (ring,) = self.rings
        notes = ["The build that this replaces does not come back by itself."]
        # A rerun of the same command goes back another step, so a person must want that.
        first = len(read_ledger(site.root, ring).rolled_back) == 1
        return assess(
            site, f"Roll {ring} back to {self.build.tag}", self.rings, notes, may_merge=first
        )
