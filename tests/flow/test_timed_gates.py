"""Windows and freezes hold every change to a ring, and commands are gates like any other."""

import json
from datetime import UTC, datetime, timedelta

from tests.support.programs import program
from tests.support.registry import running_registry
from tests.support.shell import write
from tests.support.world import prebuilt


def refusal(sh, *args):
    return sh.json(*args, code=1)["error"]["cause"]


def test_a_freeze_holds_builds_config_routes_and_hand_edits_but_no_rollback(sh):
    world = prebuilt(sh, "cart", shipped=("main", "canary"))
    world.publish()
    world.ship("cart", "main")
    world.publish()
    early = sh.json("set", "cart", "main", "replicas=2")
    world.configure(freeze=[{"rings": ["main"], "reason": "Sale"}])

    assert "frozen until the freeze is removed: Sale" in refusal(
        sh, "pr", "merge", early["pr"]["id"]
    )
    assert [each["outcome"] for each in sh.json("pr", "refresh")["pulls"]] == ["held"]
    assert "frozen" in refusal(sh, "promote", "cart", "--from", "canary", "--to", "main")
    assert "frozen" in refusal(sh, "route", "cart", "canary", "--weight", "5")
    world.ship("cart", "canary")
    world.merge(sh.json("rollback", "cart", "main"))

    # Each override is for one change, even if its reason is the same.
    for count in (3, 4):
        proposal = sh.json("set", "cart", "main", f"replicas={count}", "--override", "Load")
        assert sh.json("check", cwd=world.checkout(proposal))["overrides"] == ["cart/main: Load"]
        world.merge(proposal)
    assert "frozen" in refusal(sh, "set", "cart", "main", "replicas=5")
    path = world.pull() / "cart/config/common.yaml"
    path.write_text(path.read_text().replace("replicas: 4", "replicas: 5"))
    assert "may not change now" in sh.ringkit("check", cwd=world.hld, code=1).stderr
    assert "may not change now" in sh.ringkit("materialize", cwd=world.hld, code=1).stderr
    sh.git(world.hld, "checkout", "-q", ".")

    world.configure(freeze=[{}])
    assert "frozen" in refusal(sh, "retire", "cart", "canary")
    world.merge(sh.json("retire", "cart", "canary", "--override", "Unused"))


def test_a_window_is_judged_again_at_the_merge(sh):
    world = prebuilt(sh, "cart", shipped=("main",))

    def window(*hours):
        start, end = (f"{datetime.now(UTC) + timedelta(hours=each):%H:%M}" for each in hours)
        world.configure(gates={"main": {"window": {"from": start, "to": end}}})

    window(-1, 1)
    proposal = sh.json("set", "cart", "main", "replicas=2")
    assert "Its window is open" in proposal["body"]
    window(1, 2)
    assert "Its window opens on" in refusal(sh, "pr", "merge", proposal["pr"]["id"])


def test_a_command_gets_the_build_and_the_bases_files_and_no_forge_token(sh):
    world = prebuilt(sh, "cart", shipped=("main", "canary"))
    world.edit({"smoke.sh": f"env >{sh.root}/seen; echo Checked; exit $RESULT"})

    def gated(command, **more):
        gates = {"main": {"commands": [command], **more}}
        router = {"type": "traefik", "hosts": ["shop.example.test"]}
        world.configure(order=["canary", "main"], gates=gates, router=router)

    gated("sh smoke.sh")
    world.publish()
    token = "forge-token-0123456789"
    sh.env |= {
        "RINGKIT_TOKEN": token,
        "GITHUB_TOKEN": token[::-1],
        "COPY": f"x {token}",
        "RESULT": "3",
    }
    assert "exited 3. Checked" in refusal(sh, "promote", "cart", "--from", "canary")
    seen = (sh.root / "seen").read_text()
    assert (token in seen, token[::-1] in seen) == (False, False)
    wanted = {
        "SERVICE=cart",
        "RING=canary",
        "IMAGE=registry.example.test/cart:cart-canary-2",
        f"COMMIT={world.values('cart', 'canary')['commitId']}",
        "URL=http://shop.example.test/cart/v1",
    }
    assert wanted <= set(seen.splitlines())

    proposal = sh.json("promote", "cart", "--from", "canary", env={"RESULT": "0"})
    write(world.checkout(proposal), {"smoke.sh": "exit 0"})
    assert "exited 3" in sh.ringkit("check", cwd=world.hld, code=1).stderr
    sh.git(world.hld, "checkout", "-q", ".")
    gated("sleep 60", commandTimeout="0.2s")
    assert "did not finish in 0.2s" in json.dumps(sh.json("pr", "refresh"))


def test_only_an_image_that_cosign_verifies_is_promoted(sh):
    world = prebuilt(sh, "cart", shipped=("main",))
    sh.env |= {"COSIGN_PASSWORD": "", "PATH": f"{sh.env['PATH']}:{program('cosign').parent}"}
    sh.run("cosign", "generate-key-pair")
    offline = "--new-bundle-format=false"
    verify = f'cosign verify --key cosign.pub --insecure-ignore-tlog {offline} "$IMAGE"'
    world.edit({"cosign.pub": (sh.root / "cosign.pub").read_text()})
    world.configure(order=["canary", "main"], gates={"main": {"commands": [verify]}})
    with running_registry() as registry:
        image, digest = f"{registry.host}/cart", registry.push("cart", "cart-canary-2")
        world.ship("cart", "canary", None, "--image", image, "--digest", digest)
        assert "no signatures found" in refusal(sh, "promote", "cart", "--from", "canary")
        options = ("--use-signing-config=false", offline, "--tlog-upload=false", "--yes")
        sh.run("cosign", "sign", "--key", "cosign.key", *options, f"{image}@{digest}")
        assert "| commands | passed |" in sh.json("promote", "cart", "--from", "canary")["body"]
