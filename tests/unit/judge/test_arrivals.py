import pytest
from ringkit.judge.arrivals import arrivals

from tests.support.renderings import effects, rendering, ring


@pytest.mark.parametrize(
    ("environments", "tags"),
    [
        ([("1", "1")], []),
        ([("1", "2")], ["2"]),
        ([(None, "1")], ["1"]),
        ([("1", None)], []),
        ([("1", "2"), ("1", "2")], ["2"]),
        ([("1", "2"), ("1", "3")], ["2", "3"]),
        ([("2", "2"), ("1", "2")], []),
    ],
)
def test_which_builds_enter_a_gated_ring(environments, tags):
    def side(tag, beta):
        return rendering(ring("beta", beta), *([ring("main", tag)] if tag else []))

    found = arrivals(
        [effects(side(old, "1"), side(new, "9")) for old, new in environments], ["main"]
    )
    assert [build.tag for _, build in found] == tags
