"""The way back is open, whatever makes the rollback, and what was backed out stays out."""

from tests.support.shell import write
from tests.support.world import image_of, prebuilt

GATES = "order: [canary, main]\ngates: {main: {soak: 1d}}\n"


def tag(world, ring, service="cart"):
    return world.values(service, ring)["image"]["tag"]


def revert(world, push=True):
    world.sh.git(world.pull(), "checkout", "-q", "-B", "main" if push else "mine")
    world.sh.git(world.hld, "revert", "--no-edit", "HEAD")
    if push:
        world.sh.git(world.hld, "push", "-q", "origin", "main")


def errors(world):
    return {each["code"] for each in world.sh.json("check", cwd=world.hld, code=None)["errors"]}


def test_a_reverted_build_counts_as_rolled_back(sh):
    world = prebuilt(sh, "cart", shipped=("main", "main", "main"))
    revert(world)
    world.edit({"ringkit.yaml": lambda text: text + "autoMerge: [main]\n"})
    assert world.release("cart", "--build-id", "9")["outcome"] == "skipped"
    proposal = sh.json("rollback", "cart", "main")
    assert (proposal["title"], proposal["autoMerge"]) == (
        "Roll cart/main back to cart-main-1",
        None,
    )
    assert "cart/main is rolled back already" in proposal["body"]
    sh.json("pr", "close", proposal["pr"]["id"])

    # Even once a newer build has ended the hold, the reverted one is passed over.
    world.push("cart", "main")
    assert world.release("cart")["autoMerge"] == "merged"
    returning = sh.json("rollback", "cart", "main", "--to", "cart-main-3", "--dry-run")
    assert "cart/main was rolled back from this build" in returning["body"]
    assert sh.json("rollback", "cart", "main")["autoMerge"] == "merged"
    assert tag(world, "main") == "cart-main-2"


def test_only_a_return_to_what_was_published_and_nothing_more_is_exempt(sh):
    world = prebuilt(sh, "cart", shipped=("main",))
    world.publish()
    world.ship("cart", "main")  # which is never published
    world.ship("cart", "main")
    world.publish()
    world.edit({"ringkit.yaml": lambda text: text + GATES})
    unpublished = sh.json("rollback", "cart", "main", "--to", "cart-main-2", code=1)
    assert "[gate-failed]" in unpublished["error"]["cause"]
    proposal = sh.json("rollback", "cart", "main")
    assert proposal["title"].endswith("cart-main-1")
    sh.git(world.checkout(proposal), "commit", "-q", "--amend", "-m", "By hand")
    assert errors(world) == set()
    for more in (
        {"cart/config/prod.yaml": "subcomponents: {cart-main: {config: {command: [other]}}}"},
        {"cart/config/prod.yaml": "subcomponents: {cart-main: {config: {replicas: 9}}}"},
        {"ringkit.yaml": (world.hld / "ringkit.yaml").read_text() + "autoMerge: [main]\n"},
    ):
        write(world.hld, more)
        assert errors(world) == {"gate-failed"}
        sh.git(world.hld, "stash", "-q", "--include-untracked")

    world.merge(proposal)
    world.publish()
    revert(world, push=False)  # which would bring back what was backed out
    assert errors(world) == {"gate-failed"}


def test_a_revert_of_a_build_and_its_config_together_is_a_rollback(sh):
    world = prebuilt(sh, "cart", shipped=("main",))
    world.publish()
    world.edit({"ringkit.yaml": lambda text: text + GATES})
    both = "subcomponents: {cart-main: {config: {command: [new], image: {tag: new}}}}"
    world.edit({"cart/config/prod.yaml": both})
    world.publish()
    revert(world, push=False)
    assert errors(world) == set()


def test_everywhere_takes_a_build_out_of_every_ring_in_one_pull_request(sh):
    world = prebuilt(sh, "cart", shipped=("main", "canary", "canary"))
    for ring in ("main", "fresh"):
        world.merge(sh.json("promote", "cart", "--from", "canary", "--to", ring))
    warned = sh.ringkit("rollback", "cart", "canary", "--dry-run").stderr
    assert "cart/fresh, cart/main still serves cart-canary-3" in warned

    proposal = sh.json("rollback", "cart", "canary", "--everywhere")
    assert "cart/fresh has no earlier build" in proposal["body"]
    assert sh.json("check", cwd=world.checkout(proposal))["ok"] is True
    world.merge(proposal)
    assert [tag(world, ring) for ring in ("canary", "main")] == ["cart-canary-2", "cart-main-1"]
    held = sh.json("promote", "cart", "--from", "fresh", "--to", "main", code=1)
    assert "was rolled back" in held["error"]["cause"]
    assert world.release("cart")["outcome"] == "skipped"


def test_undo_takes_back_every_build_that_a_merge_moved(sh):
    world = prebuilt(sh, "cart", "pay", shipped=("main", "canary"))
    for branch in ("main", "canary"):
        world.ship("pay", branch)
    promotion = sh.json("promote", "--all", "--from", "canary", "--to", "main")
    assert (
        "is not merged"
        in sh.json("rollback", "--undo", promotion["pr"]["id"], code=1)["error"]["cause"]
    )
    world.merge(promotion)
    commit = sh.git(world.pull(), "rev-parse", "HEAD")
    notes = world.edit({"NOTES": "No build moves.\n"})
    assert "moved no ring's build" in sh.json("rollback", "--undo", notes, code=1)["error"]["cause"]

    proposal = sh.json("rollback", "--undo", promotion["pr"]["id"])
    assert sh.json("rollback", "--undo", commit[:8])["pr"] == proposal["pr"]
    world.merge(proposal)
    assert [tag(world, "main", each) for each in ("cart", "pay")] == ["cart-main-1", "pay-main-3"]
    assert sh.json("rollback", "--undo", commit)["outcome"] == "unchanged"
    again = sh.json("rollback", "--undo", "HEAD", code=1)
    assert "which was rolled back" in again["error"]["cause"]
    for wrong in (
        (),
        ("cart",),
        ("cart", "--undo", commit),
        ("cart", "main", "--everywhere", "--to", "x"),
    ):
        sh.ringkit("rollback", *wrong, code=2)


def test_the_commit_that_a_ring_went_back_to_can_be_built_again(sh):
    world = prebuilt(sh, "cart", shipped=("main", "main"))
    world.merge(sh.json("rollback", "cart", "main"))
    world.merge(world.release("cart", "--commit", "HEAD^", "--build-id", "7"))
    assert tag(world, "main") == "cart-main-7"
    assert world.release("cart", "--build-id", "8")["outcome"] == "skipped"


def test_an_old_finding_blocks_nothing_when_its_line_moves(sh):
    world = prebuilt(sh, "cart", shipped=("main", "main"))
    twice = "x-note: one\nx-note: two\n"
    world.edit({"cart/config/common.yaml": lambda text: text + twice})
    assert errors(world) == {"duplicate-key"}
    world.push("cart", "beta")
    for proposal in (world.release("cart"), sh.json("rollback", "cart", "main")):
        checked = sh.json("check", cwd=world.checkout(proposal))
        assert [each["code"] for each in checked["warnings"]] == ["duplicate-key"]


def test_promoting_all_leaves_a_hotfix_alone_until_the_build_contains_it(sh):
    world = prebuilt(sh, "cart", shipped=("main", "canary"))
    everything = ("promote", "--all", "--from", "canary", "--to", "main")
    world.ship("cart", "main", {"hotfix": "1"})
    world.push("cart", "canary")
    later = {"GIT_COMMITTER_DATE": "2099-01-01T00:00:00Z"}
    sh.run(
        "git", "commit", "-q", "--allow-empty", "-m", "Later", cwd=world.source("cart"), env=later
    )
    world.ship("cart", "canary")
    sh.git(world.source("cart"), "push", "-q", "origin", "canary")
    assert sh.json(*everything)["outcome"] == "superseded"
    sh.git(world.source("cart"), "merge", "-q", "--no-edit", "main")
    world.ship("cart", "canary")
    assert sh.json(*everything)["outcome"] == "opened"


def test_a_rollback_follows_a_renamed_entry_and_keeps_its_objects_names(sh):
    world = prebuilt(sh, "cart", shipped=("main",))
    world.publish()
    world.ship("cart", "main")
    world.publish()
    names = set(world.published())
    world.edit(
        {
            "cart/component.yaml": lambda text: text.replace("name: cart-main", "name: cart-live"),
            "cart/config/common.yaml": lambda text: text.replace("cart-main:", "cart-live:"),
            "ringkit.yaml": lambda text: text + GATES,
        }
    )
    world.merge(sh.json("rollback", "cart", "live"))
    world.publish()
    assert (tag(world, "live"), set(world.published())) == ("cart-main-1", names)


def test_a_rollback_takes_out_an_image_that_another_file_sets(sh):
    world = prebuilt(sh, "cart", shipped=("main", "main"))
    world.publish()
    hotfix = "subcomponents: {cart-main: {config: {replicas: 4, image: {tag: hot}}}}\n"
    world.edit({"cart/config/prod.yaml": hotfix, "ringkit.yaml": lambda text: text + GATES})
    world.publish()
    world.merge(sh.json("rollback", "cart", "main"))
    world.publish()
    deployment = world.published()["Deployment/cart-v1-main"]
    assert image_of(deployment).endswith(":cart-main-2")
    assert deployment["spec"]["replicas"] == 4


def test_a_rollback_passes_over_a_commit_that_is_lost(sh):
    world = prebuilt(sh, "cart", shipped=("main", "main"))
    source = world.source("cart")
    sh.git(source, "commit", "-q", "--amend", "--allow-empty", "-m", "Amended")
    sh.git(source, "push", "-qf", "origin", "main")
    world.merge(world.release("cart", "--build-id", "3"))
    sh.git(sh.root / "cart.git", "gc", "-q", "--prune=now")
    done = sh.ringkit("rollback", "cart", "main", env={"RINGKIT_CACHE": str(sh.root / "cold")})
    assert "cart-main-2 is skipped" in done.stderr
    assert "back to cart-main-1" in done.stdout


def test_a_rollback_passes_over_a_build_that_another_ring_left(sh):
    world = prebuilt(sh, "cart", shipped=("main", "canary", "canary"))
    world.merge(sh.json("promote", "cart", "--from", "canary", "--to", "main"))
    world.merge(sh.json("rollback", "cart", "main"))
    world.ship("cart", "canary")
    assert sh.json("rollback", "cart", "canary")["title"].endswith("cart-canary-2")


def test_damaged_notes_do_not_stop_a_rollback_or_its_publish(sh):
    world = prebuilt(sh, "cart", shipped=("main", "canary", "canary"))
    world.edit({f".ringkit/rings/cart/{ring}.json": "<<<<<<< HEAD" for ring in ("main", "canary")})
    world.push("cart", "canary")
    assert world.release("cart", code=1)["error"]["file"].endswith("canary.json")
    proposal = sh.json("rollback", "cart", "canary")
    assert "damaged notes of `cart/main`" in proposal["body"]
    world.merge(proposal)
    world.publish()
    assert image_of(world.published()["Deployment/cart-v1-canary"]).endswith(":cart-canary-2")


def test_undo_leaves_out_a_service_whose_source_is_down(sh):
    world = prebuilt(sh, "cart", "pay", shipped=("main", "canary"))
    world.ship("pay", "main")
    world.ship("pay", "canary")
    world.merge(sh.json("promote", "--all", "--from", "canary", "--to", "main"))
    world.publish()
    (sh.root / "pay.git").rename(sh.root / "gone")
    sh.env["RINGKIT_CACHE"] = str(sh.root / "cold")
    proposal = sh.json("rollback", "--undo", "HEAD")
    assert "pay/main has a source that cannot be read" in proposal["body"]
    world.merge(proposal)
    assert (tag(world, "main"), tag(world, "main", "pay")) == ("cart-main-1", "pay-canary-4")


def test_a_side_branch_cannot_publish_an_older_build(sh):
    world = prebuilt(sh, "cart", shipped=("main", "main"))
    world.publish()
    revert(world, push=False)
    refused = sh.json("materialize", cwd=world.hld, code=1)
    assert "cart-main-1 over the newer cart-main-2" in refused["error"]["cause"]


def test_setting_only_the_tag_back_by_hand_counts_as_a_rollback(sh):
    world = prebuilt(sh, "cart", shipped=("main", "main", "main"))
    world.edit({"cart/config/common.yaml": lambda text: text.replace("-main-3", "-main-2")})
    assert world.release("cart")["outcome"] == "skipped"
    assert sh.json("rollback", "cart", "main")["title"].endswith("cart-main-1")
