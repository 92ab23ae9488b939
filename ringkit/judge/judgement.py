"""The one judge of a change. Every command that proposes, merges or checks one calls it."""

import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from ringkit import gates
from ringkit.checks.verdict import examine
from ringkit.gates.gate import Candidate, Reading, Surroundings
from ringkit.hld import ring_notes
from ringkit.hld.layout import RingEntry
from ringkit.judge import auto_merge
from ringkit.judge.arrivals import arrivals
from ringkit.judge.effects import Effects, effects_of
from ringkit.model.builds import Build
from ringkit.model.ids import Environment, RingId
from ringkit.model.objects import Finding
from ringkit.render.rendering import Rendering
from ringkit.workspace.hld import Hld
from ringkit.workspace.ring_history import builds_of
from ringkit.workspace.workspace import Workspace


@dataclass(frozen=True)
class GateResult:
    """One build at the gates of one ring."""

    entry: RingEntry
    build: Build
    override: str  # the recorded reason, if there is one
    read: Callable[[], list[Reading]]  # deferred, so that an override need not wait for a server

    @cached_property
    def objections(self) -> list[Reading]:
        return [each for each in self.read() if each.state != "passed"]


def judge(
    workspace: Workspace, rings: Collection[RingId] = (), *, may_return: bool = True
) -> "Judgement":
    """Judge the head by the base's settings, which the change therefore cannot relax.

    `rings` are those that the change says it is about. Gates apply whatever it says. With
    `may_return`, a ring may go back to a build that it has had without passing them.
    """
    services = {ring.service for ring in rings} | _services_with_new_builds(workspace)
    return Judgement(workspace, tuple(rings), tuple(sorted(services)), may_return)


def _services_with_new_builds(workspace: Workspace) -> set[str]:
    fork, head = workspace.fork, workspace.head
    if not workspace.base.settings.gates:
        return set()
    files = workspace.changed_files()
    edited = files and [each for each in files if not each.startswith(f"{ring_notes.FOLDER}/")]
    suspects = None if edited is None else head.layout().services_with(edited)
    found = set()
    for environment in _environments(workspace):
        old, new = (_builds(side, environment, suspects) for side in (fork, head))
        found |= {ring.service for ring, build in new.items() if old.get(ring) != build}
    return found


def _environments(workspace: Workspace) -> list[Environment]:
    return list(dict.fromkeys([*workspace.base.environments, *workspace.head.environments]))


def _builds(
    hld: Hld, environment: Environment, services: Collection[str] | None
) -> dict[RingId, Build]:
    return {id: ring.build for id, ring in hld.layout(environment).rings(services).items()}


@dataclass(frozen=True)
class Judgement:
    """Each part is worked out when it is first asked for."""

    workspace: Workspace
    rings: tuple[RingId, ...]
    services: tuple[str, ...]  # those that the change can affect
    may_return: bool

    @cached_property
    def _base_renderings(self) -> list[Rendering] | None:
        return self.workspace.fork.renderings_if_any(self.services)

    @cached_property
    def published(self) -> list[Rendering] | None:
        """What the head would replace in each of its environments, where that is known."""
        manifests, after = self.workspace.base.manifests, self.workspace.head.renderings
        return [manifests.replaced_by(each) for each in after(self.services)] if manifests else None

    @cached_property
    def effects(self) -> list[Effects]:
        """Where the base does not render, the head is compared with what is published."""
        fork, head, services = self.workspace.fork, self.workspace.head, self.services
        after = {each.folder: each for each in head.renderings(services)}
        before = {each.folder: each for each in self._base_renderings or self.published or ()}
        return [
            effects_of(
                before.get(each.folder) or Rendering(each.folder),
                after.get(each.folder) or Rendering(each.folder),
                services,
                (_builds(fork, each, services), _builds(head, each, services)),
            )
            for each in _environments(self.workspace)
        ]

    @cached_property
    def gates(self) -> list[GateResult]:
        gated = self.workspace.base.settings.gates
        entering = arrivals(self.effects, gated) if gated and self.services else []
        return [result for each in entering if (result := self._at_the_gates(*each))]

    def _at_the_gates(self, ring: RingId, build: Build) -> GateResult | None:
        """None for a build that the base has in that ring already, or that may return to it."""
        base, head = self.workspace.base, self.workspace.head
        environments = _environments(self.workspace)

        def on_base(id: RingId) -> bool:
            builds = (_builds(base, each, [id.service]).get(id) for each in environments)
            return any(each and each.identity == build.identity for each in builds)

        past = builds_of(base, ring) if self.may_return else ()
        if on_base(ring) or any(each.build.identity == build.identity for each in past):
            return None
        entries = (head.layout(each).rings([ring.service]).get(ring) for each in environments)
        entry, note = next(filter(None, entries)), head.notes(ring).override
        earlier = RingId(ring.service, base.settings.ring_before(ring.ring) or "")
        candidate = Candidate(build, base.settings.gates[ring.ring], earlier, on_base(earlier))
        override = (
            note.reason if note and note.build == build.identity and note.reason.strip() else ""
        )
        return GateResult(entry, build, override, partial(self._read, candidate))

    def _read(self, candidate: Candidate) -> list[Reading]:
        base, rt = self.workspace.base, self.workspace.base.rt
        around = Surroundings(base.environments, base.manifests, rt.environ, rt.http, time.time())
        return gates.readings(candidate, around)

    @cached_property
    def findings(self) -> list[Finding]:
        """What the checks find in the services that the change can affect."""
        return self._examined([each.after for each in self.effects])

    def is_new(self, finding: Finding) -> bool:
        return (finding.code, finding.message) not in self._known_findings

    @cached_property
    def _known_findings(self) -> set[tuple[str, str]]:
        found = self._examined([each.before for each in self.effects])
        return {(each.code, each.message) for each in found}

    def _examined(self, renderings: Sequence[Rendering]) -> list[Finding]:
        base, found = self.workspace.base, []
        for each in renderings:
            foreign = base.manifests.foreign(each.folder, each.outputs) if base.manifests else []
            outputs = each.outputs.values()
            theirs = {file.path for file in outputs if file.service not in self.services}
            # These two are reported in one file of a pair, which may be the other service's.
            shared = ("duplicate-object", "route-conflict")
            examined = examine(each, base.settings, foreign)
            found += [one for one in examined if one.file not in theirs or one.code in shared]
        return found

    @property
    def allowed_by_policy(self) -> bool:
        """Whether `autoMerge` covers every ring that the change is about."""
        settings = self.workspace.base.settings
        return all(settings.merges_by_itself(each.ring) for each in self.rings)

    @cached_property
    def obstacle(self) -> str | None:
        """Why a person must merge the change, whatever the policy says."""
        if self._base_renderings is None:
            return "the base branch does not render"
        found = (why for each in self.effects for why in auto_merge.obstacles(each, self.rings))
        return next(found, None)
