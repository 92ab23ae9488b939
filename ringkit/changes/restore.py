"""A failing ring gets its earlier config back, or at least loses its weight."""

from msgspec.structs import replace

from ringkit.base.markdown import code
from ringkit.changes.ramp import take_weights
from ringkit.model.builds import Build
from ringkit.model.ids import RingId
from ringkit.proposals.change import Change, Declined, Intent
from ringkit.workspace.ring_changes import earlier_blocks, last_change
from ringkit.workspace.snapshot import Draft, Snapshot


class Restore(Change, frozen=True, tag="restore"):
    service: str
    ring: str
    failing: str  # the HLD commit that last changed the ring
    back_to: str  # the HLD commit whose config it gets; empty where only weight is taken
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
        names = (*([self.ring] if self.back_to else []), *self.unweighted)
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
        if self.back_to:
            title = f"Roll the config of {self.id} back from {self.failing[:10]}"
            draft.editor.set_blocks(self.id, earlier_blocks(base, self.id, self.back_to))
        ramps = [RingId(self.service, each) for each in self.unweighted]
        return Intent(title, (*notes, *take_weights(base, draft, ramps)), may_merge=True)
