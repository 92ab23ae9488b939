"""Requests through a real Traefik, for the three routers that it can serve."""

import pytest

from ringkit.routing.table import tables
from tests.support.cluster import GATEWAY, eventually
from tests.support.rings import objects_for, ring, router
from tests.support.routing_cases import (
    NESTED_CASES,
    NESTED_RINGS,
    PATH_CASES,
    PATH_RINGS,
    Request,
    expressible_services,
)

pytestmark = pytest.mark.xdist_group("cluster")

LIVE = ["traefik", "gateway-api", "ingress-nginx"]


class Site:
    """A host and a namespace for one test."""

    def __init__(self, cluster, type):
        self.cluster = cluster
        self.namespace = cluster.namespace()
        self.host = f"{self.namespace}.example.test"
        gateway = {"gateway": GATEWAY} if type == "gateway-api" else {}
        self.settings = router(type, hosts=[self.host], **gateway)
        self.objects = []

    def publish(self, rings):
        for each in rings:
            self.cluster.attach(each.name, self.namespace)
        objects = objects_for(rings, self.settings)
        self.cluster.apply(objects, self.namespace)
        kept = {(item["kind"], item["metadata"]["name"]) for item in objects}
        gone = [i for i in self.objects if (i["kind"], i["metadata"]["name"]) not in kept]
        self.cluster.delete(gone, self.namespace)
        self.objects = objects

    def expect(self, path, request, percents):
        # Every share in these tests is a multiple of 25, and Traefik takes turns exactly.
        def check():
            tally = self.cluster.tally(4, request.target(path), self.host, request.sent_headers)
            assert {name: count * 25 for name, count in tally.items()} == percents, (path, request)
            return True

        eventually(check)

    def expect_paths(self, cases):
        def check():
            for path, group, backend, seen in cases:
                answer = self.cluster.request(path, self.host, {"group": group})
                assert (answer.backend, answer.path) == (backend, seen), path
            return True

        eventually(check)


@pytest.fixture
def site(cluster, type):
    # An earlier test's route for any host would answer for this one's host too.
    cluster.delete(cluster.items("traefik.io/v1alpha1", "IngressRoute"))
    made = Site(cluster, type)
    yield made
    cluster.delete(made.objects, made.namespace)


@pytest.mark.parametrize("type", LIVE)
def test_random_requests_go_where_explain_says(site):
    services = expressible_services(site.settings, 20)
    site.publish([each for rings, _ in services for each in rings])
    for rings, requests in services:
        [table] = tables(rings, site.settings)
        for request in requests:
            site.expect(f"{table.path}/x", request, request.expected(table))


@pytest.mark.parametrize("type", LIVE)
def test_paths_end_at_a_segment_keep_their_case_and_are_stripped(site):
    site.publish(PATH_RINGS)
    site.expect_paths(PATH_CASES)
    assert site.cluster.request("/till/v1", f"other.{site.host}").backend is None


@pytest.mark.parametrize("type", ["traefik", "gateway-api"])
def test_the_deeper_of_two_paths_wins(site):
    site.publish(NESTED_RINGS)
    site.expect_paths(NESTED_CASES)


@pytest.mark.parametrize("type", ["traefik", "gateway-api"])
def test_a_phased_release_from_first_match_to_completion(site):
    old, new = "cart-v1-old", "cart-v1-new"
    rule = 'header("foo", /^bar$/)'
    for audience, numbers, plain, marked in [
        ([rule], {}, {old: 100}, {new: 100}),
        ([rule], {"matchPercent": 50}, {old: 100}, {old: 50, new: 50}),
        ([], {"weight": 50}, {old: 50, new: 50}, {old: 50, new: 50}),
    ]:
        site.publish(
            [ring("old", "*", path="/"), ring("new", None, *audience, path="/", **numbers)]
        )
        site.expect("/", Request({"foo": "bar"}), marked)
        site.expect("/", Request(), plain)
        site.expect("/", Request({"foo": "bar"}), marked)
    site.publish([ring("new", "*", path="/")])
    site.expect("/", Request(), {new: 100})
    site.expect("/", Request({"foo": "bar"}), {new: 100})


@pytest.mark.parametrize("type", ["traefik", "gateway-api"])
def test_name_order_decides_between_a_query_and_a_header(site):
    site.publish(
        [
            ring("a", None, 'header("first", "1")'),
            ring("b", None, 'query("q", "1")'),
            ring("c", "c"),
            ring("main", "*"),
        ]
    )
    for headers, winner in [({"group": "c"}, "b"), ({"group": "c", "first": "1"}, "a"), ({}, "b")]:
        site.expect("/cart/v1", Request(headers, query={"q": "1"}), {f"cart-v1-{winner}": 100})
    site.expect("/cart/v1", Request({"group": "c"}), {"cart-v1-c": 100})


@pytest.mark.parametrize("type", ["gateway-api"])
def test_more_groups_than_one_http_route_has_rules(site):
    site.publish([ring("main", "*"), *(ring(f"r{n}", f"g{n}") for n in range(18))])
    for n in range(18):
        site.expect("/cart/v1", Request({"group": f"g{n}"}), {f"cart-v1-r{n}": 100})
    site.expect("/cart/v1", Request({"group": "other"}), {"cart-v1-main": 100})


@pytest.mark.parametrize("type", ["traefik"])
def test_a_weighted_ring_with_no_ready_pod_does_not_take_the_service_down(site):
    site.publish([ring("main", "*"), ring("canary", "canary", weight=25, matchPercent=50)])
    site.expect("/cart/v1", Request(), {"cart-v1-main": 75, "cart-v1-canary": 25})
    site.cluster.attach("cart-v1-canary", site.namespace, ready=False)
    site.expect("/cart/v1", Request(), {"cart-v1-main": 100})
    site.expect("/cart/v1", Request({"group": "canary"}), {"cart-v1-main": 100})
