"""A failing ring gets its earlier config back, or at least loses its weight."""

from msgspec.structs import replace

from ringkit.base.markdown import code
from ringkit.changes.ramp import take_weights, weight_of
from ringkit.model.builds import Build
from ringkit.model.ids import RingId
from ringkit.proposals.change import Change, Declined, Intent
from ringkit.workspace.ring_changes import blocks_at, last_change
from ringkit.workspace.snapshot import Draft, Snapshot


class Restore(Change, frozen=True, tag="restore"):
    service: str
    ring: str
    failing: str  # the HLD commit that last changed the ring
    undoing: bool  # whether that commit's change of config is undone
    unweighted: tuple[str, ...] = ()
    reason: str = ""

    @property
    def id(self) -> RingId:
        return RingId(self.service, self.ring)

    @property
    def topic(self) -> str:
        return f"restore/{self.id}"

    @property
    def rings(self) -> dict[RingId, Build | None]:
        names = (*([self.ring] if self.undoing else []), *self.unweighted)
        return dict.fromkeys(RingId(self.service, each) for each in names)

    def admit(self, base: Snapshot, pending: Change | None) -> Change:
        exists = self.id in base.layout().rings([self.service])
        if not (exists and (last := last_change(base, self.id)) and last.commit == self.failing):
            raise Declined("superseded", f"{self.id} has changed since it failed.")
        is_same = isinstance(pending, Restore) and replace(pending, reason=self.reason) == self
        return pending if pending and is_same else self

    def edit(self, base: Snapshot, draft: Draft) -> Intent:
        title = f"Take the weight from what {self.id} runs"
        notes = (f"**Why:** {code(self.reason[:500])}",)
        if self.undoing:
            title = f"Roll the config of {self.id} back from {self.failing[:10]}"
            weight = weight_of(base, self.id)
            draft.editor.set_blocks(self.id, blocks_at(base, self.id, [f"{self.failing}^"])[0])
            if weight_of(draft.snapshot(), self.id) != weight:
                draft.editor.set_values(self.id, {("weight",): weight})
        ramps = [RingId(self.service, each) for each in self.unweighted]
        return Intent(title, (*notes, *take_weights(base, draft, ramps)), may_merge=True)
