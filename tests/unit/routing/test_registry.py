"""The few places outside a router's file that name it must agree with that file."""

import re
from typing import get_args

from ringkit.model.rollout import Traffic
from ringkit.model.routing import SETTINGS_OF, RouterType
from ringkit.routing.routers import BACKEND_PARSERS, PROVIDERS, ROUTERS
from tests.support.shell import PROJECT


def test_the_settings_name_exactly_the_registered_routers():
    assert list(get_args(RouterType)) == list(SETTINGS_OF) == [*ROUTERS, "controller", "none"]
    assert set(get_args(Traffic)) == {*PROVIDERS, "pods"}


def test_a_router_can_shift_traffic_or_says_why_its_rings_cannot_roll_out():
    assert [
        n for n, router in ROUTERS.items() if not router.traffic and not router.no_ring_rollouts
    ] == []


def test_the_routes_that_a_router_writes_can_be_checked():
    assert [n for n, router in ROUTERS.items() if router.kinds[0].key not in BACKEND_PARSERS] == []


def test_the_controllers_role_lists_what_each_router_writes():
    role = (PROJECT / "hld-template/ring-controller/rbac.yaml").read_text()
    for router in ROUTERS.values():
        for kind in router.kinds:
            assert re.search(rf"\s\[?{kind.key[0]}\b.*\n?.*\b{kind.plural}\b", role), router.name
