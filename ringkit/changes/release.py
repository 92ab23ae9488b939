"""A push's build goes to the ring that its branch feeds."""

import logging

from ringkit.base.errors import RingkitError
from ringkit.changes import gates
from ringkit.changes import set_build as placing
from ringkit.changes.assess import assess
from ringkit.changes.build_order import is_held, is_older
from ringkit.changes.hld_change import HldChange
from ringkit.hld.layout import RingEntry
from ringkit.hld.ring_notes import read_ledger
from ringkit.model.builds import Build
from ringkit.model.routing import DEFAULT_GROUP, Ring
from ringkit.proposals.change import Change, Declined, Description
from ringkit.workspace.ring_history import builds_of
from ringkit.workspace.workspace import Site

log = logging.getLogger(__name__)


class Taken(RingkitError):
    """Another branch has this ring's name."""


class Release(HldChange, frozen=True, tag="release"):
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
    def builds(self) -> dict[str, Build]:
        return {f"{self.service}/{self.ring}": self.build}

    def admit(self, site: Site, pending: Change | None) -> Change:
        service = site.hld().service(self.service)
        current = service.rings.get(self.ring)
        history = site.history(service.folder, self.source)
        branch, (ring,) = self.build.branch, self.rings
        if branch not in history.branches:
            absent = f"{self.source} has no branch '{branch}'"
            if read_ledger(site.root, ring).retired:  # a build that was still running
                raise Declined("skipped", f"{absent}, and its ring is retired.")
            log.warning("%s, so 'ringkit prune' would retire its ring.", absent)
        proposed = pending.build if isinstance(pending, Release) else None
        if self.ring not in (site.settings.rings_fed(self.service, branch) or ()):
            default = history.remote.default_branch
            # A ring that only promotions have fed is open to the default branch alone.
            owner = (feeder(current, default) or default) if current else None
            if {owner, proposed.branch if proposed else None} - {None, branch}:
                raise Taken(f"The ring {ring} belongs to another branch.", "Rename this one.")
        for where, other in (
            ("has", current and current.build),
            ("has a pull request for", proposed),
        ):
            if other and is_older(history, self.build, other):
                raise Declined(
                    "superseded",
                    f"{ring} {where} a newer build, {other.tag} at {other.commit[:10]}.",
                )
        if current and not self.override:
            build = placing.comparable(self.build, current.build)
            promoted = current.build.branch != branch and current.build.identity != build.identity
            past = builds_of(site, self.service, self.ring) if promoted else []
            if any(each.build.identity == build.identity for each in past):
                raise Declined("superseded", f"{ring} has moved on to {current.build.tag}.")
            if is_held(site, history, ring, build, current.build):
                remedy = "Push a new commit, or pass --override with a reason."
                raise Declined("skipped", f"{ring} was rolled back from this commit. {remedy}")
        return self

    def edit(self, site: Site) -> None:
        (ring,) = self.rings
        current = site.hld().service(self.service).rings.get(self.ring)
        # What the HLD does not say can only be seen in the Rings as they render.
        before = (
            {}
            if current and "group" in current.values
            else placing.rings_before(site, [self.service])
        )
        groups = placing.groups_of(site, self.service, before)
        reader = placing.place(
            site, ring, self.build, source=self.source, path=self.path, branch=self.build.branch
        )
        if current and "group" in current.values:
            others = {group for other, group in groups.items() if other != ring}
            if reader.group not in {"", DEFAULT_GROUP, *others} and groups[ring] not in (
                reader.group,
                DEFAULT_GROUP,
            ):
                log.info(
                    "The HLD gives %s the group '%s', which outranks the branch's '%s'.",
                    ring,
                    groups[ring],
                    reader.group,
                )
        elif (group := self._group(reader.group, before.get(ring), groups)) is not None:
            placing.set_values(site, ring, {"group": group})
        placing.prove(site, [ring])
        if not current or placing.entry_of(site, ring).build.identity != current.build.identity:
            gates.record_arrival(site, ring, self.override)

    def _group(self, asked: str, was: Ring | None, groups: dict[str, str]) -> str | None:
        """The group to write in the HLD; None to leave it to the branch's config."""
        (ring,) = self.rings
        taken = {group for other, group in groups.items() if other != ring}
        starts = self.first_default and not (was and was.group)
        if DEFAULT_GROUP not in taken and (starts or (was and was.is_default)):
            return DEFAULT_GROUP
        if asked and asked != DEFAULT_GROUP and asked not in taken:
            return None
        if was and was.group and was.group not in taken:
            return was.group
        return placing.own_group(ring, taken)

    def describe(self, site: Site) -> Description:
        notes = gates.enforce(site, self.rings, self.override)
        title = f"Release {self.build.tag} to {self.service}/{self.ring}"
        return assess(site, title, self.rings, notes, may_merge=not self.override)


def feeder(ring: RingEntry, default_branch: str | None) -> str | None:
    """The branch that feeds the ring. One that only promotions reach has a commit and no branch."""
    return ring.entry.branch or (None if ring.entry.version else default_branch)
