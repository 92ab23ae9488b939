"""Results keep their words, logs hide every likely secret, and no credential is committed."""

import pytest

from tests.support.world import prebuilt

TOKEN = "made-up-token-0123456789"


def everything_in(sh, repository):
    return sh.git(sh.root / repository, "log", "--all", "-p")


def test_a_name_that_is_also_some_other_programs_key_stays_in_results(sh):
    world = prebuilt(sh, "payments")
    world.push("payments", "main")
    output = sh.root / "output"
    sh.env |= {"SONAR_PROJECT_KEY": "payments", "RINGKIT_OUTPUT": str(output)}
    source = world.source("payments")
    assert sh.ringkit("tag", "--build-id", "7", cwd=source).stdout == "payments-main-7\n"
    assert "tag=payments-main-7\n" in output.read_text()
    proposal = world.release("payments")
    assert proposal["pr"]["id"] == "release/payments/main"
    assert "***" not in everything_in(sh, "hld.git") + sh.ringkit("status").stdout
    assert "payments" not in sh.ringkit("retire", "payments", "x", code=1).stderr

    own = {"RINGKIT_REGISTRY_PASSWORD": "payments"}
    assert "RINGKIT_REGISTRY_PASSWORD" in sh.ringkit("tag", cwd=source, env=own, code=1).stderr


@pytest.mark.parametrize("variable", ["RINGKIT_TOKEN", "RINGKIT_PROMETHEUS_TOKEN", "VENDOR_LOGIN"])
def test_a_credential_of_ringkits_is_never_committed(sh, variable):
    world = prebuilt(sh, "cart", shipped=("main",))
    published = world.publish()["commit"]
    world.edit({"access.yaml": "https://git.example.test/vendor: VENDOR_LOGIN\n"})
    sh.env[variable] = TOKEN
    world.push("cart", "main", message=f"Use {TOKEN}")
    proposal = world.release("cart", "--override", f"Checked with {TOKEN}")
    assert "Checked with ***" in proposal["body"]
    summary = sh.root / "summary"
    runner = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(summary)}
    assert sh.json("check", cwd=world.checkout(proposal), env=runner)["ok"]
    sh.ringkit("diff", cwd=world.hld, env=runner)
    assert "Use ***" in summary.read_text()
    assert TOKEN not in summary.read_text()
    world.merge(proposal)

    refused = sh.json("route", "cart", "main", "--match", f'header("a", "{TOKEN}")', code=1)
    assert variable in refused["error"]["cause"]
    assert variable in world.release("cart", "--build-id", TOKEN, code=1)["error"]["cause"]
    leak = f"{{apiVersion: v1, kind: ConfigMap, metadata: {{name: a}}, data: {{a: {TOKEN}}}}}"
    world.push("cart", "leak", {"ring/chart/templates/leak.yaml": leak})
    assert "[own-credential]" in world.release("cart", code=1)["error"]["cause"]
    assert TOKEN not in everything_in(sh, "hld.git")

    root = "  - {name: leak, type: static, path: leak}\n"
    world.edit({"leak/a.yaml": leak, "component.yaml": lambda text: text + root})
    assert "[own-credential]" in world.publish(code=1)["error"]["cause"]
    assert world.head(world.manifests) == published
