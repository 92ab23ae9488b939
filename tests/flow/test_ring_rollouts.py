"""Rings whose values name an engine."""

import shutil

import pytest

from ringkit import yamlio
from ringkit.rollouts import rules
from tests.support.cluster import documents, eventually
from tests.support.shell import PROJECT, write
from tests.support.workloads import manifests, one

ARGO = {"engine": "argo", "duration": "30m", "increment": 50}
FLAGGER = ARGO | {"engine": "flagger"}
ROUTERS = {"istio": {"gateway": "gateway"}, "gateway-api": {"gateway": "gateway"}}


def hld(sh, router, main, beta=None, host="rings.rollout.test"):
    """Two rings of ringkit's chart, with these values each."""

    def values(ring, group, more):
        image = {"repository": "shop/cart", "tag": "1"}
        own = {"serviceName": "cart", "ringName": ring, "group": group, "image": image}
        return {"config": own | {"replicas": 3} | (more or {})}

    entries = [{"name": name, "type": "helm", "path": "chart"} for name in ("main", "beta")]
    config = {"main": values("main", "*", main), "beta": values("beta", "beta", beta)}
    settings = {"type": router, "hosts": [host], **ROUTERS.get(router, {})}
    files = {
        "ringkit.yaml": {"version": 1, "router": settings},
        "component.yaml": {"name": "cluster", "subcomponents": entries},
        "config/common.yaml": {"subcomponents": config},
    }
    folder = write(sh.root / "hld", {name: yamlio.dump(data) for name, data in files.items()})
    shutil.copytree(PROJECT / "charts/ring", folder / "chart", dirs_exist_ok=True)
    return folder


def generated(sh, *args, **options):
    folder = hld(sh, *args, **options)
    sh.ringkit("generate", "prod", cwd=folder)
    objects = documents(folder / "generated" / "prod")
    assert rules.problems(manifests(objects)) == []
    return objects


def canary_of(objects, name):
    return one(objects, "Rollout", name)["spec"]["strategy"]["canary"]


@pytest.mark.xdist_group("cluster")
def test_on_real_traefik_a_rings_requests_reach_what_argo_shifts(sh, cluster):
    objects = generated(sh, "traefik", {"rollout": ARGO}, {"rollout": ARGO, "weight": 50})
    namespace = cluster.namespace()
    cluster.apply(objects, namespace)
    for service in (each for each in objects if each["kind"] == "Service"):
        cluster.attach(service["metadata"]["name"], namespace)
        marks = service["metadata"]["annotations"]
        assert marks["kustomize.toolkit.fluxcd.io/ssa"] == "IfNotPresent"
    assert one(objects, "Rollout", "cart-v1-beta")["spec"]["replicas"] == 3
    assert "replicas" not in one(objects, "Deployment", "cart-v1-beta")["spec"]

    def tally(**headers):
        return cluster.tally(8, "/cart/v1/", "rings.rollout.test", headers)

    eventually(lambda: tally() == {"cart-v1-main": 4, "cart-v1-beta": 4})
    canary = canary_of(objects, "cart-v1-beta")
    name = canary["trafficRouting"]["traefik"]["weightedTraefikServiceName"]
    split = one(objects, "TraefikService", name)
    for side in split["spec"]["weighted"]["services"]:
        side["weight"] = canary["steps"][0]["setWeight"]
    cluster.apply([split], namespace)
    new = canary["canaryService"]
    eventually(lambda: tally(group="beta") == {"cart-v1-beta": 4, new: 4})
    eventually(lambda: tally() == {"cart-v1-main": 4, "cart-v1-beta": 2, new: 2})


@pytest.mark.xdist_group("cluster")
def test_on_real_traefik_a_rings_requests_reach_what_flagger_makes(sh, cluster):
    host = "flagger.rollout.test"
    objects = generated(sh, "traefik", {}, {"rollout": FLAGGER}, host=host)
    apex = one(objects, "Canary")["spec"]["service"]
    sides = [
        {"name": f"{apex['name']}-{end}", "port": apex["port"], "weight": weight}
        for end, weight in (("primary", 75), ("canary", 25))
    ]
    ports = [{"name": apex["portName"], "port": apex["port"]}]
    flaggers = [("v1", "Service", side["name"], {"ports": ports}) for side in sides]
    flaggers += [
        ("traefik.io/v1alpha1", "TraefikService", apex["name"], {"weighted": {"services": sides}})
    ]
    objects += [
        {"apiVersion": api, "kind": kind, "metadata": {"name": name}, "spec": spec}
        for api, kind, name, spec in flaggers
    ]
    namespace = cluster.namespace()
    cluster.apply(objects, namespace)
    for name in ("cart-v1-main", *(side["name"] for side in sides)):
        cluster.attach(name, namespace)
    wanted = {"cart-v1-beta-primary": 6, "cart-v1-beta-canary": 2}
    eventually(lambda: cluster.tally(8, "/cart/v1/", host, {"group": "beta"}) == wanted)
    assert cluster.tally(4, "/cart/v1/", host) == {"cart-v1-main": 4}


@pytest.mark.xdist_group("cluster")
def test_istio_delegates_each_rolling_ring(sh, cluster):
    objects = generated(sh, "istio", {"rollout": ARGO}, {"rollout": FLAGGER})
    cluster.dry_run(objects, cluster.namespace())
    routes = one(objects, "VirtualService", "cart-v1")["spec"]["http"]
    assert [route["delegate"]["name"] for route in routes] == ["cart-v1-beta", "cart-v1-main"]
    istio = canary_of(objects, "cart-v1-main")["trafficRouting"]["istio"]
    assert istio["virtualService"]["name"] == "cart-v1-main"
    assert "hosts" not in one(objects, "VirtualService", "cart-v1-main")["spec"]
    assert one(objects, "Canary")["spec"]["service"]["delegation"] is True


@pytest.mark.xdist_group("cluster")
def test_on_emissary_the_rollout_names_all_of_the_rings_mappings(sh, cluster):
    beta = {"rollout": ARGO, "match": [{"cookie": "user", "exact": "staff"}]}
    objects = generated(sh, "emissary", {"rollout": ARGO}, beta)
    cluster.dry_run(objects, cluster.namespace())
    for ring, count in (("cart-v1-main", 1), ("cart-v1-beta", 2)):
        leading = [
            each["metadata"]["name"]
            for each in objects
            if each["kind"] == "Mapping" and each["spec"]["service"] == f"{ring}:8080"
        ]
        assert canary_of(objects, ring)["trafficRouting"]["ambassador"]["mappings"] == leading
        assert len(leading) == count


@pytest.mark.xdist_group("cluster")
def test_pods_and_blue_green_need_nothing_of_the_router(sh, cluster):
    plain = generated(sh, "gateway-api", {}, {"rollout": ARGO | {"engine": "none"}})
    assert "Rollout" not in {each["kind"] for each in plain}
    blue_green = {"rollout": {"engine": "argo", "strategy": "blue-green"}}
    scaled = {"rollout": ARGO | {"traffic": "pods"}, "autoscaling": {"enabled": True}}
    objects = generated(sh, "gateway-api", blue_green, scaled)
    cluster.dry_run(objects, cluster.namespace())
    assert one(objects, "HTTPRoute") == one(plain, "HTTPRoute")
    strategy = one(objects, "Rollout", "cart-v1-main")["spec"]["strategy"]
    assert strategy["blueGreen"]["activeService"] == "cart-v1-main"
    assert one(objects, "HorizontalPodAutoscaler")["spec"]["scaleTargetRef"]["kind"] == "Rollout"


@pytest.mark.parametrize(
    ("router", "main", "beta", "said"),
    [
        ("ingress-nginx", ARGO, {}, "common.yaml:11: Ring main of cart cannot roll out: router"),
        ("istio", ARGO, {"weight": 10}, "cannot express a rollout within requests that rings"),
        ("emissary", FLAGGER, {}, "Flagger cannot shift traffic with emissary"),
        ("traefik", ARGO | {"incremant": 5}, {}, "common.yaml:15: There is no setting 'incremant'"),
    ],
)
def test_what_a_router_cannot_hold_is_refused_with_the_reason(sh, router, main, beta, said):
    folder = hld(sh, router, {"rollout": main}, beta)
    assert said in sh.ringkit("generate", "prod", cwd=folder, code=1).stderr


def test_check_refuses_what_the_controller_would(sh):
    folder = hld(sh, "traefik", {"rollout": ARGO}, {"rollout": FLAGGER})
    sh.ringkit("check", cwd=folder)
    own = """\
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: {{ .Release.Name }}
spec: {metrics: [{name: errors, count: 3, provider: {prometheus: {query: up}}}]}
"""
    write(folder, {"chart/templates/own.yaml": own})
    done = sh.ringkit("check", cwd=folder, code=1)
    assert "Metric errors has a count above 1 and no interval" in done.stdout + done.stderr


def test_release_and_promote_reach_a_ring_by_steps(sh):
    entry = {"name": "chart", "type": "helm", "path": "chart"}
    values = {"serviceName": "cart", "image": {"repository": "shop/cart"}, "rollout": ARGO}
    files = {
        "ring/component.yaml": {"name": "cart", "subcomponents": [entry]},
        "ring/config/common.yaml": {"subcomponents": {"chart": {"config": values}}},
    }
    source = sh.repository("cart")
    shutil.copytree(PROJECT / "charts/ring", source / "ring/chart")
    sh.commit(source, {name: yamlio.dump(data) for name, data in files.items()})
    files = {
        "ringkit.yaml": {"version": 1, "router": {"type": "traefik"}},
        "component.yaml": {
            "name": "cluster",
            "subcomponents": [{"name": "cart", "source": "cart"}],
        },
        "cart/component.yaml": {"name": "cart"},
    }
    checkout = sh.repository("hld", {name: yamlio.dump(data) for name, data in files.items()})
    env = {"RINGKIT_HLD": str(sh.root / "hld.git")}
    for command in (("release", "--tag", "1.10"), ("promote", "cart", "--from=main", "--to=eu")):
        result = sh.json(*command, cwd=source, env=env)
        assert "Rollout cart-v1-" in result["body"]
        sh.ringkit("pr", "merge", result["pr"]["id"], env=env)
    sh.git(checkout, "pull", "-q", "origin", "main")
    sh.ringkit("generate", "prod", cwd=checkout)
    objects = documents(checkout / "generated" / "prod")
    routes = one(objects, "IngressRoute")["spec"]["routes"]
    for route, ring in zip(routes, ("cart-v1-eu", "cart-v1-main"), strict=True):
        assert route["services"] == [{"name": ring, "kind": "TraefikService"}]
        assert canary_of(objects, ring)["steps"][1] == {"pause": {"duration": "30m"}}
        (image,) = manifests([one(objects, "Deployment", ring)])[0].images()
        assert image == "shop/cart:1.10"
