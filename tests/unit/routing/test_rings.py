import msgspec
import pytest

from ringkit import yamlio
from ringkit.base.errors import RingkitError
from ringkit.model.routing import Port, RouterSettings
from ringkit.routing.ring_resource import is_ring, read_ring, valid_form
from tests.support.rings import OLD_SPELLING, ring, ring_data


def test_the_old_spelling_is_rewritten_with_its_text_intact():
    document = yamlio.parse(OLD_SPELLING, "ring.yaml")
    valid = valid_form(document.data, document.raw)
    notes = {key.partition("/")[2]: text for key, text in valid["metadata"]["annotations"].items()}
    assert notes == {
        "contact": "team at example",
        "branchName": "1.10",
        "buildId": "0123",
        "commitId": "1234e56",
        "entryPoints": "http, https",
    }
    assert valid["spec"]["routing"]["group"] == {"name": "007", "initialUsers": ["ann", "no"]}
    assert valid_form(valid, document.raw) is None
    assert document.data == yamlio.parse(OLD_SPELLING, "ring.yaml").data
    read = read_ring(valid)
    assert (read.ring, read.group, read.deploy) == ("123", "007", True)
    assert read.ports == (Port(80), Port(8443, "tcp-8443"))


def test_the_old_spelling_may_leave_everything_optional_empty():
    data = ring_data("main")
    data["spec"]["routing"] |= dict.fromkeys(["group", "ports", "initialUsers", "branch"])
    assert read_ring(data, "main.yaml", 3) == ring("main")


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"wieght": 5}, "Did you mean 'weight'?"),
        ({"weight": 101}, "<= 100 at spec.routing.weight"),
        ({"weight": "5"}, "at spec.routing.weight"),
        ({"match": [{"header": "a", "exakt": "b"}]}, "Did you mean 'exact'?"),
        ({"match": [{"header": "a"}]}, "one of exact and regex"),
        ({"match": [{"header": "a", "regex": "("}]}, "not an RE2 expression"),
        ({"hosts": ["*.example.test"]}, "no port or wildcard"),
        ({"path": "/a`b"}, "spec.routing.path cannot be"),
        ({"path": "/a/../b"}, "spec.routing.path cannot be"),
        ({"ports": [80, 80]}, "repeats"),
        ({"ports": [{"port": 53, "protocol": "UDP"}]}, "not TCP"),
        ({"ports": "80"}, "at spec.routing.ports"),
        ({"service": "9lives"}, "starting with a letter"),
    ],
)
def test_a_bad_ring_is_named_with_its_place(fields, said):
    with pytest.raises(RingkitError) as caught:
        ring("x", **fields)
    assert str(caught.value).startswith("x.yaml:3: Ring ")
    assert said in str(caught.value)


@pytest.mark.parametrize("value", [None, 1, "text", [], [None], {}, {"a": None}])
def test_a_value_of_any_shape_anywhere_is_read_or_refused(value):
    def places(data, *keys):
        for key, inner in data.items():
            yield (*keys, key)
            yield from places(inner, *keys, key) if isinstance(inner, dict) else ()

    refused = 0
    for *parents, last in places(yamlio.parse(OLD_SPELLING, "ring.yaml").data):
        data = holder = yamlio.parse(OLD_SPELLING, "ring.yaml").data
        for key in parents:
            holder = holder[key]
        holder[last] = value
        try:
            read_ring(data)
        except RingkitError:
            refused += 1
    assert refused >= 4


def test_only_this_groups_ring_is_a_ring():
    assert is_ring(ring_data("x"))
    assert not any(map(is_ring, [None, [], {"apiVersion": "other.io/v1", "kind": "Ring"}]))


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"type": "istio", "gateway": "a", "entryPoints": ["web"]}, "one of: traefik"),
        ({"type": "controller", "hosts": ["a.test"]}, "ConfigMap"),
        ({"type": "gateway-api"}, "needs `gateway`"),
        ({"type": "traefik", "hosts": ["a.test:80"]}, "no port or wildcard"),
        ({"type": "traefik", "groupHeader": "a`b"}, "groupHeader"),
    ],
)
def test_settings_that_the_router_cannot_use_are_errors(settings, said):
    with pytest.raises(msgspec.ValidationError, match=said):
        msgspec.convert(settings, RouterSettings)
