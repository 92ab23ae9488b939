"""Whether a ring's objects keep to that ring. Each file is one rule."""

from collections.abc import Collection, Iterator

from ringkit.judge.confinement import kinds, namespaces, privileges, targets
from ringkit.judge.confinement.rule import Breach, Confined, Rule
from ringkit.judge.effects import Effects, RingState
from ringkit.model.ids import RingId
from ringkit.model.settings import Settings
from ringkit.render.rendering import ROUTES, Rendering

_RULES: tuple[Rule, ...] = (
    kinds.breaches,
    namespaces.breaches,
    targets.breaches,
    privileges.breaches,
)


def breaches(
    published: Effects, merged: Effects, rings: Collection[RingId], settings: Settings
) -> Iterator[str]:
    """Each breach that is not published already, and so has never been reviewed.

    `published` compares the head with what is published, and `merged` with the base.
    """
    known = [each for one in (published, merged) for each in one.rings]
    for effect in (each for each in published.rings if each.ring in rings):
        ring = effect.ring
        siblings = [each.before for each in known if each.ring.service == ring.service]
        old = _found(ring, effect.before, published.before, siblings, settings)
        new = _found(ring, effect.after, published.after, siblings, settings)
        yield from (f"{each.subject} {each.why}" for each in new if each not in old)
        staying = {each.id for each in published.after.manifests()}
        for each in effect.before.objects:
            if each.id not in staying and not kinds.is_ordinary(each.id, settings):
                yield f"it deletes {each.id}, which is not of an ordinary kind"


def _found(
    ring: RingId, state: RingState, side: Rendering, siblings: list[RingState], settings: Settings
) -> list[Breach]:
    # A generated route or Service says no more than the Ring that it comes from.
    files = (
        o for path, o in side.outputs.items() if path not in state.files and o.origin != ROUTES
    )
    others = [each for file in files for each in file.manifests]
    confined = Confined(ring, state, siblings, others, settings)
    return [each for rule in _RULES for each in rule(confined)]
