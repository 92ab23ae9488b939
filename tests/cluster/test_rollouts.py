"""What a rollout writes, on a real API server and Traefik."""

import pytest

from tests.support.cluster import eventually
from tests.support.rollout_features import FEATURES, roll
from tests.support.rollout_repository import CHART, STEPS, proposed, rendered, repository
from tests.support.workloads import ROUTES, one

pytestmark = pytest.mark.xdist_group("cluster")


def test_a_real_api_server_takes_every_feature(tmp_path, cluster):
    namespace = cluster.namespace()
    for feature, (beside, settings, _) in FEATURES.items():
        objects = roll(tmp_path / feature, settings, beside)
        assert len(cluster.dry_run(objects, namespace)) == len(objects) >= 3


def test_real_traefik_follows_the_weights_that_argo_would_set(tmp_path, cluster):
    objects, namespace = roll(tmp_path, "", ROUTES["traefik"]), cluster.namespace()
    cluster.apply(objects, namespace)
    for name in ("cart", "cart-canary"):
        cluster.attach(name, namespace)
    eventually(lambda: cluster.tally(8, "/", "plain.rollout.test") == {"cart": 8})
    split = one(objects, "TraefikService")
    for side, weight in zip(split["spec"]["weighted"]["services"], (75, 25), strict=True):
        side["weight"] = weight
    cluster.apply([split], namespace)
    eventually(lambda: cluster.tally(8, "/", "plain.rollout.test") == {"cart": 6, "cart-canary": 2})
    cluster.delete(objects, namespace)  # the Service holds a node port that other tests ask for


def test_a_real_api_server_takes_the_rendered_chart(sh, cluster):
    checkout = repository(sh, CHART)
    result = sh.json("rollout", "service.yaml", "--deployment", "shop-web", "--tag", "2", *STEPS)
    chart = proposed(sh, checkout, result)
    objects = rendered(sh, chart, "-f", chart / "a8r-values-default.yaml")
    assert len(cluster.dry_run(objects, cluster.namespace())) == 5
