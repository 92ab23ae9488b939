"""Gates, against a real registry and a real Prometheus."""

import time

from tests.support.prometheus import running_prometheus
from tests.support.registry import running_registry
from tests.support.shell import write
from tests.support.world import prebuilt

PROMOTE = ("promote", "cart", "--from", "canary")


def gated(sh, gates, *release, env=()):
    """A world whose canary is ahead of its gated main."""
    world = prebuilt(sh, "cart", settings="order: [canary, main]\n", shipped=["main"])
    sh.env.update(env)
    world.ship("cart", "canary", None, *release)
    world.settings = (world.pull() / "ringkit.yaml").read_text()
    set_gates(world, gates)
    return world


def set_gates(world, gates):
    world.edit({"ringkit.yaml": f"{world.settings}gates:\n  main: {gates}\n"})


def refusal(sh):
    return sh.json(*PROMOTE, code=1)["error"]["cause"]


def hours_ago(hours):
    return {"GIT_COMMITTER_DATE": f"{int(time.time()) - hours * 3600} +0000"}


def test_a_build_must_soak_in_the_ring_before(sh):
    world = gated(sh, "{soak: 2h}", env=hours_ago(4))  # no soak starts before the merge
    assert "cart/canary is not published" in refusal(sh)
    world.publish(env=hours_ago(1))
    assert "for 60 minutes of the 2h" in refusal(sh)
    world.ship("cart", "canary")
    assert "not this build" in refusal(sh)
    world.publish(env=hours_ago(3))
    world.ship("cart", "other")
    world.publish()  # another ring's publish does not restart the clock
    proposal = sh.json(*PROMOTE)
    assert sh.json("check", cwd=world.checkout(proposal))["ok"] is True
    world.merge(proposal)

    world.push("cart", "main", {"hotfix": "1"})
    assert "[gate-failed]" in world.release("cart", code=1)["error"]["cause"]
    world.edit(
        {"ringkit.yaml": lambda text: text + "branches: [{match: main, rings: [main, canary]}]"}
    )
    world.release("cart", code=1)
    assert list(world.pulls()) == ["release/cart/canary"]
    back = sh.json("rollback", "cart", "main")
    assert sh.json("check", cwd=world.checkout(back))["ok"] is True


def test_neither_a_hand_edit_nor_relaxed_settings_skip_a_gate(sh):
    world = gated(sh, "{soak: 2h}")
    world.publish()
    hld = world.pull()
    sneaked = "subcomponents: {cart-main: {config: {image: {tag: cart-canary-2}}}}"
    sh.git(hld, "checkout", "-q", "-b", "mine")
    write(hld, {"ringkit.yaml": world.settings, "cart/config/prod.yaml": sneaked})
    sh.commit(hld, push=False)
    (finding,) = sh.json("check", cwd=hld, code=1)["errors"]
    assert (finding["code"], finding["file"]) == ("gate-failed", "cart/component.yaml")
    write(hld, {"ringkit.yaml": world.settings + "checks: {allow: [{code: gate-failed}]}\n"})
    assert "not a code that can be allowed" in sh.ringkit("check", cwd=hld, code=1).stderr
    sh.git(hld, "checkout", "-q", ".")

    sh.ringkit(*PROMOTE, "--override", " ", code=2)
    proposal = sh.json(*PROMOTE, "--override", "outage [skip ci]")
    assert "**Override:** `outage" in proposal["body"]
    checked = sh.json("check", cwd=world.checkout(proposal))
    assert (checked["ok"], checked["overrides"]) == (True, ["cart/main: outage [skip ci]"])
    assert "[skip ci]" not in sh.git(hld, "log", "-1", "--format=%B")


def test_the_image_must_be_there_with_its_digest(sh):
    with running_registry() as registry:
        image = f"{registry.host}/cart"
        digest = registry.push("cart", "elsewhere", "one")
        world = gated(sh, "{image: true}", "--image", image, "--digest", digest)
        assert "is not in its registry" in refusal(sh)
        registry.crane("tag", f"{image}:elsewhere", "cart-canary-2")
        proposal = sh.json(*PROMOTE)
        moved = registry.push("cart", "cart-canary-2", "two")
        (finding,) = sh.json("check", cwd=world.checkout(proposal), code=1)["errors"]
        assert f"now has the digest {moved}" in finding["message"]
    assert "gate failed" in refusal(sh)


def test_a_query_must_have_data_within_its_threshold(sh):
    with running_prometheus() as url:

        def gate(query, bounds="max: 0.01"):
            return f"{{prometheus: [{{url: '{url}', query: '{query}', {bounds}}}]}}"

        world = gated(sh, gate('errors{service="$service", ring="$ring"}'))
        assert "cart/canary is not published" in refusal(sh)
        world.publish()
        assert 'errors{service="cart", ring="canary"} has no data' in refusal(sh)
        for gates, why in (
            (gate("vector(0) / 0"), "has no data"),
            (gate("vector(0.25)"), "gives 0.25, above 0.01"),
            (gate("vector(3)", "min: 10"), "gives 3, below 10"),
        ):
            set_gates(world, gates)
            assert why in refusal(sh)
        set_gates(world, gate("vector(0.001)"))
        assert sh.json(*PROMOTE)["outcome"] == "opened"
    assert "gate failed" in refusal(sh)
