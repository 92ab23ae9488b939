"""HLDs and manifest repositories as Bedrock left them."""

import pytest

from tests.support.kit import (
    GIT,
    chart,
    from_git,
    git_chart,
    listing,
    local_chart,
    marks,
    plain,
    values,
)
from tests.support.world import files_in, image_of, load

_WORKLOAD = """\
{{- $name := printf "%s-%s-%s" .Values.serviceName .Values.majorVersion .Values.ringName }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
spec:
  selector:
    matchLabels: {app: {{ $name }} }
  template:
    metadata:
      labels:
        app: {{ $name }}
        service: {{ .Values.serviceName }}
        version: {{ .Values.majorVersion }}
        branch: {{ .Values.ringName }}
    spec:
      containers:
      - name: app
        image: "{{ .Values.image.repository }}:{{ .Values.image.tag }}"
---
apiVersion: rings.microsoft.com/v1alpha1
kind: Ring
metadata:
  name: {{ $name }}
  buildId: {{ .Values.buildId }}
spec:
  deploy: true
  routing:
    service: {{ .Values.serviceName }}
    version: {{ .Values.majorVersion }}
    branch: {{ .Values.ringName }}
    group: {{ .Values.group }}
    ports: [80]
"""
_IDENTITY = "{serviceName: cart, majorVersion: v1, ringName: main, group: CORE}"
_IMAGE = "{image: {repository: registry.example.test/cart, tag: cart-main-1}, branchName: main}"
_RING = "{name: cart-main, type: %s, method: git, source: '%s/cart', path: %s, branch: main}"
_OPERATOR = {
    "ring-operator/component.yaml": listing(
        {"name": "ring", "type": "static", "path": "ring"}, name="ring-operator"
    ),
    "ring-operator/ring/operator.yaml": plain("operator"),
}


def ring_chart(folder):
    return {
        f"{folder}/Chart.yaml": "apiVersion: v1\nname: web\nversion: 1.0.0\n",
        f"{folder}/values.yaml": "image: {repository: nginx, tag: stable}\n",
        f"{folder}/templates/all.yaml": _WORKLOAD,
    }


# The source's files; the entry's type and path; where its values go, around %s.
SHAPES = {
    "chart in another repository": (
        {"ring/component.yaml": listing(**git_chart("web", path="web"))},
        ("component", "ring"),
        "{config: %s}",
    ),
    "type helm for the ring folder": (
        {"ring/component.yaml": listing(**git_chart("web", path="web"))},
        ("helm", "ring"),
        "{config: %s}",
    ),
    "nested chart": (
        {
            "ring/component.yaml": listing(local_chart("web"), name="cart"),
            **ring_chart("ring/chart"),
        },
        ("component", "ring"),
        "{subcomponents: {web: {config: %s}}}",
    ),
    "umbrella chart": (
        {
            "ring/component.yaml": listing(**local_chart("cart")),
            "ring/chart/Chart.yaml": "apiVersion: v2\nname: top\nversion: 1.0.0\n",
            **ring_chart("ring/chart/charts/web"),
        },
        ("component", "ring"),
        "{config: {web: %s}}",
    ),
    "chart folder": (
        ring_chart("chart") | {"chart/values.yaml": _IDENTITY},
        ("helm", "chart"),
        "{config: %s}",
    ),
}


def layout_a(kit, shape):
    """Returns the source checkout and the HLD's files."""
    files, (kind, path), around = SHAPES[shape]
    own = {"ring/config/common.yaml": around % _IDENTITY} if path == "ring" else {}
    kit.repository("charts", ring_chart("web"))
    top = (
        {"name": name, "type": "component", "source": name} for name in ("cart", "ring-operator")
    )
    return kit.repository("cart", files | own), {
        "component.yaml": listing(*top),
        "cart/component.yaml": f"name: cart\nsubcomponents:\n- {_RING % (kind, GIT, path)}\n",
        "cart/config/common.yaml": f"subcomponents:\n  cart-main: {around % _IMAGE}\n",
        **_OPERATOR,
    }


def images(files):
    found = (each for documents in files.values() for each in documents)
    return {o["metadata"]["name"]: image_of(o) for o in found if o["kind"] == "Deployment"}


def release(kit, source, build):
    hld = ("--hld", kit.sh.root / "hld.git")
    made = kit.sh.json("release", *hld, "--service", "cart", "--build-id", build, cwd=source)
    kit.sh.git(kit.hld, "pull", "-q", "--ff-only", "origin", made["pr"]["branch"])
    kit.sh.git(kit.hld, "push", "-q", "origin", "main")


@pytest.mark.parametrize("shape", SHAPES)
def test_release_works_on_layout_a_as_found(kit, sh, shape):
    source, files = layout_a(kit, shape)
    sh.repository("hld", files)
    commits = [sh.commit(source, {"src/app": "2"})]
    release(kit, source, 2)
    commits += [kit.branch(source, "canary", {"src/app": "3"})]
    release(kit, source, 3)
    assert images(kit.generate(None, "prod")) == {
        "cart-v1-main": "registry.example.test/cart:cart-main-2",
        "cart-v1-canary": "registry.example.test/cart:cart-canary-3",
    }
    assert kit.stderr == ""
    entries = load(kit.hld / "cart/component.yaml")["subcomponents"]
    assert [entry["version"] for entry in entries] == commits[::-1]


def test_a_ring_that_is_listed_twice_is_retired_whole(kit, sh):
    source, files = layout_a(kit, "chart in another repository")
    kit.branch(source, "old", {})
    entry = f"- {_RING.replace('main', 'old') % ('component', GIT, 'ring')}\n"
    config = "  cart-old: {config: {ringName: old, group: old}}\n"
    twice = {
        "cart/component.yaml": files["cart/component.yaml"] + entry * 2,
        "cart/config/common.yaml": files["cart/config/common.yaml"] + config,
    }
    sh.repository("hld", files | twice)
    made = sh.json("retire", "cart", "old", "--hld", sh.root / "hld.git")
    sh.git(kit.hld, "pull", "-q", "--ff-only", "origin", made["pr"]["branch"])
    assert {name: (kit.hld / name).read_text() for name in files} == files


def test_a_tag_that_older_tools_kept_at_the_root_renders_and_stops_a_release(kit, sh):
    source, files = layout_a(kit, "chart in another repository")
    old = "subcomponents:\n  cart:\n    subcomponents:\n      cart-main:\n"
    sh.repository(
        "hld", files | {"config/common.yaml": f"{old}        config: {{image: {{tag: old}}}}"}
    )
    assert images(kit.generate()) == {"cart-v1-main": "registry.example.test/cart:old"}
    said = sh.ringkit("release", "--hld", kit.sh.root / "hld.git", cwd=source, code=1).stderr
    assert (
        "config/common.yaml:5: subcomponents.cart.subcomponents.cart-main.config.image.tag" in said
    )


def test_a_cluster_may_point_at_one_hld_for_each_service(kit):
    _, files = layout_a(kit, "chart in another repository")
    kit.repository(
        "cart-hld",
        {name.removeprefix("cart/"): files[name] for name in files if name.startswith("cart/")},
    )
    kit.publish({"component.yaml": listing(from_git("cart", "cart-hld"))})
    assert kit.published().keys() == {"cart/cart-main/web"}
    assert not kit.publish()["changed"]


def test_init_adds_what_is_missing_and_changes_no_object(kit, sh):
    kit.write(layout_a(kit, "chart in another repository")[1] | {"azure-pipelines.yml": "old"})
    before, objects = files_in(kit.hld), kit.generate()
    arguments = ("init", "hld", "--manifests", kit.manifests, "--ci", "azure")
    written = sh.json(*arguments)["written"]
    after = files_in(kit.hld)
    assert {name for name in before if after[name] != before[name]} == {"component.yaml"}
    assert after["component.yaml"].startswith(before["component.yaml"])
    assert "ringkit.yaml" in written
    rendered = kit.generate()
    assert [each["kind"] for each in rendered.pop("ring-crd")] == ["CustomResourceDefinition"]
    assert rendered == objects
    assert not sh.json(*arguments)["changed"]


def test_the_first_publish_takes_over_its_files_and_lists_the_rest(kit, sh):
    entries = [local_chart("same"), local_chart("other")]
    kit.generate({"component.yaml": listing(*entries), **chart("chart", "now")}, "prod")
    made = files_in(kit.hld / "generated")
    theirs = {
        "prod/same.yaml": b"---\n\n" + made["prod/same.yaml"],
        "prod/other.yaml": made["prod/other.yaml"].replace(b"now", b"then"),
        "prod/cluster.yaml": b"",
        "prod/removed/app.yaml": plain("removed").encode(),
        "staging/app.yaml": plain("staging").encode(),
    }
    sh.repository("manifests", theirs)
    said = kit.run("diff", "--manifests", kit.manifests).stdout
    assert "other-probe" in said and "same-probe" not in said
    result = kit.publish()
    assert result["takenOver"] == ["prod/other.yaml", "prod/same.yaml"]
    assert len(result["differing"]) == 1 and "other-probe" in result["differing"][0]
    assert result["leftovers"] == ["prod/cluster.yaml", "prod/removed/app.yaml"]

    assert kit.publish({"component.yaml": listing(entries[0])})["deleted"] == ["prod/other.yaml"]
    left = files_in(kit.clone())
    assert all(left[name] == theirs[name] for name in (*result["leftovers"], "staging/app.yaml"))


def test_layout_b_renders_and_publishes(kit):
    def down(name, path):
        return {"name": name, "type": "component", "method": "local", "path": f"./{path}"}

    kit.repository("charts", chart("chart", "chart"))
    ring = "acme/shop/cart-folder/master"
    files = {
        "component.yaml": listing(down("shop", "acme/shop"), type="static", path="base"),
        "base/namespace.yaml": plain("base", "base"),
        "config/PROD.yaml": "subcomponents: {shop: {subcomponents: {cart: {subcomponents: "
        "{master: {subcomponents: {chart: {config: {image: {tag: root}}}}}}}}}}",
        "acme/shop/component.json": '{"name": "acme/shop", "subcomponents": '
        '[{"name": "cart", "method": "local", "path": "./cart-folder"}]}',
        "acme/shop/access.yaml": f"'{GIT}/charts': ACCESS_TOKEN_SECRET\n",
        "acme/shop/config/common.yaml": "",
        "acme/shop/cart-folder/component.yaml": listing(down("master", "master"), name="inner"),
        "acme/shop/cart-folder/config/common.yaml": "{}\n",
        f"{ring}/component.yaml": listing(
            git_chart("chart", branch="main"),
            {"name": "static", "generator": "static", "method": "local", "path": "./static"},
        ),
        f"{ring}/config/EAST.yaml": "subcomponents: {chart: {config: {zone: east}}}",
        f"{ring}/config/common.yaml": "subcomponents:\n  chart:\n    config:\n"
        "      zone: none\n      zone: none\n      image: {repository: cart, tag: ring}\n",
        f"{ring}/static/ingress-route.yaml": plain("route", "route"),
        f"{ring}/static/middlewares.yaml": plain("strip", "strip"),
    }
    kit.publish(files, env={"FAB_ENVS": "PROD EAST", "ACCESS_TOKEN_SECRET": "a-token"})
    found = kit.published("PROD-EAST")
    place = "shop/cart/master"
    assert marks(found) == {
        "cluster": "base",
        f"{place}/chart": "chart",
        f"{place}/static": "route strip",
    }
    assert values({"chart": found[f"{place}/chart"]})["chart"] == {
        "image": {"repository": "cart", "tag": "root"},
        "zone": "east",
    }
