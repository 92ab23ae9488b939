"""Rings go, whole: the entry, and their config in every file."""

from msgspec.structs import replace

from ringkit.base.markdown import code
from ringkit.changes import entries
from ringkit.changes import set_build as placing
from ringkit.changes.assess import assess
from ringkit.changes.hld_change import HldChange
from ringkit.hld.config import as_spelt, config_files
from ringkit.hld.layout import RingEntry
from ringkit.hld.ring_notes import EMPTY, read_ledger, write_ledger
from ringkit.model.names import environment_folder
from ringkit.model.results import Value
from ringkit.model.routing import DEFAULT_GROUP
from ringkit.proposals.change import Change, Declined, Description
from ringkit.render.rings import rings_by_entry
from ringkit.workspace.workspace import Site


class Leaving(Value, frozen=True):
    ring: str  # service/ring
    commit: str  # a ring that has had a new build since is alive after all
    why: str = ""


class Retire(HldChange, frozen=True, tag="retire"):
    leaving: tuple[Leaving, ...]
    pruning: bool = False
    forget: tuple[str, ...] = ()  # rings retired earlier, and no longer published

    @property
    def topic(self) -> str:
        return "prune" if self.pruning else f"retire/{self.leaving[0].ring}"

    @property
    def rings(self) -> tuple[str, ...]:
        return tuple(each.ring for each in self.leaving)

    def admit(self, site: Site, pending: Change | None) -> Change:
        rings = site.hld().rings()
        still = tuple(
            each
            for each in self.leaving
            if (entry := rings.get(each.ring))
            and entry.build.commit == each.commit
            and not is_default(site, entry)
        )
        if not still:
            raise Declined("superseded", f"{', '.join(self.rings)} is gone or has changed since.")
        return replace(self, leaving=still)

    def edit(self, site: Site) -> None:
        for ring in self.forget:
            if read_ledger(site.root, ring).retired:
                write_ledger(site.root, ring, EMPTY)
        for ring in self.rings:
            hld, entry = site.hld(), placing.entry_of(site, ring)
            folder, block = hld.service(entry.service).folder, ("subcomponents", entry.entry.name)
            editor = entries.component_editor(site, folder)
            for keys in (entry.entry.keys, *reversed(entry.entry.shadowed)):
                editor.remove(keys)
            editor.save()
            for owner, keys in (
                (folder, block),
                (hld.folder, ("subcomponents", entry.service, *block)),
            ):
                for file in config_files(owner):
                    editor = site.editor(file)
                    editor.remove(as_spelt(editor.document, keys))
                    editor.save()
            write_ledger(site.root, ring, replace(EMPTY, retired=entry.origin))

    def describe(self, site: Site) -> Description:
        what = self.rings[0] if len(self.rings) == 1 else f"{len(self.rings)} rings"
        notes = [f"- {code(each.ring)}: {code(each.why)}" for each in self.leaving if each.why]
        return assess(site, f"Retire {what}", self.rings, notes, may_merge=True)


def is_default(site: Site, entry: RingEntry) -> bool:
    """Whether it is the default ring in any environment."""
    said = [placing.entry_of(site, entry.id, stack) for stack in site.stacks]
    if all("group" in each.values for each in said):
        return any(placing.hld_group(each) == DEFAULT_GROUP for each in said)
    store = site.store
    published = (
        [store.rendering(environment_folder(stack)) for stack in site.stacks] if store else []
    )
    known = (
        [each for each in published if entry.id in each.builds]
        or site.before([entry.service])
        or []
    )
    rings = (rings_by_entry(rendering, [entry.service]).get(entry.id) for rendering in known)
    return any(ring and ring.is_default for ring in rings)
