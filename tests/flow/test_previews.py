"""A ring's address is given wherever people look for it."""

from tests.support.standins import STAND_INS
from tests.support.waves import INIT, RINGS
from tests.support.world import World, prebuilt

PREVIEWS = RINGS | {"*": RINGS["*"] | {"previewHost": "{service}-{ring}.example.test"}}
URL = "http://cart-feature-x.example.test/cart/v1"


def test_release_and_status_give_a_url_or_a_curl_line(sh):
    world = prebuilt(sh, "cart", init=INIT)
    world.configure(rings=PREVIEWS, router={"type": "traefik", "hosts": ["cart-www.example.test"]})
    main = world.release("cart")
    assert (main["url"], main["curl"]) == (None, "curl http://cart-www.example.test/cart/v1")
    world.merge(main)
    world.push("cart", "feature/x")
    feature = world.release("cart")
    assert (feature["url"], feature["curl"], f"<{URL}>" in feature["body"]) == (URL, None, True)
    world.merge(feature)
    assert world.release("cart")["url"] == URL
    world.publish()
    found = {each["ring"]: each["url"] or each["curl"] for each in sh.json("status")["rings"]}
    assert found == {"feature-x": URL, "staging": main["curl"]}
    for form in ("table", "markdown", "html"):
        assert URL in sh.ringkit("status", "--format", form).stdout

    world.push("cart", "www")
    assert "is in use by another route" in world.release("cart", code=1)["error"]["cause"]


def test_materialize_shows_the_address_on_the_source_commit_once(sh, server):
    world = World(sh, hld_url=server.create_repo("hld"), init=INIT)
    world.add("cart", url=(source := server.create_repo("cart")))
    world.configure(rings=PREVIEWS)
    commit = world.ship("cart", "feature/x")
    world.publish()
    world.merge(sh.json("set", "cart", "feature-x", "replicas=2"))
    world.publish()
    assert server.links(source, commit) == [URL]


def test_the_hlds_token_does_not_go_to_a_source_on_another_host(sh):
    with STAND_INS["github"](sh.root / "a") as home, STAND_INS["github"](sh.root / "b") as other:
        other.token = "another-token-0123456789"
        sh.env |= home.env | home.git_env()
        header = f"Authorization: Bearer {other.token}"
        sh.git(sh.root, "config", "--global", f"http.{other.url}/.extraheader", header)
        world = World(sh, hld_url=home.create_repo("hld"), init=INIT)
        world.add("cart", url=other.create_repo("cart"))
        world.configure(rings=PREVIEWS)
        world.ship("cart", "feature/x")
        assert world.publish()["outcome"] == "published"
        assert (other.calls, set(other.authorizations)) == ([], {f"Bearer {other.token}"})
