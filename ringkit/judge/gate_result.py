"""One build at the gates of one ring."""

import time
from dataclasses import dataclass
from functools import cached_property

from ringkit import gates
from ringkit.gates.gate import Candidate, Reading, Surroundings
from ringkit.hld.ring_notes import Override
from ringkit.judge.effects import RingEffect
from ringkit.judge.exposure import Exposure
from ringkit.judge.past import RecordedPast
from ringkit.model.ids import Environment, RingId
from ringkit.model.objects import Finding


@dataclass(frozen=True)
class GateResult:
    exposure: Exposure
    effect: RingEffect  # on the ring that runs the build
    note: Override | None  # in that ring's notes, on the head
    past: RecordedPast

    @property
    def override(self) -> str:
        """The recorded reason, where it is for this build and for this way of getting there."""
        note, build = self.note, self.exposure.build
        if not (note and note.build == build.identity and note.reason.strip()):
            return ""
        # An override that once let a build into a small ring does not give it everyone's requests.
        is_new = all(each.identity != build.identity for each in self.effect.before.running)
        return note.reason if is_new or note.routed or not self.exposure.by_route else ""

    @cached_property
    def readings(self) -> list[tuple[str, Reading]]:
        """Each gate's name and answer. Read on demand, so that an override waits for no server."""
        base, gated, build = self.past.base, self.exposure.gated, self.exposure.build
        wanted = base.settings.gates[gated.ring]
        earlier = RingId(gated.service, base.settings.ring_before(gated.ring) or "")
        merged_at = self.past.merged_at(earlier, build) if wanted.look_back else None
        candidate = Candidate(build, wanted, earlier, self.past.has_now(earlier, build), merged_at)
        homes, required = base.environments, []
        if placed := base.settings.rule_of(earlier.ring).environments:
            homes = tuple(map(Environment.named, placed))
            required = [e for e in homes if earlier in base.rings_in(e, [earlier.service])]
        rt, now = base.rt, time.time()
        around = Surroundings(homes, tuple(required), base.manifests, rt.environ, rt.http, now)
        return gates.readings(candidate, around)

    @property
    def objections(self) -> list[Reading]:
        return [each for _, each in self.readings if each.state != "passed"]

    @property
    def subject(self) -> str:
        gated, ring, _, by_route = self.exposure
        return f"{ring}, which would have the audience of {gated}" if by_route else str(gated)

    def findings(self) -> list[Finding]:
        entry, ring, build = (
            self.effect.after.entry,
            self.effect.after.audience,
            self.exposure.build,
        )
        place = (entry.entry.document.name, entry.entry.line()) if entry else (None, None)
        file, line = (ring.file, ring.line) if ring and not entry else place
        remedy = "Wait or fix the cause, or propose it with --override and a reason."
        start = f"{self.subject}{',' * self.exposure.by_route} may not take {build.image}."
        objections = () if self.override else self.objections
        return [Finding("gate-failed", f"{start} {o.text}", remedy, file, line) for o in objections]
