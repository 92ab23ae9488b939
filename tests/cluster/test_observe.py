"""`observe` against a real API server. It has no controllers, so the tests write the statuses."""

import json
import os
import re
import signal
from pathlib import Path

import pytest

from tests.support.cluster import eventually
from tests.support.shell import PROJECT, write
from tests.support.world import prebuilt

pytestmark = pytest.mark.xdist_group("cluster")


@pytest.fixture
def placed(sh, cluster):
    world = prebuilt(sh, "cart", shipped=("main",))
    world.namespace = cluster.namespace()
    world.configure(services={"cart": {"namespace": world.namespace}}, environments=["prod", "dr"])
    world.publish()
    sh.env["KUBECONFIG"] = cluster.env["KUBECONFIG"]
    with cluster.inside():
        yield world


def reconcile(world, cluster):
    deployments = [each for each in world.published().values() if each["kind"] == "Deployment"]
    for live in cluster.apply(deployments):
        count = live["spec"]["replicas"]
        status = dict.fromkeys(
            ("replicas", "updatedReplicas", "readyReplicas", "availableReplicas"), count
        )
        status["observedGeneration"] = live["metadata"]["generation"]
        path = cluster.path("apps/v1", "Deployment", world.namespace, live["metadata"]["name"])
        cluster.api("PATCH", f"{path}/status", {"status": status}, "application/merge-patch+json")


def look(world, *args):
    (ring, *_) = world.sh.json("observe", "--env", "prod", *args)["rings"]
    return ring


def test_a_ring_runs_only_with_all_of_its_published_template(placed, cluster):
    world, sh = placed, placed.sh
    assert "not in the cluster yet" in look(world)["reason"]
    reconcile(world, cluster)
    first = look(world)
    assert first["health"] == "running"

    # What another program adds is no difference.
    named = ("-n", world.namespace, "deployment/cart-v1-main")
    cluster.kubectl("set", "env", *named, "INJECTED=1")
    cluster.kubectl("rollout", "restart", *named)
    reconcile(world, cluster)
    assert look(world) == first

    for change, field in (
        (["env=[{name: A, value: b}]", "resources.limits={cpu: 0.5, memory: 1024Mi}"], "env"),
        (["env=null"], "env"),
        (["resources.limits=null"], "limits"),
    ):
        world.merge(sh.json("set", "cart", "main", *change))
        world.publish()
        assert sh.json("status", "--env", "prod")["rings"][0]["health"] == "unknown"
        assert field in look(world)["reason"]
        reconcile(world, cluster)
        assert look(world)["health"] == "running"
    assert [each["health"] for each in sh.json("status")["rings"]] == ["running", "unknown"]


def test_observers_share_one_commit_and_a_failed_look_changes_nothing(placed, cluster):
    world, sh = placed, placed.sh
    store = sh.repository("observed").with_suffix(".git")
    world.configure(observations={"repository": str(store)})
    for run in [sh.begin("observe", "--env", name) for name in ("prod", "dr", "prod")]:
        assert run.finish().returncode == 0
    assert sh.git(store, "ls-tree", "--name-only", "ringkit-observed").split() == [
        "dr.json",
        "prod.json",
    ]
    assert sh.git(store, "rev-list", "--count", "ringkit-observed") == "1"

    tip = sh.git(store, "rev-parse", "ringkit-observed")
    config = json.loads((cluster.folder / "admin.kubeconfig").read_text())
    config["clusters"].append({"name": "down", "cluster": {"server": "https://127.0.0.1:1"}})
    config["contexts"].append({"name": "down", "context": {"cluster": "down", "user": "test"}})
    sh.env["KUBECONFIG"] = str(write(sh.root, {"two": json.dumps(config)}) / "two")
    for context in ("down", "misspelt"):
        sh.ringkit("observe", "--env", "prod", "--context", context, code=1)
    stranger = {"KUBECONFIG": str(cluster.kubeconfig("stranger", "wrong"))}
    sh.ringkit("observe", "--env", "prod", env=stranger, code=1)
    assert "Did you mean 'prod'" in sh.ringkit("observe", "--env", "prd", code=1).stderr
    assert sh.git(store, "rev-parse", "ringkit-observed") == tip

    watching = sh.begin("observe", "--env", "prod", "--every", "1s")
    reconcile(world, cluster)
    assert eventually(lambda: '"running"' in sh.git(store, "show", "ringkit-observed:prod.json"))
    os.kill(watching.pid, signal.SIGTERM)
    assert watching.finish().returncode == 0


def test_the_pipelines_step_observes_with_a_kubeconfig_from_a_secret(placed, cluster):
    sh = placed.sh
    env = {"ENVIRONMENT": "prod", "KUBECONFIG_TEXT": Path(sh.env.pop("KUBECONFIG")).read_text()}
    done = sh.run("bash", PROJECT / "pipelines/scripts/observe.sh", cwd=placed.hld, env=env)
    assert "cart/main: starting" in done.stdout
    assert list(sh.tmp.iterdir()) == []


def test_the_number_of_requests_does_not_grow_with_the_rings(placed, cluster):
    def requests():
        def count():
            wanted = (
                r'^apiserver_request_total\{.*resource="(?:deployments|replicasets|pods)".* (\d+)$'
            )
            return sum(map(int, re.findall(wanted, cluster.api("GET", "/metrics"), re.M)))

        before = count()
        look(placed)
        return count() - before

    few = requests()
    for branch in ("a", "b", "c"):
        placed.ship("cart", branch)
    placed.publish()
    assert (few, requests()) == (3, 3)
