"""Releases and publishes, all at once, against a real Gitea."""

import json
import select

import pytest

from tests.faults.sweep import ALL
from tests.support.world import World, files_in, image_of

# The full race takes about five minutes of one core.
RELEASES, PUBLISHES = (20, 5) if ALL else (4, 3)
SERVICES = ("cart", "shop", "auth", "mail")[: 4 if ALL else 2]


@pytest.mark.xdist_group("gitea")
@pytest.mark.timeout(1500)
def test_every_concurrent_release_lands(sh, gitea):
    sh.env |= gitea.env | gitea.git_env()
    urls = {f"{name}_url": gitea.create_repo(name) for name in ("hld", "manifests")}
    world = World(sh, *SERVICES, settings="autoMerge: ['*']\n", **urls)
    # The rings of one service conflict in the HLD, and all of them race for its branch.
    builds = [(SERVICES[n % len(SERVICES)], f"ring{n}", n) for n in range(RELEASES)]
    for service, ring, _ in builds:
        world.push(service, ring)
    checkouts = [sh.root / f"publisher-{n}" for n in range(PUBLISHES)]
    for checkout in checkouts:
        sh.git(sh.root, "clone", "-q", world.hld_url, checkout)

    releases = [
        sh.begin("release", "--branch", ring, "--build-id", n, "--json", cwd=world.source(service))
        for service, ring, n in builds
    ]

    def publish_at_once(behind):
        """From the newest HLD commits, of which the later publishers have the older."""
        for n, checkout in enumerate(checkouts):
            sh.git(checkout, "fetch", "-q", "origin", "main")
            sh.git(checkout, "checkout", "-q", "--detach", f"FETCH_HEAD~{min(n, behind)}")
        begun = [sh.begin("materialize", "--json", cwd=checkout) for checkout in checkouts]
        return [each.finish(900) for each in begun]

    select.select(releases, [], [], 600)
    early = publish_at_once(behind=1)
    released = [each.finish(900) for each in releases]
    late = publish_at_once(behind=PUBLISHES)

    assert [done.stderr for done in (*released, *early, *late) if done.returncode] == []
    assert [json.loads(done.stdout)["autoMerge"] for done in released] == ["merged"] * RELEASES
    assert world.pulls() == {}
    published = world.published()
    for service, ring, n in builds:
        image = image_of(published[f"Deployment/{service}-v1-{ring}"])
        assert image == f"registry.example.test/{service}:{service}-{ring}-{n}"
    sh.ringkit("generate", "prod", cwd=world.pull(), env={"RINGKIT_CACHE": str(sh.root / "empty")})
    whole = files_in(world.hld / "generated/prod") | {".gitkeep": b""}
    assert files_in(world.manifests / "prod") == whole
    assert not list(sh.tmp.iterdir())
