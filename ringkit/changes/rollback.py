"""A ring goes back to an earlier build."""

from ringkit.changes.groups import groups_of, rendered_rings
from ringkit.changes.keep_audience import keep_audience
from ringkit.changes.set_build import confirm_builds, set_build
from ringkit.hld.ring_notes import RingNotes, write_notes
from ringkit.model.builds import Build
from ringkit.model.ids import RingId
from ringkit.proposals.change import Change, Declined, Intent
from ringkit.workspace.snapshot import Draft, Snapshot


class Rollback(Change, frozen=True, tag="rollback"):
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
    def rings(self) -> dict[RingId, Build | None]:
        return {RingId(self.service, self.ring): self.build}

    def admit(self, base: Snapshot, pending: Change | None) -> Change:
        (ring,) = self.rings
        current = base.layout().service(self.service).rings.get(self.ring)
        if current is None or current.build.identity != self.leaving.identity:
            raise Declined("superseded", f"{ring} no longer has {self.leaving.tag}.")
        return self

    def edit(self, base: Snapshot, draft: Draft) -> Intent:
        (ring,) = self.rings
        group = groups_of(base, self.service, rendered_rings(base, [self.service]))[ring]
        target = set_build(base, draft, ring, self.build, source=self.source, path=self.path)
        if group and target.group != group and "group" not in base.layout().ring(ring).values:
            draft.editor.set_values(ring, {("group",): group})
        keep_audience(base, draft, self.rings)
        confirm_builds(draft, self.rings)
        left = (*base.notes(ring).rolled_back, self.leaving)
        held = tuple(each for each in left if each.identity != self.build.identity)
        write_notes(draft.root, ring, RingNotes(1, rolled_back=held))
        return Intent(
            f"Roll {ring} back to {self.build.tag}",
            ("The build that this replaces does not come back by itself.",),
            # A rerun of the same command goes back another step, so a person must confirm that.
            may_merge=len(held) == 1,
            goes_back=True,
        )
