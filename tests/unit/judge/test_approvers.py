import msgspec
import pytest

from ringkit.judge.approvers import loosened_policies
from ringkit.model.settings import Settings

QUERY = {"url": "http://prometheus", "query": "up", "min": 1}
US = {"environments": ["us"], "approvers": ["a", "b"]}
GATES = {"soak": "2h", "image": True, "prometheus": [QUERY]}
BASE = {
    "environments": ["eu", "us"],
    "order": ["staging", "eu", "us"],
    "freeze": [{"from": "2100-01-10", "to": "2100-01-20"}],
    "rings": {"us": US, "prod-*": {"approvers": ["a"]}},
    "gates": {"us": GATES, "eu": {"soak": "1h"}},
}


def rules(**changed):
    return {"rings": BASE["rings"] | changed}


def gates(**changed):
    return {"gates": {"us": GATES | changed}}


@pytest.mark.parametrize(
    ("change", "loosened"),
    [
        ({"autoMerge": ["*"]}, None),
        (rules(us=US | {"approvers": ["a"]}), None),
        (rules(us=US | {"approvers": ["a", "b", "me"]}), "rule of the ring us"),
        (rules(us=US | {"approvers": []}), "rule of the ring us"),
        (rules(us=US | {"environments": ["eu"]}), "rule of the ring us"),
        (rules(**{"prod-asia": {}}), "rule of the ring prod-asia"),
        ({"rings": {"*-old": {}} | BASE["rings"]}, "rule of the ring prod-old"),
        ({"rings": {"us": US}}, "rule of the ring prod-*"),
        (rules(beta={}), None),
        ({"freeze": [{"from": "2100-01-01"}]}, None),
        ({"freeze": [{"from": "2100-01-10", "to": "2100-01-19"}]}, "freezes of the ring us"),
        ({"freeze": [{"from": "2100-01-01", "rings": ["eu"]}]}, "freezes of the ring us"),
        ({"environments": ["eu"]}, "environments of the ring us"),
        (gates(soak="3h", prometheus=[QUERY | {"min": 2}, QUERY]), None),
        (gates(soak="119m"), "gates of the ring us"),
        (gates(soak=None), "gates of the ring us"),
        (gates(image=False), "gates of the ring us"),
        (gates(prometheus=[QUERY | {"min": 0}]), "gates of the ring us"),
        ({"order": ["dev", "staging", "eu", "us", "asia"]}, None),
        ({"order": ["staging", "us", "eu"]}, "place in the order of the ring us"),
        ({"order": ["eu", "us"]}, "place in the order of the ring us"),
        ({"order": ["staging", "eu", "mine", "us"]}, "place in the order of the ring us"),
        ({"order": ["staging", "eu"]}, "place in the order of the ring us"),
    ],
)
def test_only_loosening_a_policy_needs_its_approvers(change, loosened):
    base, head = (msgspec.convert(each, Settings) for each in (BASE, BASE | change))
    found = [need.why for need in loosened_policies(base, base, head, ["prod-old"])]
    assert found[:1] == ([f"it loosens the {loosened}"] if loosened else [])
