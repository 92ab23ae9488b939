"""A branch merges by itself only if it keeps to its ring."""

from tests.support.world import prebuilt

POLICY = "autoMerge: ['*']\n"
ROLE = "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: x}, rules: [%s]}"


def why_not(world, branch, files=None, *args):
    """The reason that the pull request gives for not merging by itself; None if it merged."""
    world.push("cart", branch, files)
    proposal = world.release("cart", *args)
    if proposal["autoMerge"]:
        return None
    world.last = proposal
    return proposal["body"].partition("**A person must merge this:** `")[2].partition("`")[0]


def test_what_a_person_has_published_once_needs_no_one_until_it_changes(sh):
    world = prebuilt(sh, "cart", settings=POLICY)
    assert why_not(world, "main") is None
    role = "ring/chart/templates/role.yaml"
    assert "Role x is not of an ordinary kind" in why_not(world, "feat", {role: ROLE % ""})
    world.merge(world.last)
    assert "Role x" in why_not(world, "feat")
    world.publish()
    assert why_not(world, "feat") is None
    assert "Role x" in why_not(world, "feat", {role: ROLE % "{verbs: ['*']}"})
    world.edit({"ringkit.yaml": lambda text: text + "autoMergeKinds: [Role]\n"})
    assert why_not(world, "feat") is None


def test_a_ring_in_another_services_routes_needs_a_person_and_the_loser_is_named(sh):
    world = prebuilt(sh, "cart", "pay", settings=POLICY)
    assert why_not(world, "main") is None
    assert world.release("pay")["autoMerge"] == "merged"
    world.publish()
    text = (world.source("cart") / "ring/config/common.yaml").read_text()
    for ring, changed in (
        ("copied", text.replace("serviceName: cart", "serviceName: pay")),
        ("nested", text.replace("v1", "v2") + "  path: /pay/v1/checkout\n"),
    ):
        found = why_not(world, ring, {"ring/config/common.yaml": changed}, "--service", "cart")
        assert found == "it takes requests from pay"
        assert "| `pay` | `all of its requests` | `loses " in world.last["body"]


def test_a_vacant_default_is_taken_from_no_one(sh):
    world = prebuilt(sh, "cart", settings=POLICY)
    assert why_not(world, "feat") is None
    assert why_not(world, "main") is None
    assert world.values("cart", "main")["group"] == "*"


def test_another_source_or_image_repository_needs_a_person(sh):
    world = prebuilt(sh, "cart", settings=POLICY)
    assert why_not(world, "main") is None
    for ring in ("main", "feat"):
        found = why_not(world, ring, None, "--image", "registry.example.test/other")
        assert found == "it changes the image repository of cart"
    fork = sh.root / "fork.git"
    sh.git(sh.root, "clone", "-q", "--bare", sh.root / "cart.git", fork)
    proposal = world.release("cart", "--source", fork)
    assert "it changes the source repository of cart" in proposal["body"]
    assert proposal["autoMerge"] is None
