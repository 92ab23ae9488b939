"""Which routes lead to a Service: `check` and `rollout` read them with the same parser."""

import pytest

from ringkit.base.errors import RingkitError
from ringkit.model.rollout import RolloutSettings
from ringkit.rollouts import planning
from ringkit.routing.backends import backends_of
from tests.support.workloads import DEPLOYMENT, ROUTES, SERVICE, changed, manifests, parsed

CART = [(None, "cart", 80)]
SHOP, LAB = [("shop", "cart", None)], [("lab", "cart", None)]
ISTIO = "spec__http__0__route__0__destination__host"
TRAEFIK = "spec__routes__0__services__0__"
GATEWAY = "spec__rules__0__backendRefs__0__"


def route(router, changes):
    last = parsed(ROUTES[router])[-1]
    return changed([last], last["kind"], **changes)[0]


def plan(data):
    """For the Service cart in the namespace shop."""
    objects = parsed(SERVICE.format(url="x"), DEPLOYMENT)
    for each in objects:
        each["metadata"]["namespace"] = "shop"
    objects = manifests([*objects, data])
    return planning.plan(planning.find_workload(RolloutSettings(), objects[0], "cart", objects))


@pytest.mark.parametrize(
    ("router", "changes", "checked", "shifted"),
    [
        ("emissary", {"spec__service": "http://cart:80"}, CART, True),
        ("emissary", {"spec__service": "cart.shop.svc"}, SHOP, True),
        ("emissary", {"spec__service": "cart.shop"}, [], True),
        ("emissary", {"spec__service": "cart.lab"}, [], False),
        ("emissary", {"spec__service": "cart.example.com"}, [], False),
        ("emissary", {"spec__host_redirect": True}, [], False),
        ("emissary", {"spec__resolver": "consul-dc1"}, [], False),
        ("istio", {ISTIO: "cart.shop.svc.cluster.local"}, SHOP, True),
        ("istio", {ISTIO: "cart.shop.svc.corp.test"}, [], True),
        ("istio", {ISTIO: "cart.lab.svc.cluster.local"}, LAB, False),
        ("istio", {ISTIO: "cart.example.com"}, [], False),
        ("istio", {"spec__http": [{"mirror": {"host": "cart.shop.svc"}}]}, SHOP, False),
        ("traefik", {}, CART, True),
        ("traefik", {TRAEFIK + "kind": "TraefikService"}, [], True),
        ("traefik", {TRAEFIK + "namespace": "lab"}, [("lab", "cart", 80)], False),
        ("gateway-api", {GATEWAY + "namespace": "shop"}, [("shop", "cart", 80)], True),
        ("gateway-api", {GATEWAY + "namespace": "lab"}, [("lab", "cart", 80)], False),
        ("gateway-api", {GATEWAY + "kind": "ServiceImport"}, [], False),
        (
            "ingress-nginx",
            {"spec": {"defaultBackend": {"service": {"name": "cart", "port": {"number": 80}}}}},
            CART,
            False,
        ),
    ],
)
def test_what_is_checked_and_what_is_shifted(router, changes, checked, shifted):
    data = route(router, changes)
    assert backends_of(data) == checked
    if shifted:
        assert plan(data).made[0]["spec"]["strategy"]["canary"]["trafficRouting"]
    else:
        with pytest.raises(RingkitError, match=r"No route .* leads to Service shop/cart"):
            plan(data)


def test_a_route_in_traefiks_old_group_is_checked_and_must_be_updated_to_roll_out():
    data = route("traefik", {"apiVersion": "traefik.containo.us/v1alpha1"})
    assert backends_of(data) == CART
    with pytest.raises(RingkitError, match="which Traefik 3 does not read"):
        plan(data)
