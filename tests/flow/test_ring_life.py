"""promote, rollback, retire and prune."""

import shutil

from tests.support.world import files_in, image_of, objects_in, prebuilt

CONFIG = "ring/config/common.yaml"


def with_config(world, service, extra):
    text = f"config:\n  serviceName: {service}\n  image: {{repository: r/{service}}}\n"
    return {CONFIG: text + "".join(f"  {line}\n" for line in extra)}


def delete_branch(world, service, branch):
    world.sh.git(world.source(service), "push", "-q", "origin", f":{branch}")


def test_promoting_all_freezes_the_builds_that_are_ahead(sh):
    world = prebuilt(sh, "cart", "pay", "mail", settings="order: [canary, main]\n")
    ahead = {}
    for service in ("cart", "pay"):
        world.ship(service, "main", with_config(world, service, ["replicas: 5"]))
        audience = ["replicas: 1", "group: TESTERS", "weight: 10", "env: [{name: NEW, value: x}]"]
        ahead[service] = world.ship(service, "canary", with_config(world, service, audience))
    world.ship("mail", "canary")
    sh.git(world.source("mail"), "branch", "-f", "main")
    world.ship("mail", "main")  # main is the one ahead
    proposal = sh.json("promote", "--all", "--from", "canary")
    assert proposal["title"] == "Promote 2 services from canary to main"
    assert sh.json("promote", "--all", "--from", "canary")["changed"] is False
    assert sh.json("check", cwd=world.checkout(proposal))["ok"] is True
    frozen = world.values("cart", "canary")["image"]["tag"]
    world.ship("cart", "canary")
    world.merge(proposal)
    world.publish()
    published = world.published()
    for service, commit in ahead.items():
        entry = world.entries(service)[f"{service}-main"]
        assert (entry["version"], entry["branch"]) == (commit, "main")
        routing = published[f"Ring/{service}-v1-main"]["spec"]["routing"]
        assert (routing["group"]["name"], routing.get("weight", 0)) == ("*", 0)
        spec = published[f"Deployment/{service}-v1-main"]["spec"]
        assert (spec["replicas"], spec["template"]["spec"]["containers"][0]["env"][0]["name"]) == (
            5,
            "NEW",
        )
    assert image_of(published["Deployment/cart-v1-main"]) == f"r/cart:{frozen}"
    assert sh.json("promote", "mail", "--from", "canary")["outcome"] == "superseded"
    assert sh.json("promote", "pay", "--from", "canary")["outcome"] == "unchanged"
    sh.git(world.source("cart"), "checkout", "-q", "main")
    assert world.release("cart", "--build-id", "99")["outcome"] == "superseded"


def test_a_promoted_commit_outlives_its_branch(sh):
    world = prebuilt(sh, "cart", shipped=["main"])
    commit = world.ship("cart", "feature", {"new": "code"})
    bare = sh.root / "cart.git"
    sh.git(bare, "config", "receive.hideRefs", "refs/ringkit")
    promote = ("promote", "cart", "--from", "feature", "--to", "early")
    assert "Could not keep a ref" in sh.ringkit(*promote).stderr
    sh.git(bare, "config", "--unset", "receive.hideRefs")
    world.merge(sh.json(*promote))
    assert "branch" not in world.entries("cart")["cart-early"]
    delete_branch(world, "cart", "feature")
    sh.git(bare, "gc", "-q", "--prune=now")
    shutil.rmtree(sh.root / "home/.cache")
    world.merge(sh.json("prune"))
    world.publish()
    assert sorted(world.entries("cart")) == ["cart-early", "cart-main"]
    ring = world.published()["Ring/cart-v1-early"]
    assert ring["metadata"]["annotations"]["rings.microsoft.com/commitId"] == commit
    assert ring["spec"]["routing"]["group"]["name"] == "early"


def test_a_build_that_was_rolled_back_does_not_return_by_itself(sh):
    world = prebuilt(sh, "cart")
    c1, c2, c3 = (world.ship("cart", "main") for _ in range(3))

    def now():
        return world.entries("cart")["cart-main"]["version"], world.values("cart", "main")["image"][
            "tag"
        ]

    back = sh.json("rollback", "cart", "main")
    assert sh.json("rollback", "cart", "main")["changed"] is False
    assert f"**removed** `{c3[:10]}`" in back["body"]
    world.merge(back)
    assert now() == (c2, "cart-main-2")
    for build in ("3", "4"):
        again = world.release("cart", "--build-id", build)
        assert (again["changed"], "rolled back" in again["reason"]) == (False, True)
    world.merge(sh.json("rollback", "cart", "main"))
    assert now() == (c1, "cart-main-1")
    assert sh.json("rollback", "cart", "main")["changed"] is False
    assert world.release("cart", "--commit", c2)["changed"] is False
    assert (
        "Did you mean"
        in sh.ringkit("rollback", "cart", "main", "--to", "cart-mian-2", code=1).stderr
    )
    world.merge(sh.json("rollback", "cart", "main", "--to", c2[:8]))
    assert now() == (c2, "cart-main-2")
    c4 = world.ship("cart", "main")
    assert now() == (c4, "cart-main-4")
    assert not (world.hld / ".ringkit/rings").exists()


def test_a_retired_ring_goes_whole_and_leaves_nothing_to_inherit(sh):
    world = prebuilt(sh, "cart", shipped=["main"])
    clean = files_in(world.pull() / "cart")
    world.ship("cart", "beta")
    mine = (
        "subcomponents:\n  cart-beta: {config: {replicas: 7}}\n  # Stays.\n  cart-main: "
        "{config: {replicas: 2}}\n"
    )
    root = "subcomponents: {cart: {subcomponents: {cart-beta: {config: {port: 1}}}}}\n"
    world.edit({"cart/config/prod.yaml": mine, "config/staging.yaml": root})
    world.push("cart", "beta")
    world.release("cart")
    assert "is the default ring" in sh.ringkit("retire", "cart", "main", code=1).stderr
    assert "Did you mean 'beta'" in sh.ringkit("retire", "cart", "bet", code=1).stderr
    assert sh.json("retire", "cart", "--branch", "main")["outcome"] == "skipped"
    assert sh.json("retire", "cart", "--branch", "never-built")["changed"] is False
    assert "still there" in sh.json("retire", "cart", "--branch", "beta")["reason"]
    delete_branch(world, "cart", "beta")
    proposal = sh.json("retire", "cart", "--branch", "beta")
    assert list(world.pulls()) == ["retire/cart/beta"]
    assert sh.json("check", "--strict", cwd=world.checkout(proposal))["ok"] is True
    world.merge(proposal)
    prod = mine.replace("  cart-beta: {config: {replicas: 7}}\n", "").encode()
    assert files_in(world.pull() / "cart") == clean | {"config/prod.yaml": prod}
    assert "cart-beta" not in (world.hld / "config/staging.yaml").read_text()
    assert sh.json("retire", "cart", "beta")["changed"] is False

    world.ship("cart", "beta")
    world.publish()
    assert world.published()["Deployment/cart-v1-beta"]["spec"]["replicas"] == 1
    assert "no earlier" in sh.ringkit("rollback", "cart", "beta", code=1).stderr


def test_prune_trusts_only_a_sound_branch_list(sh):
    world = prebuilt(
        sh, "cart", settings="order: [canary, main]\n", shipped=["main", "canary", "alive", "dead"]
    )
    assert sh.json("prune")["changed"] is False
    delete_branch(world, "cart", "dead")
    delete_branch(world, "cart", "canary")

    bare, saved = sh.root / "cart.git", sh.root / "saved.git"
    shutil.copytree(bare, saved)
    sh.git(bare, "update-ref", "-d", "refs/heads/main")
    assert "lacks its default branch" in sh.ringkit("prune", code=1).stderr
    sh.git(bare, "update-ref", "-d", "refs/heads/alive")
    assert "is empty" in sh.ringkit("prune", code=1).stderr
    shutil.rmtree(bare)
    assert "git could not use" in sh.ringkit("prune", code=1).stderr
    assert world.pulls() == {}
    saved.rename(bare)
    world.merge(sh.json("prune"))
    assert sorted(world.entries("cart")) == ["cart-alive", "cart-canary", "cart-main"]
    assert world.release("cart")["outcome"] == "skipped"  # a build that was still running

    world.edit({"ringkit.yaml": lambda text: text + "prune: {idle: 1d}\n"})
    assert sh.json("prune")["changed"] is False
    world.edit({"ringkit.yaml": lambda text: text.replace("idle: 1d", "idle: 0s")})
    world.merge(sh.json("prune"))
    assert sorted(world.entries("cart")) == ["cart-canary", "cart-main"]
    assert [path.stem for path in (world.hld / ".ringkit/rings/cart").iterdir()] == ["alive"]


def test_pruning_most_rings_needs_an_option(sh):
    world = prebuilt(sh, "cart", shipped=["main"])
    source = world.entries("cart")["cart-main"]["source"]
    more = "".join(
        f"  - {{name: cart-r{n}, method: git, source: {source}, path: ring, branch: r{n}}}\n"
        for n in range(11)
    )
    world.edit({"cart/component.yaml": lambda text: text + more})
    assert "11 of the 12 rings" in sh.ringkit("prune", code=1).stderr
    world.merge(sh.json("prune", "--allow-many"))
    assert list(world.entries("cart")) == ["cart-main"]


def test_an_open_promotion_does_not_undo_a_hotfix(sh):
    world = prebuilt(sh, "cart", shipped=["main", "canary"])
    proposal = sh.json("promote", "cart", "--from", "canary", "--to", "main")
    sh.env["GIT_COMMITTER_DATE"] = "2099-01-01T00:00:00Z"
    hotfix = world.ship("cart", "main", {"hotfix": "1"})
    world.edit({"ringkit.yaml": lambda text: text + "autoMerge: [main]\n"})
    assert world.merge(proposal)["outcome"] == "closed"
    assert world.entries("cart")["cart-main"]["version"] == hotfix
    assert sh.json("promote", "--all", "--from", "canary", "--to", "main")["changed"] is False
    again = sh.json("promote", "cart", "--from", "canary", "--to", "main")
    assert again["autoMerge"] is None
    assert f"**removed** `{hotfix[:10]}`" in again["body"]
    world.merge(again)
    assert world.release("cart")["outcome"] == "superseded"  # the hotfix's build, run again


def test_a_promotion_keeps_each_environments_replicas(sh):
    def replicas(**counts):
        return {
            f"ring/config/{env}.yaml": f"config: {{replicas: {n}}}" for env, n in counts.items()
        }

    world = prebuilt(sh, "cart")
    world.edit({"ringkit.yaml": lambda text: text.replace("[prod]", "[staging, prod]")})
    world.ship("cart", "main", replicas(staging=1, prod=8))
    world.ship("cart", "canary", replicas(staging=2))
    world.merge(sh.json("promote", "cart", "--from", "canary", "--to", "main"))
    world.publish()
    assert world.published()["Deployment/cart-v1-main"]["spec"]["replicas"] == 8
    staging = objects_in(world.manifests / "staging")
    assert staging["Deployment/cart-v1-main"]["spec"]["replicas"] == 1


def test_the_last_ring_of_the_order_is_the_default_and_no_branch_takes_it(sh):
    policy = "branches: [{match: main, rings: [canary]}]\norder: [canary, stable]\n"
    world = prebuilt(sh, "cart", settings=policy, shipped=["main"])
    world.merge(sh.json("promote", "cart", "--from", "canary"))
    assert sh.json("explain", "cart", cwd=world.pull())["rings"] == {"stable": 100}
    world.push("cart", "stable")
    first = world.release("cart")
    assert first["ring"].startswith("stable-")

    delete_branch(world, "cart", "stable")
    sh.commit(world.checkout(first), message="By a person", push=False)
    sh.git(world.hld, "push", "-q", "origin", f"HEAD:{first['pr']['branch']}")
    assert "stays open" in sh.ringkit("prune").stderr
    sh.git(world.hld, "push", "-qf", "origin", f"HEAD^:{first['pr']['branch']}")
    assert (sh.json("prune")["changed"], world.pulls()) == (True, {})
