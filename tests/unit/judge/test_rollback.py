"""What counts as a rollback, given the effects and the ring's past."""

from dataclasses import dataclass, replace
from types import SimpleNamespace

import pytest

from ringkit.judge.effects import Effects, RingEffect, RingState
from ringkit.judge.rollback import is_rollback
from ringkit.model.builds import Build
from ringkit.model.ids import RingId
from ringkit.model.routing import Ring
from ringkit.render.rendering import Output, Rendering

GONE = RingState()


def state(tag, weight=0, config="", group="g"):
    build = Build("c", "cart", tag)
    ring = replace(Ring("r", None, "cart", "v1", "r"), weight=weight, group=group)
    entry = SimpleNamespace(other_config=[config], values={})
    return RingState(build, (build,), {"f": f"{tag} {weight} {config} {group}"}, (), ring, entry)


@dataclass
class Past:
    """The ring has had the build `good`, with the config `old`. `new` is its first build."""

    def had_build(self, folder, effect):
        return effect.after.build.tag == "good"

    def had_files(self, folder, effect):
        return effect.after.files == state("good", config="old").files

    def had_one_build(self, effect):
        return effect.before.build.tag == "new"


BACK = (state("bad"), state("good"))


@pytest.mark.parametrize(
    ("rings", "expected"),
    [
        ([BACK], True),
        ([BACK, BACK], True),
        ([(state("bad"), state("good", config="old"))], True),
        ([(state("good", config="bad"), state("good", config="old"))], True),
        ([(state("bad", 20), state("good", 0))], True),
        ([BACK, (state("x", 20), state("x", 5))], True),
        ([BACK, (state("new"), GONE)], True),
        ([], False),
        ([(state("x", 20), state("x", 5))], False),
        ([(state("bad"), state("untried"))], False),
        ([(state("bad"), state("good", config="untried"))], False),
        ([(state("bad"), state("good", 20))], False),
        ([(state("bad"), state("good", group="*"))], False),
        ([BACK, (state("x"), state("untried"))], False),
        ([BACK, (state("x", 5), state("x", 20))], False),
        ([BACK, (state("x"), GONE)], False),
        ([BACK, (GONE, state("untried"))], False),
    ],
)
def test_each_ring_must_return_and_nothing_else_may_change(rings, expected):
    changed = tuple(RingEffect(RingId("cart", f"r{n}"), *pair) for n, pair in enumerate(rings))
    effects = Effects(Rendering("prod"), Rendering("prod"), changed)
    assert is_rollback([effects], Past()) is expected
    beyond = Rendering("prod", {"other": Output("other", "text", "pay", "pay")})
    assert not is_rollback([replace(effects, after=beyond)], Past())
