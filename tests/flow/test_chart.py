import json

import pytest

from ringkit import yamlio
from ringkit.routing.ring_resource import read_ring, valid_form
from tests.support.programs import program
from tests.support.shell import PROJECT

LEAST = {"serviceName": "cart", "ringName": "main", "image": {"repository": "r/cart", "tag": "1"}}
DIGEST = "sha256:" + "a" * 64
AWKWARD = 'feat/"日本語": #{{x}}\\'
EVERYTHING = LEAST | {
    "ringName": "123",
    "group": "*",
    "branchName": AWKWARD,
    "commitId": "1234e56",
    "match": [{"cookie": "no", "exact": "1234e56"}, {"header": "a", "regex": '^"\\d`'}],
    "matchPercent": 0,
    "weight": 20,
    "hosts": ["a.test"],
    "path": "/shop",
    "stripPath": False,
    "deploy": False,
    "port": 3000,
    "env": [{"name": "ON", "value": "yes"}],
    "imagePullSecrets": [{"name": "login"}],
    "readinessProbe": {"httpGet": {"path": "/ready", "port": "http"}},
    "livenessProbe": {"enabled": False},
    "autoscaling": {"enabled": True},
    "disruptionBudget": {"enabled": True, "maxUnavailable": "25%"},
    "global": {},
}


@pytest.fixture(params=["helm3", "helm"])
def render(sh, request):
    def render(values, code=0):
        command = program(request.param), "template", "x", PROJECT / "charts/ring", "-f", "-"
        done = sh.run(*command, stdin=json.dumps(values, ensure_ascii=False), code=code)
        objects = {doc.data["kind"]: doc.data for doc in yamlio.parse_all(done.stdout, "helm")}
        return done.stderr if code else objects

    return render


def container(objects):
    return objects["Deployment"]["spec"]["template"]["spec"]["containers"][0]


def test_the_least_values_give_a_deployment_and_its_ring(render):
    objects = render(LEAST)
    assert set(objects) == {"Deployment", "Ring"}
    ring = read_ring(objects["Ring"])
    assert (ring.name, ring.group, ring.backend.port) == ("cart-v1-main", None, 8080)
    pod = objects["Deployment"]["spec"]["template"]
    assert ring.labels.items() <= pod["metadata"]["labels"].items()
    assert container(objects)["ports"] == [{"name": ring.ports[0].target, "containerPort": 8080}]


def test_every_value_arrives_as_it_was_written(render):
    objects = render(EVERYTHING)
    assert valid_form(objects["Ring"], lambda *keys: None) is None
    ring = read_ring(objects["Ring"])
    assert [match.to_data() for match in ring.matches] == EVERYTHING["match"]
    assert (ring.ring, ring.group, ring.match_percent, ring.weight) == ("123", "*", 0, 20)
    assert (ring.hosts, ring.path, ring.strip_path) == (("a.test",), "/shop", False)
    assert not ring.deploy
    assert objects["Ring"]["metadata"]["annotations"] == {
        "rings.microsoft.com/branchName": AWKWARD,
        "rings.microsoft.com/commitId": "1234e56",
    }
    assert container(objects)["env"] == EVERYTHING["env"]
    assert "tcpSocket" not in container(objects)["readinessProbe"]
    assert "livenessProbe" not in container(objects)
    assert "replicas" not in objects["Deployment"]["spec"]


@pytest.mark.xdist_group("cluster")
def test_a_strict_api_server_takes_the_chart(render, cluster):
    assert len(cluster.dry_run([*render(LEAST).values(), *render(EVERYTHING).values()])) == 6


def test_the_image_is_by_tag_digest_or_both(render):
    for image, suffix in [
        *(({"tag": tag}, f":{tag}") for tag in ["1234567", "1234e56", "0123456", "1.10", "no"]),
        ({"digest": DIGEST}, f"@{DIGEST}"),
        ({"tag": "2", "digest": DIGEST}, f":2@{DIGEST}"),
    ]:
        objects = render(LEAST | {"image": {"repository": "r/cart", **image}})
        assert container(objects)["image"] == f"r/cart{suffix}"


def test_values_that_would_go_wrong_do_not_render(render):
    for values, said in [
        ({"image": {"repository": "r/cart"}}, "no image"),
        ({"image": {"repository": "r/cart", "tag": 1.10}}, "tag"),
        ({"ringName": ""}, "ringName is not set"),
        ({"ringName": "r" * 60}, "63 characters"),
        ({"replicaCount": 2}, "replicaCount"),
    ]:
        assert said in render(LEAST | values, code=1)
