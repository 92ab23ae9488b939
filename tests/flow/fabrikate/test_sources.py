"""Where components and charts come from: git, Helm repositories, registries and URLs."""

import shutil

import pytest

from tests.support.file_servers import serving_files, serving_git
from tests.support.kit import (
    chart,
    from_git,
    git_chart,
    listing,
    local_chart,
    marks,
    plain,
    values,
)
from tests.support.registry import running_registry
from tests.support.shell import write


def test_git_gives_a_branch_a_tag_or_a_commit(kit, sh):
    charts = kit.repository("charts", chart("chart", "first"))
    first = sh.git(charts, "rev-parse", "HEAD")
    sh.git(charts, "tag", "1.10")
    sh.commit(charts, chart("chart", "second"))
    sh.git(charts, "tag", "-a", "-m", "Release", "v2")
    sh.commit(charts, chart("chart", "tip"))
    kit.branch(charts, "feature/x", chart("chart", "feature"))
    orphan = kit.branch(charts, "doomed", chart("chart", "orphan"))
    sh.git(charts, "push", "-q", "--tags")
    kit.delete_branch("charts", "doomed")
    wanted = {
        "default": ({}, "tip"),
        "branch": ({"branch": "feature/x"}, "feature"),
        "tag-as-branch": ({"branch": "v2"}, "second"),
        "tag": ({"version": "1.10"}, "first"),
        "annotated": ({"version": "v2"}, "second"),
        "tracking": ({"version": "origin/feature/x"}, "feature"),
        "commit": ({"version": first, "branch": "feature/x"}, "first"),
        "short": ({"version": first[:8]}, "first"),
        "orphan": ({"version": orphan, "branch": "doomed"}, "orphan"),
    }
    text = listing(*(git_chart(name, **keys) for name, (keys, _) in wanted.items()))
    found = kit.generate({"component.yaml": text.replace('"1.10"', "1.10")})
    assert marks(found) == {name: mark for name, (_, mark) in wanted.items()}

    said = kit.refusal({"component.yaml": listing(git_chart("app", branch="feature/y"))})
    assert "component.yaml:3:" in said and "Did you mean 'feature/x'?" in said


def test_ssh_and_scp_style_addresses_go_through_the_users_ssh(kit, sh):
    kit.repository("charts", chart("chart", "far"))
    ssh = kit.script(
        "ssh",
        f'echo "$@" >> {sh.root}/calls\nfor last; do :; done\n'
        f"""cd {sh.root}/git && exec sh -c "$(echo "$last" | sed "s,'/,',")" """,
    )
    entries = [
        git_chart("scp", source="git@one.example.test:charts"),
        git_chart("ssh", source="ssh://git@two.example.test:2222/charts", branch="main"),
    ]
    env = {"GIT_SSH_COMMAND": str(ssh), "GIT_SSH_VARIANT": "ssh"}
    found = kit.generate({"component.yaml": listing(*entries)}, env=env)
    assert marks(found) == {"scp": "far", "ssh": "far"}
    calls = (sh.root / "calls").read_text()
    assert "git@one.example.test" in calls and "-p 2222 git@two.example.test" in calls


def test_a_root_may_point_at_git_and_a_git_chart_may_have_subcomponents(kit):
    kit.repository("charts", chart("chart"))
    inner = git_chart("app", subcomponents=[local_chart("side", "../side")])
    kit.repository(
        "stacks",
        {
            "shop/component.yaml": listing(inner),
            "shop/config/prod.yaml": "subcomponents: {app: {config: {a: far, b: far}}}",
            **chart("side"),
        },
    )
    files = {
        "component.yaml": listing(**from_git("here", "stacks", path="shop")),
        "config/common.yaml": "subcomponents: {app: {config: {a: near}}}",
    }
    assert values(kit.generate(files, "prod")) == {"app": {"a": "near", "b": "far"}, "side": {}}


def test_of_two_entries_installed_in_one_place_the_last_is_rendered(kit):
    files = {"component.yaml": "{name: app, type: helm, path: chart}", **chart("chart", "main")}
    kit.branch(kit.repository("shop", files), "next", chart("chart", "next"))
    text = listing(from_git("shop", "shop", branch="main"), from_git("shop", "shop", branch="next"))
    assert marks(kit.generate({"component.yaml": text})) == {"shop/app": "next"}
    assert "[duplicate-name]" in kit.stderr


@pytest.fixture
def www(sh):
    """A Helm repository with three versions of `lib`, each marked with its own."""
    for version in ("1.0.0", "1.1.0", "2.0.0"):
        write(sh.root, chart(f"lib-{version}", version, "lib", version))
    sh.run("helm", "package", "-d", "www", *sh.root.glob("lib-*"))
    sh.run("helm", "repo", "index", "www")
    with serving_files(sh.root / "www") as url:
        yield url


def test_charts_come_from_repositories_and_registries_and_manifests_from_urls(kit, sh, www):
    write(sh.root, {"www/all.yml": plain("a", "one") + "---\n" + plain("b", "two")})
    with running_registry() as registry:
        oci = f"oci://{registry.host}/charts"
        sh.run("helm", "push", "--plain-http", "www/lib-1.1.0.tgz", oci)
        entries = [
            local_chart("newest", "lib", method="helm", source=www),
            local_chart("exact", "lib", method="helm", source=f"{www}/", version="1.0.0"),
            local_chart("range", "lib", method="helm", source=www, version="^1.0"),
            local_chart("oci", "lib", method="helm", source=oci, version="1.1.0"),
            {"name": "url", "type": "static", "method": "HTTP", "source": f"{www}/all.yml"},
        ]
        assert marks(kit.generate({"component.yaml": listing(*entries)})) == {
            "newest": "2.0.0",
            "exact": "1.0.0",
            "range": "1.1.0",
            "oci": "1.1.0",
            "url": "one two",
        }
    entries[-1]["source"] = f"{www}/absent.yaml"
    assert "answered 404" in kit.refusal({"component.yaml": listing(entries[-1])})


def test_dependencies_honour_locks_vendored_charts_aliases_and_repositories(kit, sh, www):
    def needs(*wanted, repository=www):
        lines = (f"- {{name: lib, repository: '{repository}', {each}}}\n" for each in wanted)
        return "dependencies:\n" + "".join(lines)

    def top(name, listed="", api="v2"):
        return {f"{name}/Chart.yaml": f"apiVersion: {api}\nname: top\nversion: 1.0.0\n{listed}"}

    packed = (sh.root / "www/lib-1.0.0.tgz").read_bytes()
    nowhere = f"{www}/absent"
    files = {
        **top("range", needs("version: ^1.0.0")),
        **top("locked", needs("version: ^1.0.0")),
        "locked/Chart.lock": needs("version: 1.0.0"),
        **top("old", api="v1"),
        "old/requirements.yaml": needs("version: 1.x.x"),
        "old/requirements.lock": needs("version: 1.0.0"),
        **top("packed", needs("version: 1.0.0", repository=nowhere)),
        "packed/charts/lib-1.0.0.tgz": packed,
        **top("unpacked", needs("version: 1.0.0", repository=nowhere)),
        **chart("unpacked/charts/lib", "vendored", "lib"),
        **top("stale", needs("version: 2.0.0")),
        "stale/charts/lib-1.0.0.tgz": packed,
        **top("aliases", needs("version: ^1.0.0, alias: a", "version: ^2.0.0, alias: b")),
        "aliases/Chart.lock": needs("version: 1.0.0", "version: 2.0.0"),
        "aliases/charts/lib-1.0.0.tgz": packed,
        **top("named", needs("version: 1.1.0", repository="@own")),
        **top("inherited", needs("version: 2.0.0", repository="alias:above")),
    }
    kit.repository("charts", files)
    wanted = {
        "range": "1.1.0",
        "locked": "1.0.0",
        "old": "1.0.0",
        "packed": "1.0.0",
        "unpacked": "vendored",
        "stale": "2.0.0",
        "aliases": "1.0.0 2.0.0",
        "named": "1.1.0",
        "inherited": "2.0.0",
    }
    entries = (git_chart(name, path=name, repositories={"own": www}) for name in wanted)
    text = listing(*entries, repositories={"above": www})
    assert marks(kit.generate({"component.yaml": text})) == wanted


def test_a_token_from_access_yaml_goes_to_its_repository_alone(kit, sh):
    token = "token-for-private"
    for name in ("private", "private-too"):
        kit.repository(name, chart("chart", name))
    with serving_git(sh.root / "git", {"private": token}) as (url, seen):
        files = {
            "component.yaml": listing({"name": "shop", "source": "shop"}),
            "shop/component.yaml": listing(
                git_chart("a", source=f"{url}/private"), git_chart("b", source=f"{url}/private-too")
            ),
            "shop/access.yaml": f"{url}/private: OLD\n{url}/private: SHOP_PAT\n",
        }
        assert "SHOP_PAT is not set" in kit.refusal(files)
        found = kit.generate(env={"SHOP_PAT": token})
    assert marks(found) == {"shop/a": "private", "shop/b": "private-too"}
    assert {name for name, password in seen if password} == {"private"}
    assert "shop/access.yaml:2:" in kit.stderr


def test_the_users_credential_helper_is_asked(kit, sh):
    kit.repository("private", chart("chart", "private"))
    helper = kit.script("helper", "echo username=me; echo password=from-the-helper")
    kit.configure(f"[credential]\nhelper = {helper}")
    with serving_git(sh.root / "git", {"private": "from-the-helper"}) as (url, _):
        files = {"component.yaml": listing(git_chart("app", source=f"{url}/private"))}
        assert marks(kit.generate(files)) == {"app": "private"}


def test_fab_generate_uses_what_is_installed_and_fab_install_renews_it(kit, sh):
    shop = {"component.yaml": listing(git_chart("app"), name="shop")}
    files = {
        "component.yaml": listing(from_git("shop", "shop")),
        "components/shop/component.yaml": shop["component.yaml"],
        **chart("components/shop/helm_repos/app/chart", "installed"),
    }
    kit.write(files)
    kit.run("fab", "generate")  # neither repository exists yet
    assert marks(kit.generated()) == {"shop/app": "installed"}

    kit.repository("shop", shop)
    kit.repository("charts", chart("chart", "fetched"))
    assert marks(kit.generate()) == {"shop/app": "fetched"}
    shutil.rmtree(kit.hld / "generated")
    sh.ringkit("fab", "install", "hld")
    kit.run("fab", "generate")
    assert marks(kit.generated()) == {"shop/app": "fetched"}
