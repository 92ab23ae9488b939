"""A repository with a chart, for `ringkit rollout` to change."""

from tests.support.programs import program
from tests.support.shell import write
from tests.support.workloads import DEPLOYMENT, SERVICE, parsed

CHART = {
    "Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n",
    "values.yaml": "replicaCount: 2\nproxy: {tag: '1.9'}\napp: {image: shop/cart, tag: '1.9'}\n",
    "templates/service.yaml": SERVICE.format(url="x"),
    "templates/deployment.yaml": DEPLOYMENT.replace(
        "name: cart\n", "name: {{ .Release.Name }}-web\n", 1
    )
    .replace("replicas: 2", "replicas: {{ .Values.replicaCount }}")
    .replace("cart:1.9", "cart:{{ .Values.app.tag }}")
    .replace("proxy:1.9", "proxy:{{ .Values.proxy.tag }}"),
}
STEPS = ("--duration", "10m", "--increment", "25", "--replicas", "3")


def repository(sh, files, url=None):
    """The checkout `app` with these files under deploy/, and service.yaml to point at it."""
    write(sh.root, {"service.yaml": SERVICE.format(url=url or sh.root / "app.git")})
    return sh.repository("app", {f"deploy/{name}": text for name, text in files.items()}, url)


def proposed(sh, checkout, result):
    sh.git(checkout, "fetch", "-q", "origin", result["pr"]["branch"])
    sh.git(checkout, "checkout", "-q", "FETCH_HEAD")
    return checkout / "deploy"


def rendered(sh, chart, *options, helm="helm"):
    return parsed(sh.run(program(helm), "template", "shop", chart, *options).stdout)
