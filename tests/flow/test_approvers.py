"""A ring with approvers changes only once one of them has approved that very change."""

from tests.support.cluster import eventually
from tests.support.shell import write
from tests.support.standins import STAND_INS
from tests.support.world import World, prebuilt, with_settings

REVIEW = {"GITHUB_ACTIONS": "true", "GITHUB_EVENT_NAME": "pull_request_review"}


def errors(world, **options):
    result = world.sh.json("check", cwd=world.hld, code=None, **options)
    return [each["code"] for each in result["errors"]]


def test_only_an_approval_of_the_present_head_lets_it_merge(sh, server):
    url = server.create_repo("hld")
    world = World(sh, "cart", hld_url=url)
    world.ship("cart", "main")
    world.publish()
    world.configure(autoMerge=["*"], rings={"main": {"approvers": [server.team]}})

    def release(*args):
        world.push("cart", "main")
        proposal = world.release("cart", *args)
        world.checkout(proposal)
        return proposal["pr"]["id"], proposal["autoMerge"]

    id, merging = release("--override", "Urgent")
    assert (merging, errors(world)) == (None, ["needs-approval"])
    server.review(url, id)
    assert errors(world) == []

    assert release() == (id, None)
    assert errors(world) == ["needs-approval"]
    assert "must approve" in sh.json("pr", "merge", id, code=1)["error"]["cause"]
    server.review(url, id)
    server.review(url, id, approves=False)
    assert [each["outcome"] for each in sh.json("pr", "refresh")["pulls"]] == ["held"]
    server.review(url, id)
    sh.json("pr", "refresh")
    eventually(lambda: not world.pulls())
    assert world.values("cart", "main")["image"]["tag"] == "cart-main-3"

    world.push("cart", "feature")
    assert world.release("cart")["autoMerge"] == "merged"
    world.publish()
    assert sh.json("rollback", "cart", "main")["autoMerge"] == "merged"


def test_a_persons_pull_request_needs_it_too_and_a_review_runs_the_check_again(sh, server):
    url = server.create_repo("hld")
    world = World(sh, hld_url=url)
    world.configure(rings={"main": {"approvers": [f"@{server.reviewer}"]}})
    server.protect(url, approval=False, build=True)
    sh.git(world.hld, "checkout", "-q", "-b", "mine")
    text = with_settings((world.hld / "ringkit.yaml").read_text(), rings={})
    sh.commit(world.hld, {"ringkit.yaml": text})
    assert errors(world) == ["needs-approval"]
    number = server.open_pull(url, "mine")
    assert errors(world) == ["needs-approval"]
    server.review(url, number)

    # The trial merge, as pipelines check it out.
    sh.git(world.hld, "checkout", "-q", "--detach", "main")
    sh.git(world.hld, "merge", "-q", "--no-ff", "--no-edit", "mine")
    if server.name != "gitea":  # the test of waves does this on Gitea
        server.repository(url).pulls[0].check_failed = True
    assert errors(world, env=REVIEW | {"RINGKIT_FORGE": server.name}) == []
    assert server.name == "gitea" or not server.repository(url).pulls[0].check_failed
    sh.commit(world.hld, {"more.txt": "Not reviewed"}, push=False)
    assert errors(world) == ["needs-approval"]


def test_azure_gets_them_as_required_reviewers(sh):
    with STAND_INS["azure"](sh.root / "server") as server:
        sh.env |= server.env | server.git_env()
        url = server.create_repo("hld")
        rule = f"rings: {{main: {{approvers: [{server.team}]}}}}\n"
        World(sh, "cart", hld_url=url, settings=rule).release("cart")
        assert server.repository(url).pulls[-1].required == [server.team]


def test_on_plain_git_it_never_merges_by_itself_and_is_not_published_unmerged(sh):
    world = prebuilt(sh, "cart", shipped=("main", "canary"))
    world.publish()
    world.configure(autoMerge=["*"], rings={"main": {"approvers": ["sre"]}})
    world.push("cart", "main")
    proposal = world.release("cart")
    assert (proposal["autoMerge"], "sre must approve" in proposal["body"]) == (None, True)
    checked = sh.ringkit("check", cwd=world.checkout(proposal))
    assert "Plain git has no approvals" in checked.stderr
    assert "[needs-approval]" in sh.ringkit("materialize", cwd=world.hld, code=1).stderr
    world.merge(proposal)

    def asks(*args):
        return "sre must approve" in sh.json(*args, "--dry-run")["body"]

    assert asks("route", "cart", "canary", "--weight", "1")
    assert asks("route", "cart", "canary", "--match", 'cookie("a", /./)')
    assert asks("set", "cart", "main", "replicas=2")
    assert not asks("route", "cart", "canary", "--group", "beta")
    assert not asks("set", "cart", "canary", "replicas=2")

    text = (world.pull() / "ringkit.yaml").read_text()
    write(
        world.hld,
        {
            "ringkit.yaml": with_settings(
                text, router={"type": "traefik", "hosts": ["a.test"], "stableServices": True}
            )
        },
    )
    assert "who reaches cart/main" in sh.ringkit("check", cwd=world.hld).stderr
