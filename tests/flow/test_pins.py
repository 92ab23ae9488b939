"""A release pins everything that it renders."""

import json
import shutil

from tests.support.file_servers import serving_files
from tests.support.registry import running_registry
from tests.support.shell import write
from tests.support.world import files_in, prebuilt

PINS = ".ringkit/pins/cart/{}.json"


def with_shared_chart(sh):
    """cart takes its chart from the default branch of a chart repository."""
    world = prebuilt(sh, "cart")
    source = world.source("cart")
    charts = sh.repository("charts", files_in(source / "ring/chart"))
    shutil.rmtree(source / "ring/chart")
    component = f"{{name: cart, type: helm, method: git, source: '{sh.root}/charts.git'}}"
    world.ship("cart", "main", {"ring/component.yaml": component})
    return world, charts


def push_chart(sh, charts, word):
    name = "{{ .Values.ringName }}"
    text = f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata: {{chart: {word}}}\n"
    return sh.commit(charts, {"templates/word.yaml": text})


def words(world):
    world.publish("--full")
    maps = (each for name, each in world.published().items() if name.startswith("ConfigMap/"))
    return {each["metadata"]["name"]: each["data"]["chart"] for each in maps}


def test_a_push_to_a_chart_repository_changes_no_ring_until_its_next_release(sh):
    world, charts = with_shared_chart(sh)
    first = push_chart(sh, charts, "first")
    assert words(world) == {}
    assert world.release("cart")["outcome"] == "unchanged"

    world.push("cart", "canary")
    proposal = world.release("cart")
    assert first[:10] in proposal["body"]
    push_chart(sh, charts, "second")
    assert world.release("cart")["outcome"] == "unchanged"
    checked = sh.json("check", cwd=world.checkout(proposal))
    assert (checked["ok"], checked["warnings"]) == (True, [])
    world.merge(proposal)
    assert words(world) == {"canary": "first"}

    world.merge(sh.json("promote", "cart", "--from", "canary", "--to", "main"))
    world.ship("cart", "canary")
    assert words(world) == {"canary": "second", "main": "first"}
    world.merge(sh.json("rollback", "cart", "canary"))
    world.merge(sh.json("rollback", "cart", "main"))
    assert words(world) == {"canary": "first"}
    world.merge(sh.json("retire", "cart", "canary"))
    assert not (world.pull() / PINS.format("canary")).exists()


def test_a_chart_range_and_a_url_stay_as_they_were_released(sh):
    world = prebuilt(sh, "cart")
    chart = write(sh.root / "chart", files_in(world.source("cart") / "ring/chart"))
    name = "{{ .Values.ringName }}"

    def package(version, word):
        text = f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n  chart: {word}"
        about = f"{{apiVersion: v2, name: web, version: {version}}}"
        write(chart, {"templates/word.yaml": text, "Chart.yaml": about})
        sh.run("helm", "package", "-d", "www", chart)
        sh.run("helm", "repo", "index", "www")

    def serve(word):
        text = (
            f"{{apiVersion: v1, kind: ConfigMap, metadata: {{name: url}}, data: {{chart: {word}}}}}"
        )
        write(sh.root, {"www/plain.yaml": text})

    package("1.0.0", "first")
    serve("first")
    with serving_files(sh.root / "www") as url:
        plain = f"{{name: url, type: static, method: http, source: '{url}/plain.yaml'}}"
        component = (
            f"{{name: cart, type: helm, method: helm, source: '{url}', path: web, version: ^1.0,"
            f" subcomponents: [{plain}]}}"
        )
        world.ship("cart", "main", {"ring/component.yaml": component})
        package("1.1.0", "second")
        assert words(world) == {"main": "first", "url": "first"}

        serve("second")
        assert words(world) == {"main": "first", "url": "first"}
        refused = sh.json("generate", "prod", cwd=world.hld, code=1)
        assert "has changed since the build" in refused["error"]["cause"]
        world.ship("cart", "main")
        assert words(world) == {"main": "second", "url": "second"}


def test_a_pin_that_is_moved_by_hand_shows_in_the_diff_and_a_damaged_file_is_named(sh):
    world, charts = with_shared_chart(sh)
    world.publish()
    path = PINS.format("main")
    pins = json.loads((world.hld / path).read_text())
    assert (pins["version"], len(pins["pins"])) == (1, 1)
    pins["pins"][0]["resolved"] = push_chart(sh, charts, "later")
    write(world.hld, {path: json.dumps(pins)})
    assert "ConfigMap main" in sh.ringkit("diff", cwd=world.hld).stdout

    world.edit({path: '{"version": 1, "commit": "x", "pins": []}'})
    assert world.publish(code=1)["error"]["file"] == path
    world.ship("cart", "main")
    assert words(world) == {"main": "later"}


def test_a_release_pins_the_registrys_digest_where_an_image_gate_lies_ahead(sh):
    settings = "order: [canary, main]\ngates: {main: {image: true}}\n"
    world = prebuilt(sh, "cart", shipped=("main",))
    world.edit({"ringkit.yaml": lambda text: text + settings})
    with running_registry() as registry:
        image = f"{registry.host}/cart"
        digest = registry.push("cart", "cart-canary-2")
        world.ship("cart", "canary", None, "--image", image)
        assert world.values("cart", "canary")["image"]["digest"] == digest
        world.ship("cart", "other", None, "--image", image)
        assert "digest" not in world.values("cart", "other")["image"]

        assert registry.push("cart", "cart-canary-2", "pushed again") != digest
        refused = sh.json("promote", "cart", "--from", "canary", code=1)
        assert "not the pinned" in refused["error"]["cause"]
