"""A service joins the HLD. It has no ring until its first release."""

from ringkit.base.markdown import code
from ringkit.proposals.change import Change, Intent
from ringkit.workspace.snapshot import Draft, Snapshot


class AddService(Change, frozen=True, tag="add-service"):
    service: str

    @property
    def topic(self) -> str:
        return f"add/{self.service}"

    def edit(self, base: Snapshot, draft: Draft) -> Intent:
        draft.editor.add_service(self.service)
        note = f"{code(self.service)} gets a folder. Nothing is deployed until its first release."
        return Intent(f"Add the service {self.service}", (note,))
