"""Hooks; and what the HLD may do that a source may not."""

import pytest

from ringkit import yamlio
from tests.support.file_servers import serving_files, serving_git
from tests.support.kit import GIT, chart, from_git, git_chart, listing, local_chart, marks, plain
from tests.support.shell import write


def making(mark, before=()):
    """A static component whose hook writes its manifest."""
    command = f'mkdir -p out; echo "{plain("made", mark)}" > out/a.yaml'
    hooks = {"before-install": list(before), "before-generate": [command]}
    return yamlio.dump({"name": "made", "type": "static", "path": "out", "hooks": hooks})


def test_install_hooks_run_once_for_all_environments(kit):
    kit.publish({"component.yaml": making("x", ["mkdir once"])}, "--env", "a", "--env", "b c")
    assert marks(kit.published("a")) == marks(kit.published("b-c")) == {"made": "x"}


def test_a_hook_that_fails_stops_the_run_with_its_words(kit):
    said = kit.refusal({"component.yaml": making("x", ["echo no space >&2; exit 3"])})
    assert "component.yaml:5: The before-install hook of 'made' exited 3: no space" in said


@pytest.mark.parametrize("commands", [["generate"], ["fab install", "fab generate"]])
def test_hooks_find_sources_where_fabrikate_puts_them(kit, sh, commands):
    kit.repository("charts", chart("chart", "old") | {"chart/templates/x.yaml": plain("x", "x")})
    kit.repository(
        "shop", {"component.yaml": "{name: m, type: static, path: m}", "m/a": plain("a", "old")}
    )
    write(sh.root, chart("lib", "old") | {"www/a.yaml": plain("b", "old")})
    sh.run("helm", "package", "-d", "www", "lib")
    sh.run("helm", "repo", "index", "www")

    def patching(folder):
        return {"after-install": [f"sh patch.sh {folder}"]}

    with serving_files(sh.root / "www") as url:
        download = {"name": "url", "type": "static", "method": "http", "source": f"{url}/a.yaml"}
        entries = [
            from_git("shop", "shop"),
            git_chart("git", hooks=patching("helm_*/git/chart/templates")),
            local_chart("repo", "probe", method="helm", source=url, hooks=patching("helm_*/repo")),
            download | {"hooks": patching("comp*/url")},
        ]
        script = "rm -f $1/x.yaml; grep -rl old $1 | xargs sed -i.bak s/old/old+/; rm -f $1/*.bak"
        text = listing(*entries, hooks=patching("comp*/shop/m"))
        kit.write({"component.yaml": text, "patch.sh": f"{script} $1/*/*.bak"})
        for command in commands:
            kit.run(*command.split())
    assert marks(kit.generated()) == dict.fromkeys(("shop/m", "git", "repo", "url"), "old+")


def test_a_sources_hooks_run_only_if_the_hld_allows_that_source(kit, sh):
    kit.repository("shop", {"component.yaml": making("ran", [f"touch {sh.root}/ran"])})
    files = {
        "component.yaml": listing(from_git("shop", "shop")),
        "ringkit.yaml": f"hooks: {{allow: ['{GIT}/other']}}",
    }
    assert f"add {GIT}/shop to hooks.allow" in kit.refusal(files)
    assert not (sh.root / "ran").exists()
    found = kit.generate({"ringkit.yaml": f"hooks: {{allow: ['{GIT}/*']}}"})
    assert marks(found) == {"shop/made": "ran"}


def test_hooks_see_no_token(kit):
    secrets = {
        "RINGKIT_TOKEN": "first-secret",
        "SYSTEM_ACCESSTOKEN": "second-secret",
        "SHOP": "third-secret",
        "ADDRESS": "https://me:first-secret@git.example.test",
    }
    files = {
        "component.yaml": making("$REGION", ["env > seen"]),
        "shop/access.yaml": f"{GIT}/shop: SHOP",
    }
    assert marks(kit.generate(files, env=secrets | {"REGION": "east"})) == {"made": "east"}
    assert "-secret" not in (kit.hld / "seen").read_text()


def test_a_sources_access_yaml_sends_nothing(kit, sh):
    kit.repository("charts", chart("chart"))
    with serving_git(sh.root / "git", {}) as (url, seen):
        entry = git_chart("app", source=f"{url}/charts")
        kit.repository(
            "shop", {"component.yaml": listing(entry), "access.yaml": f"{url}/charts: PAT"}
        )
        kit.generate({"component.yaml": listing(from_git("shop", "shop"))}, env={"PAT": "a-token"})
    assert seen == {("charts", "")}
    assert "Only the HLD's own access.yaml is read" in kit.stderr


def test_no_path_or_link_leads_out_of_a_source(kit, sh):
    outside = write(sh.root / "outside", {"a.yaml": plain("private"), **chart("chart")})
    static = "{name: a, type: static, path: %s}"
    needs = f"dependencies: [{{name: probe, version: 1.0.0, repository: 'file://{outside}/chart'}}]"
    files = {
        "dots/component.yaml": static % f"{'../' * 20}{outside}",
        "absolute/component.yaml": listing({"name": "a", "source": str(outside)}),
        "folder/component.yaml": static % "link",
        "template/component.yaml": "{name: a, type: helm, path: .}",
        **chart("template"),
        "dependency/component.yaml": "{name: a, type: helm, path: .}",
        **chart("dependency", more=needs),
        "local/component.yaml": listing(git_chart("a", source=str(sh.root / "git/shop"))),
        "inside/component.yaml": static % "link",
        "common/a.yaml": plain("a", "inside"),
    }
    shop = kit.repository("shop", files)
    (shop / "folder/link").symlink_to(outside)
    (shop / "template/templates/a.yaml").symlink_to(outside / "a.yaml")
    (shop / "inside/link").symlink_to("../common")
    sh.commit(shop)

    def hld(path, **more):
        return {"component.yaml": listing(from_git("shop", "shop", path=path, **more))}

    for path in ("dots", "absolute", "folder", "template", "dependency"):
        assert "leads out of the checkout" in kit.refusal(hld(path)), path
    with serving_git(sh.root / "git", {}) as (url, _):
        assert "names the local repository" in kit.refusal(hld("local", source=f"{url}/shop"))
    assert marks(kit.generate(hld("inside"))) == {"shop/a": "inside"}


@pytest.mark.parametrize(
    "entry", [{"name": "../up", "source": "a"}, {"name": "/top", "source": "a"}, local_chart("a/b")]
)
def test_no_name_leads_out_of_the_output(kit, entry):
    said = kit.refusal({"component.yaml": listing(entry)})
    assert f"component.yaml:3: '{entry['name']}' cannot name a component" in said


def test_a_cycle_is_shown(kit):
    files = {
        "component.yaml": listing({"name": "a", "source": "a"}),
        "a/component.yaml": listing({"name": "b", "source": "../b"}),
        "b/component.yaml": listing({"name": "a", "source": "../a"}),
    }
    assert "b/component.yaml:3: The components form a cycle: a -> b -> a." in kit.refusal(files)
    kit.repository("loop", {"component.yaml": listing(from_git("again", "loop"))})
    said = kit.refusal({"component.yaml": listing(from_git("loop", "loop"))})
    assert f"cycle: {GIT}/loop@" in said
