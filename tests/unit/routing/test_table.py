import pytest

from ringkit import yamlio
from ringkit.routing.backends import backends_of
from ringkit.routing.explain import audiences, explain, shares
from ringkit.routing.table import problems, tables
from tests.support.rings import ring, router

MAIN = ring("main", "*")


def table_of(*rings, **settings):
    [table] = tables(rings, router("none", **settings))
    return table


@pytest.mark.parametrize(
    ("rings", "code"),
    [
        ([MAIN, ring("x", "*")], "two-defaults"),
        ([ring("x", "x"), ring("main", "*", deploy=False)], "no-default-ring"),
        ([MAIN, ring("a", "g"), ring("x", None, 'header("Group", "g")')], "same-audience"),
        ([MAIN, ring("a", weight=60), ring("x", weight=41)], "weights-over-100"),
        ([MAIN, ring("x", hosts=["a.test"])], "route-conflict"),
        ([MAIN, ring("x", stripPath=False)], "route-conflict"),
        ([MAIN, ring("x", "*", service="pay", path="/cart/v1/", hosts=["a.t"])], "route-conflict"),
    ],
)
def test_a_contradiction_is_found_and_still_gives_one_table(rings, code):
    settings = router("none")
    assert [(found.code, found.file) for found in problems(rings, settings)] == [(code, "x.yaml")]
    assert tables(rings, settings) == tables(rings[::-1], settings)
    for table in tables(rings, settings):
        assert sum(shares(table).values()) == (100 if table.default else 0)


def test_rings_that_agree_have_no_problems():
    rings = [
        ring("main", "*", hosts=["a.test"], path="/cart/v1"),
        ring("a", "g", weight=60),
        ring("b", "G", weight=40),
        ring("off", "*", deploy=False),
        ring("main", "*", namespace="staging", hosts=["b.test"]),
    ]
    assert problems(rings, router("traefik", hosts=["a.test"])) == []


def test_explain_follows_name_order_then_weights():
    table = table_of(
        MAIN,
        ring("beta", "BETA", 'cookie("user", /^staff-/)', matchPercent=30),
        ring("canary", "CANARY", 'query("v", "2")', weight=20),
        groupHeader="X-Ring",
    )
    assert explain(table, {"x-ring": "CANARY"}, {}, {}).rings == {"canary": 100}
    assert explain(table, {"X-Ring": "canary"}, {}, {}).rings == {"canary": 20, "main": 80}
    both = explain(table, {"Cookie": "a=b; user=staff-1"}, {}, {"v": "2"})
    assert both.rings == {"beta": 30, "main": 70}
    assert 'meets cookie("user", /^staff-/) of ring beta' in both.reasons[0]
    assert shares(table) == {"beta": 0, "canary": 20, "main": 80}
    assert audiences(table) == {
        "beta": '30% of X-Ring: BETA or cookie("user", /^staff-/)',
        "canary": 'X-Ring: CANARY or query("v", "2"); 20% of the rest',
        "main": "80% of the rest",
    }


def test_the_header_of_another_services_ring_reaches_the_default():
    _, pay = tables([MAIN, ring("x", "x"), ring("main", "*", service="pay")], router("none"))
    assert explain(pay, {"group": "x"}, {}, {}).rings == {"main": 100}


def test_without_a_default_ring_no_ring_gets_more_than_its_share():
    table = table_of(ring("a", "a", weight=5), ring("b", "b", matchPercent=5))
    assert explain(table, {"group": "a"}, {}, {}).rings == {"a": 100}
    assert explain(table, {"group": "b"}, {}, {}).rings == {}
    assert audiences(table) == {"a": "group: a", "b": "nobody"}


HAND_WRITTEN = """
apiVersion: extensions/v1beta1
kind: Ingress
spec:
  backend: {serviceName: a, servicePort: web}
  rules: [{http: {paths: [{backend: {serviceName: action, servicePort: use-annotation}}]}}]
---
apiVersion: traefik.containo.us/v1alpha1
kind: IngressRoute
metadata: {namespace: shop}
spec:
  routes:
    - services: [{name: b, port: "80"}, {name: api@internal}, {name: t, kind: TraefikService}]
---
apiVersion: traefik.io/v1alpha1
kind: TraefikService
spec: {mirroring: {name: c, port: 80, mirrors: [{name: d, namespace: lab, port: 81}]}}
---
apiVersion: networking.istio.io/v1beta1
kind: VirtualService
spec:
  http: [{route: [{destination: {host: e.lab.svc.cluster.local}}, {destination: {host: a.com}}]}]
---
apiVersion: getambassador.io/v2
kind: Mapping
spec: {service: "https://example.com"}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
spec: {rules: [{backendRefs: [{name: bucket, group: example.test, kind: Bucket}, 5]}, null]}
"""


def test_backends_of_hand_written_routes_are_the_in_cluster_services():
    found = [t for doc in yamlio.parse_all(HAND_WRITTEN, "x") for t in backends_of(doc.data)]
    assert found == [
        (None, "a", "web"),
        ("shop", "b", 80),
        (None, "c", 80),
        ("lab", "d", 81),
        ("lab", "e", None),
    ]
