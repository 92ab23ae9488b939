"""Builds move from one ring to another, with the same commit and image."""

import logging

from msgspec.structs import replace

from ringkit.base.errors import RingkitError
from ringkit.changes import gates
from ringkit.changes import set_build as placing
from ringkit.changes.assess import assess
from ringkit.changes.build_order import is_held
from ringkit.changes.hld_change import HldChange
from ringkit.changes.keep_audience import keep_settings
from ringkit.model.builds import Build
from ringkit.model.results import Value
from ringkit.model.routing import DEFAULT_GROUP
from ringkit.proposals.change import Change, Declined, Description
from ringkit.render.rendering import fingerprint
from ringkit.workspace.workspace import Site

log = logging.getLogger(__name__)


class Move(Value, frozen=True):
    service: str
    source: str
    path: str
    build: Build
    replacing: str  # the identity of the build that the ring had; "" where it is to be made


class Promote(HldChange, frozen=True, tag="promote"):
    origin: str  # the ring that the builds were taken from
    ring: str
    moves: tuple[Move, ...]
    selection: tuple[str, ...] = ()  # the services asked for; empty for all
    override: str = ""

    @property
    def topic(self) -> str:
        several = f"_{fingerprint(self.selection)[:8]}" if self.selection else "_all"
        return f"promote/{self.ring}/{self.selection[0] if len(self.selection) == 1 else several}"

    @property
    def builds(self) -> dict[str, Build]:
        return {f"{move.service}/{self.ring}": move.build for move in self.moves}

    def admit(self, site: Site, pending: Change | None) -> Change:
        hld = site.hld()
        services = {move.service: hld.service(move.service) for move in self.moves}

        def obstacle(move: Move) -> str | None:
            """Why the move is left out; "" where it has happened, and None where it can."""
            ring, service = f"{move.service}/{self.ring}", services[move.service]
            if (current := service.rings.get(self.ring)) is None:
                return f"{ring} is gone." if move.replacing else None
            if current.build.identity == move.build.identity:
                return ""
            history = site.history(service.folder, move.source)
            ours, theirs = move.build.commit, current.build.commit
            ahead = ours != theirs and history.contains(theirs, ours)
            # Such as a hotfix, which nobody who read this pull request has seen.
            since = current.build.identity != move.replacing and not history.contains(ours, theirs)
            # Of two that have gone separate ways, --all takes the one that is no older.
            apart = (
                not self.selection and history.has(theirs) and not history.contains(ours, theirs)
            )
            if ahead or since or (apart and history.about(ours)[0] < history.about(theirs)[0]):
                return f"{ring} has a newer build, {current.build.tag}."
            if not self.override and is_held(site, history, ring, move.build, current.build):
                raise RingkitError(
                    f"{ring} was rolled back from the commit that {self.origin} has.",
                    "Release a new commit first, name only other services, or pass --override.",
                )
            return None

        obstacles = site.rt.each("Reading history", obstacle, self.moves)
        moves = tuple(move for move, why in zip(self.moves, obstacles, strict=True) if why is None)
        if reasons := " ".join(filter(None, obstacles)):
            if not moves:
                raise Declined("superseded", reasons)
            log.warning("Left out: %s", reasons)
        if not moves:
            raise Declined("unchanged", f"{self.ring} has what {self.origin} has.")
        return replace(self, moves=moves)

    def edit(self, site: Site) -> None:
        before = placing.rings_before(site, placing.services_of(self.rings))
        site.renderer.sources.prefetch(
            (move.source, move.build.commit, move.path) for move in self.moves
        )
        for move, ring in zip(self.moves, self.rings, strict=True):
            service = site.hld().service(move.service)
            current = service.rings.get(self.ring)
            groups = placing.groups_of(site, move.service, before)
            placing.place(site, ring, move.build, source=move.source, path=move.path, branch=None)
            if current is None:
                default = site.history(service.folder, move.source).remote.default_branch
                final = self.ring in (default, *site.settings.order[-1:])
                first = final and DEFAULT_GROUP not in groups.values()
                group = DEFAULT_GROUP if first else placing.own_group(ring, groups.values())
                placing.set_values(site, ring, {"group": group})
            elif "group" not in current.values:
                placing.set_values(site, ring, {"group": groups[ring]})
        keep_settings(site, self.rings)
        placing.prove(site, self.rings)
        for ring in self.rings:
            gates.record_arrival(site, ring, self.override)

    def describe(self, site: Site) -> Description:
        notes = gates.enforce(site, self.rings, self.override)
        what = self.moves[0].service if len(self.moves) == 1 else f"{len(self.moves)} services"
        title = f"Promote {what} from {self.origin} to {self.ring}"
        return assess(site, title, self.rings, notes, may_merge=not self.override, forward=True)
