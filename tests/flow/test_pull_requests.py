"""One pull request a ring, through reruns, races and people."""

import itertools
import shutil
from concurrent.futures import ThreadPoolExecutor

from tests.support.shell import write
from tests.support.standins import STAND_INS
from tests.support.world import World, image_of, prebuilt

BRANCH = "ringkit/release/cart/main"


def hook(repository, script):
    path = write(repository, {"hooks/pre-receive": f"#!/bin/sh\n{script}\n"}) / "hooks/pre-receive"
    path.chmod(0o755)
    return path


def test_a_rerun_changes_nothing(sh):
    world = prebuilt(sh, "cart")
    first = world.release("cart")
    head = world.head(world.hld, BRANCH)
    world.edit({"NOTES": "The base moves on.\n"})
    again = world.release("cart")
    assert (first["changed"], again["changed"], again["pr"]) == (True, False, first["pr"])
    assert (world.head(world.hld, BRANCH), list(world.pulls())) == (head, [first["pr"]["id"]])
    assert sh.json("pr", "show", BRANCH)["body"] == first["body"]
    assert [world.merge(first)["changed"], world.merge(first)["changed"]] == [True, False]
    after = world.release("cart")
    assert (after["changed"], after["pr"], world.pulls()) == (False, None, {})
    world.push("cart", "main")
    assert sh.json("pr", "close", world.release("cart")["pr"]["id"])["changed"] is True
    assert (world.pulls(), world.head(world.hld, BRANCH)) == ({}, "")
    assert sh.json("pr", "close", "release/cart/other")["changed"] is False


def test_every_order_of_merging_gives_one_tree(sh):
    world = prebuilt(sh, "cart", "pay")
    proposals = []
    for service, branch in (("cart", "a"), ("cart", "b"), ("pay", "a")):
        world.push(service, branch)
        proposals.append(world.release(service))
    bare, saved = sh.root / "hld.git", sh.root / "saved.git"
    shutil.copytree(bare, saved)
    trees = set()
    for order in itertools.permutations(proposals):
        shutil.rmtree(bare)
        shutil.copytree(saved, bare)
        for proposal in order:
            assert world.merge(proposal)["outcome"] == "merged"
        trees.add(sh.git(bare, "rev-parse", "main^{tree}"))
    assert len(trees) == 1
    assert list(world.entries("cart")) == ["cart-a", "cart-b"]


def test_refresh_touches_only_what_no_longer_merges(sh):
    world = prebuilt(sh, "cart", "pay")
    proposals = {}
    for service, branch in (("cart", "a"), ("cart", "b"), ("pay", "a")):
        world.push(service, branch)
        proposals[service, branch] = world.release(service)
    world.merge(proposals["cart", "a"])
    untouched = world.head(world.hld, "ringkit/release/pay/a")
    outcomes = {each["pr"]["id"]: each["outcome"] for each in sh.json("pr", "refresh")["pulls"]}
    assert outcomes == {"release/cart/b": "updated", "release/pay/a": "unchanged"}
    assert world.head(world.hld, "ringkit/release/pay/a") == untouched
    sh.git(world.pull(), "pull", "-q", "--ff-only", "origin", "ringkit/release/cart/b")
    assert sh.json("pr", "refresh")["changed"] is False


def test_twenty_writers_all_land(sh):
    world = prebuilt(sh, "cart", "pay", settings="autoMerge: ['*']\n")
    pushes = [(service, f"f{n}") for n in range(10) for service in ("cart", "pay")]
    commits = {push: world.push(*push) for push in pushes}

    def release(push):
        return world.release(push[0], "--branch", push[1], "--commit", commits[push])["autoMerge"]

    with ThreadPoolExecutor(20) as pool:
        assert list(pool.map(release, pushes)) == ["merged"] * 20
    for (service, branch), commit in commits.items():
        assert world.entries(service)[f"{service}-{branch}"]["version"] == commit
    assert world.pulls() == {}


def test_a_rejection_is_retried_only_if_the_branch_moved(sh):
    world = prebuilt(sh, "cart", shipped=["main"])
    world.publish()
    world.ship("cart", "main")
    bare, calls = sh.root / "manifests.git", sh.root / "calls"
    rival = (
        "unset GIT_QUARANTINE_PATH GIT_OBJECT_DIRECTORY; git update-ref refs/heads/main $(git "
        "commit-tree -p main -m Rival main^{tree})"
    )
    hook(
        bare,
        f"[ -e {calls} ] && exit 0\ntouch {calls}\n{rival}\necho 'Zugriff veraltet' >&2; exit 1",
    )
    assert world.publish()["outcome"] == "published"
    assert sh.git(bare, "log", "--format=%s", "-2").endswith("Rival")

    world.ship("cart", "main")
    world.push("cart", "main")
    for repository, run in (
        (bare, world.publish),
        (sh.root / "hld.git", lambda code: world.release("cart", code=code)),
    ):
        calls.unlink()
        hook(repository, f"echo call >> {calls}; echo 'policy: frozen' >&2; exit 1")
        assert "policy: frozen" in run(code=1)["error"]["cause"]
        assert calls.read_text() == "call\n"


def test_an_older_build_never_replaces_a_newer_one(sh):
    world = prebuilt(sh, "cart")
    source = world.source("cart")
    start = sh.git(source, "rev-parse", "HEAD")
    c1, c2 = world.push("cart", "main"), world.push("cart", "main")

    def late(commit, build="1"):
        result = world.release("cart", "--commit", commit, "--build-id", build)
        return result["outcome"], result["changed"]

    proposal = world.release("cart")
    assert late(c1) == late(c2) == ("superseded", False)
    world.merge(proposal)
    assert late(c1, "9") == ("superseded", False)
    sh.git(source, "reset", "-q", "--hard", start)
    c3 = sh.commit(source, {"other": "history"}, push=False)
    sh.git(source, "push", "-q", "--force", "origin", "main")
    world.merge(world.release("cart", "--build-id", "3"))
    assert late(c2, "4") == ("superseded", False)
    assert world.entries("cart")["cart-main"]["version"] == c3
    sh.git(source, "push", "-q", "--force", "origin", f"{c1}:main")
    world.merge(world.release("cart", "--commit", c1, "--build-id", "5"))
    assert late(c2, "6") == ("superseded", False)


def test_a_persons_work_on_the_branch_is_never_dropped(sh):
    world = prebuilt(sh, "cart")
    first = world.release("cart")
    world.edit({"NOTES": "The base moves on.\n"})
    world.push("cart", "main")
    second = world.release("cart")
    assert (second["outcome"], second["pr"], len(world.pulls())) == ("updated", first["pr"], 1)

    hld = world.pull()
    sh.git(hld, "fetch", "-q", "origin", BRANCH)
    sh.git(hld, "merge", "--squash", "FETCH_HEAD")
    sh.commit(hld, message="Squashed by hand, and the branch is kept")
    assert world.pulls() == {}
    c3 = world.push("cart", "main")
    third = world.release("cart")
    assert third["outcome"] == "opened"

    world.push("cart", "main")
    for how in ((), ("--amend", "--no-edit")):
        own = sh.git(world.checkout(third), "rev-parse", "HEAD")
        write(hld, {"cart/config/prod.yaml": "# Mine.\n"})
        sh.git(hld, "add", "-A")
        sh.git(hld, "commit", "-q", *(how or ("-m", "By a person")))
        sh.git(hld, "push", "-q", "--force", "origin", f"HEAD:{BRANCH}")
        theirs = sh.git(hld, "rev-parse", "HEAD")
        assert theirs[:10] in world.release("cart", code=1)["error"]["cause"]
        assert world.head(hld, BRANCH) == theirs
        sh.git(hld, "push", "-q", "--force", "origin", f"{own}:{BRANCH}")
    world.merge(third)
    assert world.entries("cart")["cart-main"]["version"] == c3


def test_only_a_change_that_keeps_to_its_own_ring_merges_by_itself(sh):
    world = prebuilt(sh, "cart", settings="autoMerge: [canary, 'f-*']\n")
    main = world.release("cart")
    assert main["autoMerge"] is None
    world.merge(main)
    world.push("cart", "canary")
    assert world.release("cart")["autoMerge"] == "merged"
    values = (world.source("cart") / "ring/config/common.yaml").read_text()
    backend = "spec: {defaultBackend: {service: {name: cart-v1-canary, port: {number: 8080}}}}"
    route = f"apiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata: {{name: all}}\n{backend}"
    labels = "{service: cart, version: v1, branch: main}"
    pod = f"apiVersion: v1\nkind: Pod\nmetadata: {{name: p, labels: {labels}}}"
    for branch, files, why in (
        ("f-weight", {"ring/config/common.yaml": values + "  weight: 50\n"}, "which ring gets"),
        ("f-route", {"ring/chart/templates/x.yaml": route}, "a route or Service"),
        ("f-pod", {"ring/chart/templates/x.yaml": pod}, "another ring's labels"),
    ):
        sh.git(world.source("cart"), "checkout", "-q", "canary")
        world.push("cart", branch, files)
        held = world.release("cart")
        assert (held["autoMerge"], why in held["body"]) == (None, True)
    assert sorted(world.entries("cart")) == ["cart-canary", "cart-main"]


def test_a_forges_policy_is_never_bypassed(sh, server):
    from tests.support.cluster import eventually

    url = server.create_repo("hld")
    world = World(sh, "cart", settings="autoMerge: [canary]\n", hld_url=url)
    server.protect(url, approval=False, build=True)
    main = world.release("cart")
    head = world.head(world.hld, BRANCH)
    assert (main["autoMerge"], world.release("cart")["changed"]) == (None, False)
    assert "was not merged" in sh.ringkit("pr", "merge", main["pr"]["id"], code=1).stderr
    assert world.head(world.hld, BRANCH) == head
    server.pass_build(url, main["pr"]["id"])
    world.merge(main)

    world.push("cart", "canary")
    canary = world.release("cart")
    assert (canary["autoMerge"], list(world.entries("cart"))) == ("scheduled", ["cart-main"])
    server.pass_build(url, canary["pr"]["id"])
    eventually(lambda: "cart-canary" in world.entries("cart"))
    world.publish()
    assert image_of(world.published()["Deployment/cart-v1-canary"]).endswith(":cart-canary-1")


def test_a_run_that_ends_between_push_and_pull_request_is_finished_by_the_next(sh):
    with STAND_INS["github"](sh.root / "server") as server:
        sh.env |= server.env | server.git_env()
        world = World(sh, "cart", hld_url=server.create_repo("hld"))
        server.fail(status=403, method="POST", body={"message": "Resource not accessible"})
        world.release("cart", code=1)
        head = world.head(world.hld, BRANCH)
        assert (bool(head), world.pulls()) == (True, {})
        assert world.release("cart")["outcome"] == "opened"
        assert (len(world.pulls()), world.head(world.hld, BRANCH)) == (1, head)


def test_a_used_up_rate_limit_stops_refresh_at_once(sh):
    with STAND_INS["github"](sh.root / "server") as server:
        sh.env |= server.env | server.git_env()
        world = World(sh, "cart", hld_url=server.create_repo("hld"))
        for branch in ("main", "canary"):
            world.push("cart", branch)
            world.release("cart")
        world.edit({"README.md": "The base has moved.\n"})
        server.calls.clear()
        server.rate_limit(nth=2, seconds=3600)
        assert "rate limit" in sh.json("pr", "refresh", code=1)["error"]["cause"]
        assert len(server.calls) == 2


def test_two_rings_cannot_claim_one_group_by_merging_cleanly(sh):
    world = prebuilt(sh, "cart", shipped=["main"])
    values = (world.source("cart") / "ring/config/common.yaml").read_text() + "  group: beta\n"
    proposals = []
    for branch in ("alpha", "zeta"):
        world.push("cart", branch, {"ring/config/common.yaml": values})
        proposals.append(world.release("cart"))
    for proposal in proposals:
        world.merge(proposal)
    assert world.values("cart", "zeta")["group"] == "zeta"
    proposals = [sh.json("route", "cart", ring, "--weight", "60") for ring in ("alpha", "zeta")]
    world.merge(proposals[0])
    assert [each["outcome"] for each in sh.json("pr", "refresh")["pulls"]] == ["refused"]
    assert "[weights-over-100]" in sh.ringkit("pr", "merge", "route/cart/zeta", code=1).stderr
