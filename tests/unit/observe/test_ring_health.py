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


def pod(state, age=600, image="r:2", restarts=0, last=None, labels=None, **since):
    """`since` gives each condition's age, which is negative for one that is false."""
    conditions = [
        {"type": type, "status": str(ago > 0), "lastTransitionTime": moment(NOW - abs(ago))}
        for type, ago in since.items()
    ]
    status = {"name": "c", "state": state, "restartCount": restarts, "lastState": last}
    metadata = {"labels": {"app": "a", **(labels or {})}}
    whole = {"containerStatuses": [status], "conditions": conditions}
    whole["phase"] = "Running" if "running" in state else "Pending"
    return thing("Pod", whole, "p", age, metadata, containers=[{"image": image}])


def waiting(reason):
    return {"waiting": {"reason": reason}}


def ended(ago, ran=5):
    times = {"startedAt": moment(NOW - ago - ran), "finishedAt": moment(NOW - ago)}
    return {"terminated": {"reason": "OOMKilled", "exitCode": 137, **times}}


def owned(kind, owner, status=None, age=60, name="b", labels=None, **spec):
    metadata = {"ownerReferences": [{"kind": owner, "name": "a"}], "labels": labels}
    return thing(kind, status, name, age, metadata, **spec)


def judged(published, live, ran=False):
    objects = [Manifest(each, "") for each in published]
    return judge_ring(objects, Look(Cluster(live), NOW, 60), ran)


ROLLING = deployment(3, 1, 2)
DEADLINE = [{"type": "Progressing", "status": "False", "reason": "ProgressDeadlineExceeded"}]
ROLLED_OUT = [{"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"}]
READY, UNREADY = pod({"running": {}}, Ready=600), pod({"running": {}}, Ready=-600)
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
        ([ROLLING, pod(waiting("ErrImagePull"), PodScheduled=5)], "starting", "starting"),
        ([ROLLING, pod(waiting("ErrImagePull"), PodScheduled=60)], "failing", "failing"),
        (
            [deployment(2, 2, 1), pod({"running": {}}, restarts=3, last=ended(5, ran=9000))],
            "starting",
            "running",
        ),
        # Pods that stay unready are a break, and a failure if they are all that it has.
        ([deployment(2, 2, 0, conditions=ROLLED_OUT), UNREADY], "failing", "failing"),
        ([deployment(2, 2, 0), UNREADY], "starting", "starting"),
        (
            [deployment(2, 2, 0, conditions=ROLLED_OUT), pod({"running": {}}, Ready=-599)],
            "starting",
            "starting",
        ),
        (
            [
                deployment(2, 2, 1, conditions=ROLLED_OUT),
                UNREADY,
                READY | {"metadata": READY["metadata"] | {"name": "q"}},
            ],
            "starting",
            "starting",
        ),
        (
            [deployment(2, 2, 1), pod(waiting("ContainerCreating"), Ready=-600)],
            "starting",
            "running",
        ),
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


def test_a_failed_job_stays_failed_once_it_is_deleted():
    fleeting = thing("Job", name="b", template=TEMPLATE, ttlSecondsAfterFinished=0)
    objects = [Manifest(each, "") for each in (thing("Deployment", template=TEMPLATE), fleeting)]

    def look(*jobs, failure=""):
        return judge_ring(objects, Look(Cluster([deployment(), *jobs]), NOW, 60), False, failure)

    state, failure = look(job("Failed"))
    assert (state, look(failure=failure)) == ("failing", ("failing", failure))
    assert look(job("Complete"), failure=failure) == look() == ("running", "")


def test_a_cron_job_that_is_published_as_suspended_holds_nothing():
    off = CRON | {"spec": CRON["spec"] | {"suspend": True}}
    web = thing("Deployment", template=TEMPLATE)
    assert [judged([web, each], [deployment(), off])[0] for each in (off, CRON)] == [
        "running",
        "starting",
    ]


@pytest.mark.parametrize(
    ("published", "live", "state"),
    [
        ({"tolerations": [{"key": "a"}]}, {"tolerations": [{"key": "a"}, {"key": "b"}]}, "running"),
        ({"tolerations": [{"key": "b"}]}, {"tolerations": [{"key": "a"}]}, "starting"),
        ({}, {"serviceAccountName": "old"}, "starting"),
        ({}, {"hostNetwork": True}, "starting"),
    ],
)
def test_what_is_added_to_a_template_and_what_is_left_over(published, live, state):
    def having(workload, more):
        template = TEMPLATE | {"spec": TEMPLATE["spec"] | more}
        return workload | {"spec": workload["spec"] | {"template": template}}

    assert (
        judged([having(thing("Deployment"), published)], [having(deployment(), live)])[0] == state
    )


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
