import pytest

from ringkit.judge.exposure import exposures
from ringkit.model.gates import Gates
from ringkit.model.settings import Settings
from tests.support.renderings import effects, rendering, ring

MAIN = ring("main", group="*")
DEMOTED = ring("main")
SETTINGS = Settings(order=("canary", "main", "last"), gates={"main": Gates(image=True)})


def found(sides, was_default=False):
    each = [effects(rendering(*before), rendering(*after)) for before, after in sides]
    exposed = exposures(each, SETTINGS, lambda ring: was_default)
    return [f"{one.ring.ring}:{one.build.tag}" for one in exposed]


@pytest.mark.parametrize(
    ("environments", "builds"),
    [
        ([("1", "1")], []),
        ([("1", "2")], ["main:2"]),
        ([(None, "1")], ["main:1"]),
        ([("1", None)], []),
        ([("1", "2"), ("1", "2")], ["main:2"]),
        ([("1", "2"), ("1", "3")], ["main:2", "main:3"]),
        ([("2", "2"), ("1", "2")], []),
    ],
)
def test_which_builds_enter_a_gated_ring(environments, builds):
    def side(tag, beta):
        return [ring("beta", beta), *([ring("main", tag)] if tag else [])]

    assert found([(side(old, "1"), side(new, "9")) for old, new in environments]) == builds


def a(tag="2", **routing):
    return ring("a", tag, **routing)


@pytest.mark.parametrize(
    ("before", "after", "was_default", "builds"),
    [
        ([MAIN, a()], [MAIN, a(weight=50)], False, []),
        ([MAIN, a()], [MAIN, a(weight=51)], False, ["a:2"]),
        ([MAIN, a("1")], [MAIN, a("1", weight=99)], False, []),
        ([MAIN, a(weight=80)], [MAIN, a(weight=60)], False, []),
        ([MAIN, a(weight=80)], [MAIN, a("3", weight=80)], False, ["a:3"]),
        (
            [MAIN, a(weight=30)],
            [MAIN, a(weight=30), ring("b", "3", weight=30)],
            False,
            ["a:2", "b:3"],
        ),
        ([MAIN, a()], [MAIN, a(match=[{"header": "x", "regex": ".+"}])], False, []),
        ([MAIN, a()], [DEMOTED, a(group="*")], False, ["a:2"]),
        ([MAIN, a()], [a(group="*")], False, ["a:2"]),
        ([DEMOTED, a(group="*")], [DEMOTED, a("3", group="*")], True, ["a:3"]),
        ([a(group="*")], [a("3", group="*")], True, ["a:3"]),
        ([DEMOTED, a(group="*")], [DEMOTED, a("3", group="*")], False, []),
        ([DEMOTED, a(group="*")], [MAIN, a()], True, []),
        ([MAIN], [DEMOTED, ring("last", "2", group="*")], True, []),
        ([MAIN], [MAIN, a(group="*", version="v2")], True, []),
        (
            [MAIN],
            [MAIN, a(labels={"service": "cart", "version": "v1", "branch": "main"})],
            False,
            ["main:2"],
        ),
    ],
)
def test_which_builds_get_a_gated_rings_audience(before, after, was_default, builds):
    assert found([(before, after)], was_default) == builds
