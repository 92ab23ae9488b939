"""What a release stored can be read, and its open pull requests merge and publish.

The expected values follow from the story in freeze.py.
"""

import re

import pytest

from tests.compat.stored import read

DIGEST = f"@sha256:{'7' * 64}"
PUBLISHED = {
    "cart/abandoned": "cart-abandoned-6",
    "cart/beta": "cart-beta-4",
    "cart/canary": f"cart-main-7{DIGEST}",
    "cart/main": "cart-main-1",
    "pay/canary": "pay-main-2",
    "pay/main": "pay-hotfix-10",
    "pay/trial": "pay-trial-8",
}
# Each open pull request, and the rings whose image it changes. None removes the ring.
PULLS = {
    "add/search": {},
    "promote/main/cart": {"cart/main": f"cart-main-7{DIGEST}"},
    "prune": {"cart/abandoned": None},
    "release/cart/wishlist": {"cart/wishlist": "cart-wishlist-11"},
    "release/pay/main": {"pay/main": "pay-hotfix-12"},
    "retire/pay/trial": {"pay/trial": None},
    "rollback/cart/beta": {"cart/beta": "cart-beta-3"},
    "route/cart/canary": {},
}


def image(build):
    return build["tag"] + (f"@{build['digest']}" if build["digest"] else "")


def published_images(shop):
    """Each ring's tag and digest, read from the manifest repository without ringkit."""
    lines = shop.git("manifests", "grep", "image: .*example.test", "main", "--", "prod")
    found = re.findall(r'^main:prod/(\w+)/\1-(\w+)\b.*example.test/\1:([^"\s]+)', lines, re.M)
    assert len(found) == len(lines.splitlines())
    return {f"{service}/{ring}": tag for service, ring, tag in found}


def published_weights(shop):
    routes = shop.git("manifests", "show", "main:prod/ring-routes/cart-v1.yaml")
    return sorted(map(int, re.findall(r"weight: (\d+)", routes)))


def images_after(*pulls):
    images = PUBLISHED | {ring: tag for pull in pulls for ring, tag in PULLS[pull].items()}
    return {ring: tag for ring, tag in images.items() if tag}


def test_restoring_keeps_every_commit_id(shared_shop, release):
    assert shared_shop.refs() == read(release, "refs.json")
    assert published_images(shared_shop) == PUBLISHED


def test_status_shows_what_is_published_merged_and_proposed(shared_shop):
    status = shared_shop.json("status")
    rings = {f"{each['service']}/{each['ring']}": each for each in status["rings"]}
    assert {name: each["state"] for name, each in rings.items()} == dict.fromkeys(
        PUBLISHED, "published"
    ) | {"cart/wishlist": "proposed"}
    for stage in ("published", "merged"):
        assert {name: image(rings[name][stage]["build"]) for name in PUBLISHED} == PUBLISHED
        assert [rings[name][stage]["share"] for name in ("cart/canary", "cart/main")] == [10, 90]
    proposed = {
        (pull["pr"]["id"], name): pull["build"] and image(pull["build"])
        for name, each in rings.items()
        for pull in each["proposed"]
    }
    expected = {(pull, ring): tag for pull in PULLS for ring, tag in PULLS[pull].items()}
    assert proposed == expected | {("route/cart/canary", "cart/canary"): None}
    assert status["notes"] == []


def test_history_lists_each_rings_builds(shared_shop):
    history = shared_shop.json("status", "pay", "--history")["history"]
    builds = {}
    for each in history:
        builds.setdefault(each["ring"], []).append(each["build"]["tag"])
    assert builds == {
        "canary": ["pay-main-2", "pay-main-9", "pay-main-2"],
        "main": ["pay-hotfix-10", "pay-main-2"],
        "trial": ["pay-trial-8"],
    }


def test_every_pull_request_is_listed(shared_shop):
    listed = shared_shop.json("pr", "list")
    assert {each["id"]: each["state"] for each in listed} == dict.fromkeys(PULLS, "open")


@pytest.mark.parametrize("pull", PULLS)
def test_a_pull_request_is_shown_and_passes_check(shared_shop, pull):
    shown = shared_shop.json("pr", "show", pull)
    message = shared_shop.git("hld", "log", "-1", "--format=%B", f"ringkit/{pull}")
    assert message.startswith(f"{shown['title']}\n\n{shown['body']}\n\nRingkit-")
    checked = shared_shop.json("check", cwd=shared_shop.clone("hld", shown["branch"]))
    assert (checked["ok"], checked["errors"]) == (True, [])
    assert checked["base"] == shared_shop.git("hld", "rev-parse", "main")


def test_diff_compares_with_what_was_published(shared_shop):
    review = shared_shop.json("diff", cwd=shared_shop.clone("hld", "ringkit/rollback/cart/beta"))
    (change,) = review["builds"]
    assert (image(change["old"]), image(change["new"])) == ("cart-beta-4", "cart-beta-3")


@pytest.mark.parametrize(
    ("options", "rings"),
    [
        ((), {"canary": 10, "main": 90}),
        (("--header", "x-beta: yes"), {"canary": 100}),
        (("--header", "group: beta"), {"beta": 100}),
        (("--header", "group: old"), {"canary": 10, "main": 90}),
    ],
)
def test_explain_follows_the_stored_routes(shared_shop, options, rings):
    hld = shared_shop.clone("hld")
    assert shared_shop.json("explain", "cart", *options, cwd=hld)["rings"] == rings


def test_the_hold_keeps_its_commit_out_until_overridden(shared_shop):
    source = shared_shop.clone("pay")
    command = ("release", "--build-id", "50", "--dry-run")
    assert shared_shop.json(*command, cwd=source)["outcome"] == "skipped"
    overridden = shared_shop.json(*command, "--override", "It was sound", cwd=source)
    assert overridden["outcome"] == "dry-run"


def test_the_merged_override_is_what_passes_check(shared_shop):
    hld = shared_shop.clone("hld")
    command = ("check", "--base", shared_shop.git("hld", "rev-parse", "main^"))
    assert shared_shop.json(*command, cwd=hld)["overrides"] == ["pay/main: Cards are refused"]
    (hld / ".ringkit/rings/pay/main.json").unlink()
    errors = shared_shop.json(*command, cwd=hld, code=1)["errors"]
    assert "gate-failed" in [each["code"] for each in errors]


def test_the_retired_ring_is_known_to_be_retired(shared_shop):
    assert shared_shop.json("retire", "cart", "old")["outcome"] == "unchanged"
    assert "error" in shared_shop.json("retire", "cart", "unknown", code=None)


@pytest.mark.parametrize("pull", PULLS)
def test_a_pull_request_merges_and_publishes(shop, pull):
    proposed = shop.git("hld", "rev-parse", f"ringkit/{pull}^{{tree}}")
    assert shop.json("pr", "merge", pull)["outcome"] == "merged"
    assert shop.git("hld", "rev-parse", "main^{tree}") == proposed
    assert shop.git("hld", "branch", "--list", f"ringkit/{pull}") == ""
    shop.json("materialize", cwd=shop.clone("hld"))
    assert published_images(shop) == images_after(pull)
    assert published_weights(shop) == ([25, 75] if pull == "route/cart/canary" else [10, 90])


def test_all_merge_in_turn_although_each_moves_the_base(shop):
    for pull in PULLS:
        assert shop.json("pr", "merge", pull)["outcome"] == "merged"
    assert shop.json("pr", "list") == []
    shop.json("materialize", cwd=shop.clone("hld"))
    assert published_images(shop) == images_after(*PULLS)
    assert published_weights(shop) == [25, 75]
    first = shop.json("release", "--build-id", "50", "--dry-run", cwd=shop.clone("search"))
    assert (first["outcome"], first["ring"]) == ("dry-run", "canary")


@pytest.mark.parametrize("conflict", [False, True], ids=["as stored", "applied again"])
def test_the_rollout_merges(shop, conflict):
    web = shop.clone("web")
    if conflict:
        path = web / "deploy/deployment.yaml"
        shop.sh.commit(web, {path: path.read_text().replace("web:1.0", "web:1.1")})
    hld = ("--hld", shop.sh.git(web, "config", "remote.origin.url"))
    (pull,) = shop.json("pr", "list", *hld)
    proposed = shop.git("web", "rev-parse", f"{pull['branch']}^{{tree}}")
    assert shop.json("pr", "merge", pull["id"], *hld)["outcome"] == "merged"
    assert shop.git("web", "rev-parse", "main^{tree}") == proposed
    assert "web:2.0" in shop.git("web", "show", "main:deploy/deployment.yaml")
    weights = shop.git("web", "grep", "-h", "setWeight", "main")
    assert re.findall(r"\d+", weights)[:3] == ["25", "50", "75"]
