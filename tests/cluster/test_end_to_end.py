"""From a pushed branch to an answered request."""

import re
from functools import partial
from urllib.parse import urlsplit

import pytest

from ringkit import yamlio
from tests.support.cluster import eventually
from tests.support.programs import program
from tests.support.shell import shared, write
from tests.support.waves import INIT, RINGS, everywhere
from tests.support.world import image_of, objects_in, prebuilt

pytestmark = pytest.mark.xdist_group("cluster")

DEPLOYMENT = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Values.serviceName }}-{{ .Values.majorVersion }}-{{ .Values.ringName }}
spec:
  selector:
    matchLabels: &labels
      service: {{ .Values.serviceName }}
      version: {{ .Values.majorVersion }}
      branch: {{ .Values.ringName }}
  template:
    metadata:
      labels: *labels
    spec:
      containers:
        - name: app
          image: {{ .Values.image.repository }}:{{ .Values.image.tag }}
"""


def test_traefik_sends_each_group_to_its_ring_and_flux_takes_the_folder(sh, cluster):
    world = prebuilt(sh, "shop")
    world.ship("shop", "main")
    world.ship("shop", "feature/x")
    world.publish()
    published, namespace = world.published(), cluster.namespace()
    cluster.apply(world.manifests / "prod", namespace)
    for ring in ("main", "feature-x"):
        cluster.attach(f"shop-v1-{ring}", namespace)

    def answer(path="/shop/v1/items", **headers):
        reply = cluster.request(path, headers=headers)
        return reply.backend, reply.path

    eventually(lambda: answer(group="feature-x") == ("shop-v1-feature-x", "/items"))
    eventually(lambda: answer() == ("shop-v1-main", "/items"))
    assert answer(group="unknown") == ("shop-v1-main", "/items")
    assert answer("/shop/v10/items", group="feature-x") == (None, None)
    cluster.delete(
        [each for each in published.values() if each["kind"] == "IngressRoute"], namespace
    )

    (sync,) = (world.hld / "sync").iterdir()
    documents = [each.data for each in yamlio.parse_all(sync.read_text(), sync.name)]
    (kustomization,) = (each for each in documents if each["kind"] == "Kustomization")
    write(sh.root, {"kustomization-of-flux.yaml": yamlio.dump(kustomization)})
    built = sh.run(
        *(
            program("flux"),
            "build",
            "kustomization",
            kustomization["metadata"]["name"],
            "--dry-run",
        ),
        *("--path", world.manifests / "prod", "--kustomization-file", "kustomization-of-flux.yaml"),
    )
    assert (
        objects_in(write(sh.root / "built", {"all.yaml": built.stdout})).keys() == published.keys()
    )


def test_a_preview_answers_at_its_own_host_and_an_inner_call_stays_in_its_ring(sh, cluster):
    world = prebuilt(sh, "shop", "pay", shipped=("main",), init=INIT)
    previews = RINGS | {"*": RINGS["*"] | {"previewHost": "{service}-{ring}.example.test"}}
    hosts = {"hosts": ["staging.example.test"], "internalHosts": ["router.edge.svc"]}
    world.configure(rings=previews, router={"type": "traefik", "stableServices": True, **hosts})
    world.ship("pay", "main")
    world.push("shop", "feature/x")
    proposal = world.release("shop")
    world.merge(proposal)
    assert [sorted(each) for each in everywhere(world, "shop")] == [
        ["feature-x", "staging"],
        [],
        [],
    ]
    published, namespace = world.published("staging"), cluster.namespace()
    cluster.apply(world.manifests / "staging", namespace)
    for name in ("shop-v1-staging", "shop-v1-feature-x", "pay-v1-staging"):
        cluster.attach(name, namespace)

    def answer(host, path, **headers):
        reply = cluster.request(path, headers={"Host": host, **headers})
        return reply.backend, reply.path

    url = urlsplit(proposal["url"])
    eventually(lambda: answer(url.netloc, f"{url.path}/items") == ("shop-v1-feature-x", "/items"))
    eventually(lambda: answer(url.netloc, "/items") == ("shop-v1-feature-x", "/items"))
    eventually(lambda: answer("staging.example.test", "/shop/v1/")[0] == "shop-v1-staging")
    for service, ring in (("shop", "feature-x"), ("pay", "staging")):
        asked = partial(answer, "router.edge.svc", f"/{service}/v1/a", group="feature-x")
        wanted = (f"{service}-v1-{ring}", "/a")
        eventually(lambda asked=asked, wanted=wanted: asked() == wanted)
    pods = published["Deployment/shop-v1-staging"]["spec"]["template"]["metadata"]["labels"]
    assert published["Service/shop-v1"]["spec"]["selector"].items() <= pods.items()
    cluster.delete(
        [each for each in published.values() if each["kind"] == "IngressRoute"], namespace
    )


def test_the_example_of_bedrocks_guide_takes_a_release(sh, cluster):
    guide = next(shared("seeds").glob("002*")).read_text()

    def listing(first):
        return re.search(rf"^{re.escape(first)}\n.*?\n(?=\n)", guide, re.M | re.S)[0]

    values = "deploy: true\napplication: {ports: [80]}\nimage: {repository: r/hello, tag: latest}\n"
    chart = {
        "Chart.yaml": "{apiVersion: v2, name: hello-ring, version: 1.0.0}",
        "values.yaml": values,
        "templates/ring.yaml": listing("# Source: hello-ring/templates/ring.yaml"),
        "templates/deployment.yaml": DEPLOYMENT,
    }
    sh.repository("charts", chart)
    component = (
        f"{{name: hello-rings, type: helm, method: git, source: {sh.root / 'charts.git'}, path: .}}"
    )
    source = sh.repository(
        "hello", {"ring/component.yaml": component, "ring/config/common.yaml": listing("config:")}
    )
    for branch in ("featurea", "featureb"):
        sh.git(source, "checkout", "-q", "-b", branch)
        sh.commit(source, message=branch)
    url = re.search(r"source: (https://\S+)", guide)[1]
    sh.git(sh.root, "config", "--global", f"url.{sh.root / 'hello.git'}.insteadOf", url)

    root = listing("name: hello-rings-cluster")
    files = {
        "hello-rings/component.yaml": listing("name: hello-rings"),
        "ring-operator/component.yaml": "name: ring-operator",
    }
    hld = sh.repository("hld", {"component.yaml": root, **files})
    error = sh.json("generate", cwd=hld, code=1)["error"]
    assert (error["file"], error["line"]) == ("component.yaml", 4)

    write(hld, {"component.yaml": re.sub(r"(?m)^ (?=\w)", "  ", root)})
    manifests = sh.repository("manifests")
    sh.ringkit("init", "hld", "--manifests", "manifests.git", "--router", "traefik")
    sh.commit(hld)
    sh.env["RINGKIT_HLD"] = str(sh.root / "hld.git")
    for branch in ("featurea", "main"):
        sh.git(source, "checkout", "-q", branch)
        sh.ringkit("pr", "merge", sh.json("release", "--build-id", "7", cwd=source)["pr"]["id"])
    sh.git(hld, "pull", "-q", "origin", "main")
    sh.ringkit("materialize", cwd=hld)
    sh.git(manifests, "pull", "-q", "origin", "main")
    published = objects_in(manifests / "prod")
    assert (
        image_of(published["Deployment/hello-rings-v1-featurea"])
        == "r/hello:hello-rings-featurea-7"
    )
    ring = published["Ring/hello-rings-v1-featurea"]
    assert ring["metadata"]["annotations"]["rings.microsoft.com/buildId"] == "7"
    assert published["Ring/hello-rings-v1-main"]["spec"]["routing"]["group"] == {"name": "*"}
    assert len(cluster.dry_run(list(published.values()), cluster.namespace())) == len(published)
