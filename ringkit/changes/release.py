"""A push's build goes to the ring that its branch feeds."""

import logging

from ringkit.base.errors import RingkitError
from ringkit.changes.build_order import is_held, is_older
from ringkit.changes.default_ring import group_for
from ringkit.changes.groups import groups_of, rendered_rings
from ringkit.changes.set_build import confirm_builds, note_arrival, set_build
from ringkit.model.builds import Build
from ringkit.model.ids import RingId
from ringkit.model.routing import DEFAULT_GROUP
from ringkit.proposals.change import Change, Declined, Intent
from ringkit.workspace.ring_history import holds_on, stay_of
from ringkit.workspace.snapshot import Draft, Snapshot

log = logging.getLogger(__name__)


class NameTaken(RingkitError):
    """Another branch has this ring's name."""


class Release(Change, frozen=True, tag="release"):
    service: str
    ring: str
    source: str
    path: str
    build: Build
    first_default: bool = False  # it becomes the default ring if the service has none
    override: str = ""

    @property
    def topic(self) -> str:
        return f"release/{self.service}/{self.ring}"

    @property
    def rings(self) -> dict[RingId, Build | None]:
        return {RingId(self.service, self.ring): self.build}

    def admit(self, base: Snapshot, pending: Change | None) -> Change:
        (ring,), branch = self.rings, self.build.branch
        current = base.layout().service(self.service).rings.get(self.ring)
        history = base.history(self.service, self.source)
        if branch not in history.branches:
            absent = f"{self.source} has no branch '{branch}'"
            if base.notes(ring).retired:  # the build was still running when its branch went
                raise Declined("skipped", f"{absent}, and its ring is retired.")
            log.warning("%s, so 'ringkit prune' would retire its ring.", absent)

        proposed = pending.build if isinstance(pending, Release) else None
        if self.ring not in (base.settings.rings_fed(self.service, branch) or ()):
            default = history.default_branch
            # A ring that only promotions have fed is open to the default branch alone.
            owner = (current.feeder(default) or default) if current else None
            if {owner, proposed.branch if proposed else None} - {None, branch}:
                raise NameTaken(f"The ring {ring} belongs to another branch.", "Rename this one.")

        rivals = {"has": current.build if current else None, "has a pull request for": proposed}
        for where, other in rivals.items():
            if other and is_older(history, self.build, other):
                newer = f"a newer build, {other.tag} at {other.commit[:10]}"
                raise Declined("superseded", f"{ring} {where} {newer}.")
        if current and not self.override:
            build, has = self.build.in_place_of(current.build), current.build
            promoted = has.branch != branch and has.identity != build.identity
            if promoted and stay_of(base, ring, build):
                raise Declined("superseded", f"{ring} has moved on to {has.tag}.")
            if is_held(history, build, has, holds_on(base, ring)):
                remedy = "Push a new commit, or pass --override with a reason."
                raise Declined("skipped", f"{ring} was rolled back from this commit. {remedy}")
        return self

    def edit(self, base: Snapshot, draft: Draft) -> Intent:
        (ring,), build = self.rings, self.build
        current = base.layout().service(self.service).rings.get(self.ring)
        stated = current is not None and "group" in current.values
        # A group that the HLD does not state can only be seen in the rendered Rings.
        rendered = {} if stated else rendered_rings(base, [self.service])
        groups = groups_of(base, self.service, rendered)
        taken = {group for other, group in groups.items() if other != ring}
        asks = set_build(
            base, draft, ring, build, source=self.source, path=self.path, branch=build.branch
        ).group
        if not stated:
            has = groups.get(ring, "") if ring in rendered else ""
            if group := group_for(
                ring, taken, starts_default=self.first_default, has=has, asks=asks
            ):
                draft.editor.set_values(ring, {("group",): group})
        elif asks not in {"", DEFAULT_GROUP, *taken} and groups[ring] not in (asks, DEFAULT_GROUP):
            message = "The HLD gives %s the group '%s', which outranks the branch's '%s'."
            log.info(message, ring, groups[ring], asks)
        confirm_builds(draft, [ring])
        if not current or draft.layout().ring(ring).build.identity != current.build.identity:
            note_arrival(base, draft, ring, self.override)
        return Intent(f"Release {build.tag} to {ring}", may_merge=True, override=self.override)
