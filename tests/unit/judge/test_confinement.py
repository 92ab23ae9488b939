import pytest

from ringkit.judge.confinement import breaches
from ringkit.model.ids import RingId
from ringkit.model.settings import Settings
from tests.support.renderings import effects, rendering, ring, thing

MAIN = ring("main", group="*")
OWN = {"service": "cart", "version": "v1", "branch": "beta"}


def pod(container=None, labels=None, **spec):
    made = thing("Pod", "x", spec={"containers": [{"image": "x:1", **(container or {})}], **spec})
    made["metadata"]["labels"] = labels or {"app": "x-beta"}
    return made


def context(**fields):
    return pod({"securityContext": fields})


def placed(made, **metadata):
    return made | {"metadata": made["metadata"] | metadata}


def budget(selector):
    return thing("PodDisruptionBudget", "x", "policy/v1", spec={"selector": selector})


def scaler(name):
    spec = {"scaleTargetRef": {"kind": "Deployment", "name": name}}
    return thing("HorizontalPodAutoscaler", "x", "autoscaling/v2", spec=spec)


def policy(**spec):
    return thing("NetworkPolicy", "x", "networking.k8s.io/v1", spec=spec)


def found(before, after, **settings):
    sides = (rendering(MAIN, ring("beta", extra=each)) for each in (before, after))
    change = effects(*sides)
    return list(breaches(change, change, [RingId("cart", "beta")], Settings(**settings)))


CASES = [
    (thing("ConfigMap", "x"), None),
    (thing("Namespace", "x"), "not of an ordinary kind"),
    (thing("DaemonSet", "x", "apps/v1"), "not of an ordinary kind"),
    (thing("Deployment", "x", "other.example.test/v1"), "not of an ordinary kind"),
    (placed(thing("ConfigMap", "x"), namespace="kube-system"), "outside the service's namespace"),
    (scaler("cart-v1-beta"), None),
    (scaler("cart-v1-main"), "targets cart-v1-main"),
    (budget({"matchLabels": OWN}), None),
    (budget({"matchLabels": {"service": "cart"}}), "selects more"),
    (budget({"matchLabels": {"app": "not-here-yet"}}), "selects more"),
    (budget({}), "selects more"),
    (budget({"matchExpressions": [{"key": "branch", "operator": "In", "values": ["beta"]}]}), None),
    (
        budget({"matchExpressions": [{"key": "branch", "operator": "NotIn", "values": ["main"]}]}),
        "selects more",
    ),
    (policy(podSelector={"matchLabels": OWN}), None),
    (policy(podSelector={}), "selects more"),
    (policy(), "selects more"),
    (thing("Service", "x", spec={"selector": {"version": "v1"}}), "selects more"),
    (pod(), None),
    (pod(labels=OWN | {"branch": "main"}), "another ring's labels"),
    (pod(hostNetwork=True), "hostNetwork"),
    (pod(hostPID=True), "hostPID"),
    (pod(volumes=[{"hostPath": {"path": "/"}}]), "hostPath"),
    (pod({"ports": [{"hostPort": 80}]}), "hostPort"),
    (pod(priorityClassName="system-node-critical"), "priorityClassName"),
    (pod(initContainers=[{"securityContext": {"privileged": True}}]), "privileged"),
    (context(privileged=False, allowPrivilegeEscalation=False), None),
    (context(capabilities={"add": ["NET_BIND_SERVICE"]}), None),
    (context(capabilities={"add": ["SYS_ADMIN"]}), "capabilities"),
    (context(seccompProfile={"type": "Unconfined"}), "seccompProfile"),
    (pod(serviceAccountName="deployer"), "runs as deployer"),
    (thing("ServiceAccount", "x"), None),
    (placed(thing("ServiceAccount", "x"), annotations={"cloud/role": "admin"}), "an identity"),
    (ring("other", service="pay")[2][1], "is a ring of pay"),
]


@pytest.mark.parametrize(("extra", "why"), CASES)
def test_an_object_that_is_added(extra, why):
    reasons = found([], [extra])
    assert why in reasons[0] if why else not reasons


@pytest.mark.parametrize("extra", [extra for extra, why in CASES if why])
def test_an_object_that_is_published_already_stops_nothing(extra):
    assert found([extra], [extra]) == []


def test_a_setting_adds_kinds_and_the_other_rules_still_hold_for_them():
    monitor = thing("ServiceMonitor", "x", "monitoring.coreos.com/v1")
    for name in ("ServiceMonitor", "ServiceMonitor.monitoring.coreos.com"):
        assert found([], [monitor], auto_merge_kinds=(name,)) == []
    elsewhere = placed(monitor, namespace="pay")
    assert "namespace" in found([], [elsewhere], auto_merge_kinds=("ServiceMonitor",))[0]


def test_deleting_an_object_of_another_kind_needs_a_person():
    assert "it deletes Namespace x" in found([thing("Namespace", "x")], [])[0]
