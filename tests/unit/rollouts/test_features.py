"""Each setting and each kind of traffic: what is written, and that a real API server takes it."""

import msgspec
import pytest

from ringkit import yamlio
from ringkit.base.errors import RingkitError
from ringkit.model import durations
from ringkit.model.rollout import RolloutRequest, RolloutSettings
from ringkit.rollouts import rules
from ringkit.workload_rollout import manifests as rollout_plain
from tests.support.cluster import documents, eventually
from tests.support.shell import write
from tests.support.workloads import DEPLOYMENT, ROUTES, SERVICE, manifests, one, parsed

PROMETHEUS = "prometheus: {address: 'http://prometheus:9090', query: up}"
GRAPHITE = "graphite: {address: 'http://graphite', query: 'target=a.b'}"
QUERIES = """metricDataQueries: [{id: rate, expression: errors / requests}, {id: errors,
  returnData: false, metricStat: {metric: {namespace: app, metricName: errors}, period: 300,
  stat: Sum, unit: Count}}]"""
EXPERIMENT = """experiment: {duration: 1h, templates: [{name: base, specRef: stable, weight: 5},
  {name: new, specRef: canary, weight: 5}]}"""
SCALER = """\
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: scaler}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: cart}
  maxReplicas: 5
"""
METRICS = "AnalysisTemplate.spec.metrics"
ROUTING = "Rollout.spec.strategy.canary.trafficRouting"

# name: (objects beside the Service and Deployment, settings, {Kind.path: value})
FEATURES = {
    "emissary": (ROUTES["emissary"], "", {f"{ROUTING}.ambassador.mappings": ["cart"]}),
    "a new mapping": (
        "",
        "{traffic: emissary, hosts: [shop.test]}",
        {"Mapping.spec": {"hostname": "shop.test", "prefix": "/cart/", "service": "cart:80"}},
    ),
    "nginx": (ROUTES["ingress-nginx"], "", {f"{ROUTING}.nginx": {"stableIngress": "cart"}}),
    "alb": (
        ROUTES["alb"],
        "",
        {
            f"{ROUTING}.alb": {"ingress": "cart", "servicePort": 80},
            "Ingress.spec.rules.0.http.paths.0.backend.service.port": {"name": "use-annotation"},
        },
    ),
    "traefik": (
        ROUTES["traefik"],
        "",
        {
            "IngressRoute.spec.routes.0.services": [{"name": "cart", "kind": "TraefikService"}],
            "TraefikService.spec.weighted.services.1": {
                "name": "cart-canary",
                "port": 80,
                "weight": 0,
            },
        },
    ),
    "gateway api": (
        ROUTES["gateway-api"],
        "",
        {
            "HTTPRoute.spec.rules.0.backendRefs": [
                {"name": "cart", "port": 80, "weight": 100},
                {"name": "cart-canary", "port": 80, "weight": 0},
            ]
        },
    ),
    "istio, all routes": (
        ROUTES["istio"],
        "",
        {
            f"{ROUTING}.istio.virtualServices": [
                {
                    "name": "cart",
                    "routes": ["cart-1"],
                    "tlsRoutes": [{"port": 3000, "sniHosts": ["cart.example.test"]}],
                },
                {"name": "cart-mesh"},
            ],
            "VirtualService.spec.http.0.route": [{"destination": {"host": "help"}}],
            "VirtualService.spec.http.1.route.1": {
                "destination": {"host": "cart-canary.default.svc.cluster.local"},
                "weight": 0,
            },
            "VirtualService.spec.tls.0.route.1.destination.host": "cart-canary",
        },
    ),
    "istio, chosen routes": (
        ROUTES["istio"],
        "virtualServices: [{name: cart-mesh}]",
        {
            f"{ROUTING}.istio.virtualServices": [{"name": "cart-mesh"}],
            "VirtualService.spec.tls.0.route": [{"destination": {"host": "cart"}}],
        },
    ),
    "a weighted experiment": (
        "",
        f"traffic: smi\n{EXPERIMENT}",
        {
            f"{ROUTING}.smi": {},
            "Rollout.spec.strategy.canary.steps.0.experiment.templates.1": {
                "name": "new",
                "specRef": "canary",
                "weight": 5,
            },
        },
    ),
    "pods": (
        "",
        "{traffic: pods, increment: 100, duration: 90s}",
        {
            "Rollout.spec.replicas": 2,
            "Rollout.spec.strategy.canary": {
                "steps": [{"setWeight": 100}, {"pause": {"duration": "90s"}}]
            },
        },
    ),
    "scaling, deadlines, history and notifications": (
        ROUTES["emissary"],
        """{dynamicStableScale: true, progressDeadlineAbort: true, progressDeadlineSeconds: 300,
        abortScaleDownDelaySeconds: 0, successfulRunHistoryLimit: 10,
        unsuccessfulRunHistoryLimit: 0,
        notifications: [{trigger: on-rollout-aborted, service: slack, recipients: [ops, dev]}]}""",
        {
            "Rollout.spec.strategy.canary.dynamicStableScale": True,
            "Rollout.spec.strategy.canary.abortScaleDownDelaySeconds": 0,
            "Rollout.spec.progressDeadlineAbort": True,
            "Rollout.spec.progressDeadlineSeconds": 300,
            "Rollout.spec.analysis": {
                "successfulRunHistoryLimit": 10,
                "unsuccessfulRunHistoryLimit": 0,
            },
            "Rollout.metadata.annotations": {
                "notifications.argoproj.io/subscribe.on-rollout-aborted.slack": "ops;dev"
            },
        },
    ),
    "analysis": (
        ROUTES["emissary"],
        f"""analysis: [{{name: a, min: 0.9, max: 1, {PROMETHEUS}}},
        {{name: b, failureCondition: "result[0] > 5", {GRAPHITE}}},
        {{name: c, max: 0.01, failureLimit: 3, cloudWatch: {{interval: 30m, {QUERIES}}}}}]""",
        {
            "Rollout.spec.strategy.canary.analysis.templates": [{"templateName": "cart-analysis"}],
            f"{METRICS}.0.successCondition": "result[0] >= 0.9 && result[0] <= 1.0",
            f"{METRICS}.1.provider.graphite.query": "target=a.b",
            f"{METRICS}.2.successCondition": "all(result[0].Values, {# <= 0.01})",
            f"{METRICS}.2.provider.cloudWatch.interval": "30m",
        },
    ),
    "blue-green": (
        "",
        f"{{strategy: blue-green, duration: 5m, analysis: [{{name: a, min: 1, {PROMETHEUS}}}]}}",
        {
            "Rollout.spec.strategy.blueGreen.previewService": "cart-preview",
            "Rollout.spec.strategy.blueGreen.autoPromotionSeconds": 300,
            "AnalysisTemplate.spec.metrics.0.count": 5,
        },
    ),
    "blue-green by hand": (
        "",
        "{strategy: blue-green, autoPromote: false}",
        {"Rollout.spec.strategy.blueGreen.autoPromotionEnabled": False},
    ),
    "an autoscaler": (
        SCALER,
        "traffic: pods",
        {"HorizontalPodAutoscaler.spec.scaleTargetRef.kind": "Rollout"},
    ),
    "flagger on traefik": (
        ROUTES["traefik"],
        "{engine: flagger, replicas: 3, increment: 30, duration: 6m}",
        {
            "Canary.spec.provider": "traefik",
            "Canary.spec.service": {
                "port": 80,
                "name": "cart",
                "portName": "http",
                "targetPort": 8080,
            },
            "Canary.spec.analysis": {"interval": "2m", "stepWeights": [30, 60, 90], "threshold": 1},
            "Canary.spec.autoscalerRef.name": "cart",
            "HorizontalPodAutoscaler.spec.minReplicas": 3,
            "IngressRoute.spec.routes.0.services.0.kind": "TraefikService",
        },
    ),
    "flagger on nginx": (
        f"{ROUTES['ingress-nginx']}---\n{SCALER}",
        "engine: flagger",
        {"Canary.spec.ingressRef.name": "cart", "Canary.spec.autoscalerRef.name": "scaler"},
    ),
    "flagger on gateway api": (
        "",
        "{engine: flagger, traffic: gateway-api, gateways: [edge/public], hosts: [shop.test]}",
        {"Canary.spec.service.gatewayRefs": [{"name": "public", "namespace": "edge"}]},
    ),
    "flagger on istio": (
        "",
        "{engine: flagger, traffic: istio, gateways: [edge/public], hosts: [shop.test]}",
        {"Canary.spec.service.hosts": ["shop.test"]},
    ),
    "flagger with metrics and alerts": (
        "",
        f"""{{engine: flagger, traffic: smi, alerts: [{{provider: on-call, severity: error}}],
        analysis: [{{name: a, min: 1, interval: 1h, {PROMETHEUS}}}, {{name: b, max: 5, {GRAPHITE}}},
        {{name: c, max: 0.01, cloudWatch: {{region: eu-west-1, {QUERIES}}}}}]}}""",
        {
            "Canary.spec.analysis.threshold": 1,
            "Canary.spec.analysis.metrics.0.interval": "60m",
            "Canary.spec.analysis.metrics.2.templateRef.name": "cart-c",
            "Canary.spec.analysis.alerts.0.providerRef.name": "on-call",
        },
    ),
    "flagger blue-green": (
        "",
        "{engine: flagger, strategy: blue-green}",
        {
            "Canary.spec.provider": "kubernetes",
            "Canary.spec.analysis": {"interval": "1m", "iterations": 10, "threshold": 1},
        },
    ),
}


def roll(folder, settings, beside=None, tag="2.0"):
    if beside is not None:
        files = {"service.yaml": SERVICE.format(url="x"), "deployment.yaml": DEPLOYMENT}
        write(folder, files | {"beside.yaml": beside})
    settings = msgspec.convert(yamlio.parse(settings, "settings").data or {}, RolloutSettings)
    (service,) = parsed(SERVICE.format(url="x"))
    rollout_plain.apply(
        folder, folder, RolloutRequest(service, ".", "cart", "shop/cart", tag, settings)
    )
    return documents(folder)


def at(objects, path):
    kind, *keys = path.split(".")
    found = next(each for each in objects if each["kind"] == kind)
    for key in keys:
        found = found[int(key) if key.isdigit() else key]
    return found


@pytest.mark.parametrize("feature", FEATURES)
def test_it_is_written_and_a_second_run_changes_nothing(tmp_path, feature):
    beside, settings, expected = FEATURES[feature]
    objects = roll(tmp_path, settings, beside)
    assert {path: at(objects, path) for path in expected} == expected
    assert "replicas" not in one(objects, "Deployment")["spec"]
    assert rules.problems(manifests(objects)) == []
    assert roll(tmp_path, settings) == objects
    assert roll(tmp_path, "") == objects


@pytest.mark.xdist_group("cluster")
def test_a_real_api_server_takes_every_feature(tmp_path, cluster):
    namespace = cluster.namespace()
    for feature, (beside, settings, _) in FEATURES.items():
        objects = roll(tmp_path / feature, settings, beside)
        assert len(cluster.dry_run(objects, namespace)) == len(objects) >= 3


@pytest.mark.xdist_group("cluster")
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


@pytest.mark.parametrize(
    ("duration", "increment", "weights", "pauses"),
    [
        ("9m", 25, [25, 50, 75, 100], [180, 180, 180]),
        ("100s", 30, [30, 60, 90, 100], [34, 33, 33]),
        ("1h30m", 99, [99, 100], [5400]),
        ("1.5m", 50, [50, 100], [90]),
    ],
)
def test_steps(tmp_path, duration, increment, weights, pauses):
    objects = roll(tmp_path, f"{{traffic: pods, duration: {duration}, increment: {increment}}}", "")
    steps = at(objects, "Rollout.spec.strategy.canary.steps")
    assert [step["setWeight"] for step in steps[::2]] == weights
    assert [durations.seconds(step["pause"]["duration"]) for step in steps[1::2]] == pauses


def test_a_rollout_that_a_person_wrote_keeps_what_was_not_asked_about(tmp_path):
    rollout = """\
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: cart}
spec:
  replicas: 4  # enough for Monday
  selector: {matchLabels: {app: cart}}
  template:
    metadata: {labels: {app: cart}}
    spec:
      containers: [{name: cart, image: "shop/cart:1.9@sha256:0000"}]
  strategy:
    canary:
      maxSurge: 1
      steps:
      - setWeight: 10
      - analysis: {templates: [{templateName: smoke}]}
      - pause: {duration: 1h}
"""
    write(tmp_path, {"rollout.yaml": rollout})
    roll(tmp_path, "{increment: 50, duration: 2m}")
    assert [file.name for file in tmp_path.iterdir()] == ["rollout.yaml"]
    wanted = rollout.replace("1.9@sha256:0000", "2.0").replace("10", "50").replace("1h", "2m")
    assert (tmp_path / "rollout.yaml").read_text() == wanted + "      - setWeight: 100\n"


def test_the_strategy_can_change_but_not_the_engine(tmp_path):
    roll(tmp_path, "", ROUTES["emissary"])
    assert list(at(roll(tmp_path, "strategy: blue-green"), "Rollout.spec.strategy")) == [
        "blueGreen"
    ]
    with pytest.raises(RingkitError, match="already hands these pods to Argo"):
        roll(tmp_path, "engine: flagger")


def test_another_workloads_object_of_the_same_name_is_not_taken_over(tmp_path):
    theirs = SCALER.replace("name: cart", "name: worker").replace("name: scaler", "name: cart")
    with pytest.raises(RingkitError, match="HorizontalPodAutoscaler cart is not for Deployment"):
        roll(tmp_path, "{engine: flagger, strategy: blue-green}", theirs)


@pytest.mark.parametrize(
    ("beside", "settings", "cause"),
    [
        ("", "", "No route that is at hand leads to Service cart"),
        ("emissary alb", "", "Routes of emissary and alb lead"),
        ("", "traffic: traefik", "No IngressRoute beside"),
        ("alb", "{traffic: alb, routes: [carts]}", "Did you mean 'cart'"),
        ("emissary", "engine: flagger", "Flagger cannot shift traffic with emissary"),
        ("istio", "engine: flagger", "Flagger writes its own route"),
        ("traefik", "{engine: flagger, duration: 20s}", "too few for 3 step"),
        ("traefik", "{engine: flagger, dynamicStableScale: true}", "no counterpart in Flagger"),
        ("traefik", "alerts: [{provider: a}]", "no counterpart in Argo"),
        ("traefik", "hosts: [a.test]", "hosts does not apply to traefik"),
        ("traefik", EXPERIMENT, "weighted experiment, which needs SMI"),
        ("", "{traffic: pods, dynamicStableScale: true}", "dynamicStableScale needs"),
        ("", "{traffic: pods, abortScaleDownDelaySeconds: 5}", "does nothing unless a router"),
        ("", "{strategy: blue-green, increment: 5}", "does not apply to a blue-green"),
        ("alb", "analysis: [{name: a, min: 1}]", "must have one source"),
        ("alb", f"analysis: [{{name: a, {GRAPHITE}}}]", "what passes"),
        ("alb", f"analysis: [{{name: a, min: 2, max: 1, {GRAPHITE}}}]", "can never pass"),
        ("istio", "virtualServices: [{name: cart, routes: [x]}]", "no HTTP route named x"),
    ],
)
def test_what_cannot_work_is_refused_and_nothing_is_written(tmp_path, beside, settings, cause):
    with pytest.raises(RingkitError, match=cause):
        roll(tmp_path, settings, "---\n".join(ROUTES[name] for name in beside.split()))
    assert (tmp_path / "deployment.yaml").read_text() == DEPLOYMENT
    assert len(list(tmp_path.iterdir())) == 3


def test_days_are_respelled_for_argo(tmp_path):
    settings = f"""{{traffic: smi, duration: 3d, {EXPERIMENT.replace("1h", "1d")},
      analysis: [{{name: a, max: 1, interval: 1d, cloudWatch: {{interval: 0.5d, {QUERIES}}}}}]}}"""
    objects = roll(tmp_path, settings, "")
    steps, metric = at(objects, "Rollout.spec.strategy.canary.steps"), at(objects, f"{METRICS}.0")
    assert steps[0]["experiment"]["duration"] == steps[2]["pause"]["duration"] == "1440m"
    assert (metric["interval"], metric["provider"]["cloudWatch"]["interval"]) == ("1440m", "720m")
