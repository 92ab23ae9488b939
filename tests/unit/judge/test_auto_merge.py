import pytest

from ringkit.judge.auto_merge import obstacles
from ringkit.model.ids import RingId
from ringkit.model.settings import Settings
from tests.support.renderings import effects, rendering, ring, thing

MAIN, BETA = ring("main", group="*"), ring("beta")
STAFF = ring("staff", match=[{"header": "Group", "regex": "staff-.*"}])
TRAFFIC = "which ring gets some requests"


@pytest.mark.parametrize(
    ("before", "after", "why"),
    [
        ([MAIN, BETA], [MAIN, ring("beta", "2")], None),
        ([MAIN], [MAIN, BETA], None),
        ([MAIN, BETA], [MAIN], None),
        ([], [ring("beta", group="*")], None),
        ([ring("beta", group="*")], [], TRAFFIC),
        ([MAIN], [MAIN, ring("beta", weight=5)], TRAFFIC),
        ([MAIN], [MAIN, ring("beta", match=[{"header": "a", "exact": "b"}])], TRAFFIC),
        ([MAIN, ring("beta", weight=5)], [MAIN], TRAFFIC),
        ([MAIN, BETA], [MAIN, ring("beta", group="staff")], TRAFFIC),
        ([MAIN, BETA], [MAIN, ring("beta", path="/pay")], TRAFFIC),
        ([MAIN, BETA], [MAIN, BETA, ring("other")], TRAFFIC),
        ([MAIN, BETA], [ring("main", "2", group="*"), BETA], "not the ring's own"),
        ([ring("other")], [ring("other"), ring("beta", group="*")], None),
        ([BETA], [ring("beta", group="*")], None),
        ([STAFF], [STAFF, ring("beta", group="staff-eu")], TRAFFIC),
        ([MAIN, BETA], [MAIN, ring("beta", extra=[thing("Service", "x")])], "of its own making"),
        ([MAIN, BETA], [MAIN, ring("beta", extra=[thing("ConfigMap", "x")])], None),
    ],
)
def test_what_keeps_a_change_to_one_ring_from_merging_by_itself(before, after, why):
    found = list(
        obstacles(
            effects(rendering(*before), rendering(*after)),
            [RingId("cart", "beta")],
            Settings(),
        )
    )
    assert why in found[0] if why else not found
