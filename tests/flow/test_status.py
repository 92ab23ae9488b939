import fcntl
import json
import os
import pty
import shutil
import struct
import subprocess
import termios
from datetime import UTC, datetime, timedelta
from html.parser import HTMLParser
from types import SimpleNamespace

import pytest

from ringkit import yamlio
from tests.support.shell import RINGKIT, Shell, write
from tests.support.world import World

pytestmark = pytest.mark.xdist_group("status")

BUILT = (datetime.now(UTC) - timedelta(days=3, hours=1)).isoformat()
HOSTILE = "<img src=x onerror=alert(1)>|`[red]x[/red]\x1b[2J##vso[task.complete]"


def cart_files(sh, **rings):
    """What releases leave in the HLD. Each ring is (commit, build id, more values)."""
    entries, config = [], {}
    for ring, (commit, build, more) in rings.items():
        source = {"method": "git", "source": str(sh.root / "cart.git"), "path": "ring"}
        entries.append({"name": f"cart-{ring}", **source, "branch": "main", "version": commit})
        image = {"repository": "registry.example.test/cart", "tag": f"cart-{ring}-{build}"}
        values = {"image": image, "ringName": ring, "branch": ring, "commitId": commit}
        values |= {"group": ring, "buildDate": BUILT} | more
        config[f"cart-{ring}"] = {"config": values}
    return {
        "cart/component.yaml": yamlio.dump({"name": "cart", "subcomponents": entries}),
        "cart/config/common.yaml": yamlio.dump({"subcomponents": config}),
    }


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """One service with a ring in every state. Its source is gone, as status must not need it."""
    sh = Shell(tmp_path_factory.mktemp("status"))
    world = World(sh, "cart")
    first, second = world.push("cart", "main"), world.push("cart", "main")
    main, canary = (first, 1, {"group": "*"}), (first, 1, {"weight": 20})
    beta = (first, 1, {"match": [{"cookie": "beta", "exact": "yes"}]})
    world.edit(cart_files(sh, main=main, canary=canary, beta=beta, old=(first, 1, {})))
    world.publish()
    main = (second, 2, {"group": "*"})
    world.edit(cart_files(sh, main=main, canary=canary, beta=(first, 1, {})))
    third = world.push("cart", "main")
    pull = world.release("cart")["pr"]
    world.push("cart", "feature/new")
    world.release("cart")
    sh.json("route", "cart", "canary", "--weight", 50)
    shutil.rmtree(sh.root / "cart.git")
    return SimpleNamespace(sh=sh, main=[first, second, third], pull=pull)


@pytest.fixture
def copy(shop, sh):
    """Checkouts of a copy of the shop's HLD and manifests, which a test may change."""
    for name in ("hld", "manifests"):
        shutil.copytree(shop.sh.root / f"{name}.git", sh.root / f"{name}.git")
        sh.git(sh.root, "clone", "-q", f"{name}.git")
        sh.env[f"RINGKIT_{name.upper()}"] = str(sh.root / f"{name}.git")
    return SimpleNamespace(hld=sh.root / "hld", manifests=sh.root / "manifests")


def rings(found):
    return {ring["ring"]: ring for ring in found["rings"]}


def states(found):
    return {ring["ring"]: ring["state"] for ring in found["rings"]}


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_every_state_shows_with_no_helm_and_no_source(shop, sh):
    (sh.root / "git").symlink_to(shutil.which("git"))
    found = shop.sh.json("status", env={"PATH": str(sh.root)})
    assert (found["publishedKnown"], found["proposedKnown"], found["notes"]) == (True, True, [])
    assert states(found) == {
        "main": "merged",
        "beta": "merged",
        "canary": "published",
        "feature-new": "proposed",
        "old": "retired",
    }
    main, beta, canary = (rings(found)[name] for name in ("main", "beta", "canary"))
    stages = [main["published"], main["merged"], *main["proposed"]]
    assert [stage["build"]["commit"] for stage in stages] == shop.main
    assert {stage["build"]["repository"] for stage in stages} == {"registry.example.test/cart"}
    assert main["proposed"][0]["pr"] == shop.pull
    assert (main["published"]["share"], canary["published"]["share"]) == (80, 20)
    assert [each["build"] for each in canary["proposed"]] == [None]
    assert beta["published"]["audience"] == 'group: beta or cookie("beta", "yes")'
    assert beta["merged"]["audience"] == "group: beta"


def test_a_piped_table_is_whole_and_plain(shop):
    text = shop.sh.ringkit("status", "cart", env={"COLUMNS": "40"}).stdout
    rings, addresses = text.split("\n\n")
    title, _, *rows = rings.splitlines()
    assert "curl -H 'group: canary' http://INGRESS/cart/v1" in addresses
    assert title == "prod: 3 published, 2 merged, 3 proposed, 1 retired but still published"
    assert len(rows) == 9
    image = "registry.example.test/cart:cart-main-1"
    assert rows[0].split()[:6] == ["cart", "main", "published", image, shop.main[0][:10], "3d"]
    assert rows[0].endswith("80% of the rest")
    assert rows[2].endswith(f"(pull request {shop.pull['id']})")
    assert "\x1b" not in text


@pytest.mark.parametrize("env, coloured", [({}, True), ({"NO_COLOR": "1"}, False)])
def test_a_terminal_gets_a_table_that_fits(shop, env, coloured):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 100, 0, 0))
    subprocess.run([RINGKIT, "status"], stdout=theirs, env=shop.sh.env | env, check=True)
    os.write(theirs, b"\0")
    text = ""
    while "\0" not in text:
        text += os.read(ours, 65536).decode()
    os.close(ours)
    os.close(theirs)
    assert ("\x1b[33m~" in text, "\x1b" in text) == (coloured, coloured)
    assert " cart-main-1 " in text
    assert coloured or max(map(len, text.splitlines())) <= 100


def test_history_lists_builds_newest_first(shop):
    history = shop.sh.json("status", "cart", "--history")["history"]
    main = [each["build"]["commit"] for each in history if each["ring"] == "main"]
    assert main == shop.main[1::-1]
    text = shop.sh.ringkit("status", "cart", "--history", "--format", "markdown").stdout
    rows = [row for row in text.partition("### Builds")[2].splitlines() if "| `main` |" in row]
    assert [row.split("|")[-2].strip() for row in rows] == ["`merged`", "`published`"]


def test_the_page_loads_nothing_and_has_traffic_bars(shop, sh):
    found = shop.sh.json("status", "--output", sh.root / "out/status.html")
    page = Page((sh.root / "out/status.html").read_text())
    assert not [tag for tag, given in page.tags if {"src", "href"} & given.keys()]
    assert [given["style"] for _, given in page.tags if "style" in given] == [
        "flex: 80",
        "flex: 20",
    ]
    assert sum("data-words" in given for _, given in page.tags) == len(found["rings"])


def test_values_stay_text_and_tokens_stay_out(sh, copy):
    token = "planted&token<0123456789"
    config = copy.hld / "cart/config/common.yaml"
    text = config.read_text().replace('"cart-canary-1"', "cart-canary-1")
    config.write_text(text.replace("cart-canary-1", json.dumps(f"{HOSTILE} {token}")))
    sh.commit(copy.hld)
    shown = {}
    for name in ("status.txt", "status.md", "status.html"):
        sh.ringkit("status", "--output", name, env={"RINGKIT_TOKEN": token})
        shown[name] = (sh.root / name).read_text()
        assert not [each for each in ("planted", "\x1b", "##vso[") if each in shown[name]]
    assert "[red]x[/red]" in shown["status.txt"]
    assert "`` registry.example.test/cart:<img src=x onerror=alert(1)>\\|`" in shown["status.md"]
    page = Page(shown["status.html"])
    assert "<img src=x onerror=alert(1)>" in page.text
    assert "img" not in dict(page.tags)


def test_a_merged_weight_is_not_yet_published_and_a_disabled_ring_is_leaving(sh, copy):
    overrides = (
        "subcomponents:\n  cart-canary: {config: {weight: 35}}\n  cart-beta: {disabled: true}\n"
    )
    sh.commit(copy.hld, {"cart/config/prod.yaml": overrides})
    found = sh.json("status")
    assert (states(found)["canary"], states(found)["beta"]) == ("merged", "retired")
    canary = rings(found)["canary"]
    assert (canary["published"]["share"], canary["merged"]["share"]) == (20, 35)


def test_an_unreadable_pull_request_and_a_hand_edit_are_noted(sh, copy):
    sh.git(copy.hld, "checkout", "-qb", "ringkit/odd")
    sh.commit(copy.hld, {"odd": ""}, "Odd\n\nRingkit-Change: {oops\nRingkit-Base: main")
    path = next(copy.manifests.glob("prod/cart/cart-canary/*.yaml"))
    sh.commit(write(copy.manifests, {path: "}{ Ring"}))
    found = sh.json("status")
    assert not found["proposedKnown"]
    assert "Pull request odd is not shown" in found["notes"][0]
    assert path.relative_to(copy.manifests).as_posix() in found["notes"][1]
    assert states(found)["feature-new"] == "proposed"


def test_it_says_when_what_is_published_is_not_known(sh, copy):
    found = sh.json("status", "--manifests", sh.root / "absent.git")
    assert not found["publishedKnown"]
    assert set(states(found).values()) == {"merged", "proposed"}
    assert rings(found)["canary"]["merged"]["audience"] == "group: canary; 20% of the rest"
    sh.commit(copy.manifests, {".ringkit/prod.json": '{"version": 99}'})
    assert "What is published in prod is not known" in sh.ringkit("status").stdout
    sh.git(copy.manifests, "revert", "--no-edit", "HEAD")
    before = states(sh.json("status", "--manifests", copy.manifests))
    sh.commit(copy.manifests, {".ringkit/prod.json": "damaged"})
    assert "The record is damaged" in sh.ringkit("status").stderr
    assert states(sh.json("status")) == before
    sh.git(copy.manifests, "update-ref", "-d", "refs/heads/main")
    sh.git(copy.manifests, "rm", "-qf", ".ringkit/prod.json")
    sh.commit(copy.manifests, push=False)
    assert not sh.json("status", "--manifests", copy.manifests)["publishedKnown"]


def test_each_environment_is_shown_by_itself(shop):
    found = shop.sh.json("status", "--env", "prod", "--env", "prdo")
    canary = {r["environment"]: r["state"] for r in found["rings"] if r["ring"] == "canary"}
    assert canary == {"prod": "published", "prdo": "merged"}
    assert found["notes"] == ["Nothing is published in prdo. Did you mean 'prod'?"]


@pytest.mark.parametrize(
    "args, code, said",
    [
        (["crat"], 1, "Did you mean 'cart'?"),
        (["--history"], 2, "needs a service"),
        (["--json", "--format", "html"], 2, "Drop one"),
        (["--output", "status.json"], 2, "Give --format"),
    ],
)
def test_wrong_use_is_refused(shop, args, code, said):
    assert said in shop.sh.ringkit("status", *args, code=code).stderr
