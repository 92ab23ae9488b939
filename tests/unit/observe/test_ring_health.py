"""A ring's health from the statuses that Kubernetes, Argo Rollouts and Flagger write."""

import pytest

from ringkit.model.durations import moment
from ringkit.model.objects import Manifest
from ringkit.observe.cluster import Cluster
from ringkit.observe.ring import Look, judge_ring

NOW = 1_800_000_000
TEMPLATE = {
    "metadata": {"labels": {"app": "a"}},
    "spec": {"containers": [{"name": "c", "image": "r:2"}]},
}


def thing(kind, status=None, name="a", age=600, metadata=None, **spec):
    about = {"name": name, "generation": 2, "creationTimestamp": moment(NOW - age)}
    return {"kind": kind, "metadata": about | (metadata or {}), "spec": spec, "status": status}


def workload(kind, replicas=2, conditions=(), seen=2, **status):
    status |= {"observedGeneration": seen, "conditions": list(conditions)}
    return thing(kind, status, template=TEMPLATE, replicas=replicas)


def deployment(all=2, updated=2, ready=2, **more):
    counts = {"updatedReplicas": updated, "availableReplicas": ready}
    live = workload("Deployment", **counts, **more)
    return live | {"status": live["status"] | {"replicas": all}}


def pod(state, age=600, image="r:2", restarts=0, last=None, labels=None):
    status = {"name": "c", "state": state, "restartCount": restarts, "lastState": last}
    metadata = {"labels": {"app": "a", **(labels or {})}}
    return thing(
        "Pod", {"containerStatuses": [status]}, "p", age, metadata, containers=[{"image": image}]
    )


def waiting(reason):
    return {"waiting": {"reason": reason}}


def ended(ago):
    return {"terminated": {"reason": "OOMKilled", "exitCode": 137, "finishedAt": moment(NOW - ago)}}


def owned(kind, owner, status=None, age=60, name="b", labels=None, **spec):
    metadata = {"ownerReferences": [{"kind": owner, "name": "a"}], "labels": labels}
    return thing(kind, status, name, age, metadata, **spec)


def judged(published, live, ran=False):
    objects = [Manifest(each, "") for each in published]
    return judge_ring(objects, Look(Cluster(live), NOW, 60), ran)


ROLLING = deployment(3, 1, 2)
DEADLINE = [{"type": "Progressing", "status": "False", "reason": "ProgressDeadlineExceeded"}]
NEW_SET = owned("ReplicaSet", "Deployment", labels={"pod-template-hash": "new"})


@pytest.mark.parametrize(
    ("live", "first_look", "after_running"),
    [
        ([deployment()], "running", "running"),
        ([], "starting", "starting"),
        ([ROLLING], "starting", "starting"),
        ([deployment(seen=1)], "starting", "running"),
        ([deployment(5, 5, 2, replicas=5)], "starting", "running"),
        ([deployment(0, 0, 0, replicas=0)], "starting", "running"),
        ([deployment(2, 2, 0)], "starting", "starting"),
        ([deployment(3, 1, 2, conditions=DEADLINE)], "failing", "failing"),
        ([deployment(3, 1, 2, conditions=DEADLINE, seen=1)], "starting", "starting"),
        ([ROLLING, pod(waiting("ErrImagePull"), age=59)], "starting", "starting"),
        ([ROLLING, pod(waiting("ImagePullBackOff"), age=60)], "failing", "failing"),
        ([ROLLING, pod(waiting("CreateContainerConfigError"))], "failing", "failing"),
        ([ROLLING, pod(waiting("ContainerCreating"))], "starting", "starting"),
        ([ROLLING, pod(waiting("CrashLoopBackOff"), restarts=2)], "starting", "starting"),
        ([ROLLING, pod(waiting("CrashLoopBackOff"), restarts=3)], "failing", "failing"),
        ([ROLLING, pod({"running": {}}, restarts=3, last=ended(30))], "failing", "failing"),
        ([ROLLING, pod({"running": {}}, restarts=9, last=ended(9000))], "starting", "starting"),
        # The pods of the build or config before say nothing about this one.
        ([ROLLING, pod(waiting("ImagePullBackOff"), image="r:1")], "starting", "starting"),
        (
            [ROLLING, NEW_SET, pod(ended(5), restarts=5, labels={"pod-template-hash": "old"})],
            "starting",
            "starting",
        ),
    ],
)
def test_a_deployment(live, first_look, after_running):
    published = [thing("Deployment", template=TEMPLATE)]
    assert [judged(published, live, ran)[0] for ran in (False, True)] == [first_look, after_running]


def job(type, **more):
    conditions = [{"type": type, "status": "True", "reason": "BackoffLimitExceeded"}]
    return owned("Job", "CronJob", {"conditions": conditions}, template=TEMPLATE, **more)


CRON = thing("CronJob", jobTemplate={"spec": {"template": TEMPLATE}})
STEPS = {"canary": {"steps": [{"setWeight": 20}, {"pause": {}}, {"setWeight": 50}]}}


def rollout(seen="2", **status):
    return thing(
        "Rollout", status | {"observedGeneration": seen}, template=TEMPLATE, strategy=STEPS
    )


@pytest.mark.parametrize(
    ("live", "state", "said"),
    [
        ([workload("StatefulSet", updatedReplicas=2, readyReplicas=2)], "running", ""),
        ([workload("StatefulSet", updatedReplicas=1, readyReplicas=2)], "starting", "1 of 2"),
        (
            [workload("DaemonSet", desiredNumberScheduled=3, updatedNumberScheduled=3)],
            "starting",
            "0 ready",
        ),
        ([job("Complete")], "running", ""),
        ([job("Suspended")], "starting", "not complete"),
        ([job("Failed")], "failing", "BackoffLimitExceeded"),
        ([CRON], "running", ""),
        ([CRON, job("Failed")], "failing", "last Job"),
        ([CRON, job("Failed"), job("Complete", name="c", age=5)], "running", ""),
        ([rollout(phase="Healthy")], "running", ""),
        ([rollout(phase="Healthy", seen="1")], "starting", "not been seen"),
        ([rollout(phase="Degraded", abort=True, seen="1")], "starting", "not been seen"),
        ([rollout(phase="Paused", currentStepIndex=1)], "starting", "at step 2 of 3"),
        (
            [rollout(phase="Degraded", abort=True, message="Metric failed")],
            "failing",
            "aborted: Metric",
        ),
    ],
)
def test_the_other_kinds(live, state, said):
    found = judged(live[:1], live)
    assert (found[0], said in found[1]) == (state, True), found


def canary(phase, ago=10, promoted="2"):
    status = {"phase": phase, "lastAppliedSpec": "2", "lastPromotedSpec": promoted}
    status["lastTransitionTime"] = moment(NOW - ago)
    return thing("Canary", status, targetRef={"kind": "Deployment", "name": "a"})


def primary(image):
    live = deployment()
    spec = live["spec"] | {"template": {"spec": {"containers": [{"name": "c", "image": image}]}}}
    return live | {"metadata": live["metadata"] | {"name": "a-primary"}, "spec": spec}


@pytest.mark.parametrize(
    ("live", "state"),
    [
        ([canary("Succeeded"), primary("r:2")], "running"),
        ([canary("Succeeded"), primary("r:1")], "starting"),
        ([canary("Progressing", promoted="1"), primary("r:1")], "starting"),
        ([canary("Failed", promoted="1"), primary("r:1")], "failing"),
        ([canary("Failed", ago=900, promoted="1"), primary("r:1")], "starting"),
    ],
)
def test_flaggers_result_must_be_for_this_template(live, state):
    target = deployment(0, 0, 0, replicas=0)
    assert judged([thing("Deployment", template=TEMPLATE), live[0]], [target, *live])[0] == state
