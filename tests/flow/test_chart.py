import functools

import pytest

from ringkit.routing.ring_resource import read_ring, valid_form
from tests.support.ring_chart import AWKWARD, EVERYTHING, HELMS, LEAST, rendered

DIGEST = "sha256:" + "a" * 64


@pytest.fixture(params=HELMS)
def render(sh, request):
    return functools.partial(rendered, sh, request.param)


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
