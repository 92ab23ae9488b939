import shutil

import pytest

from tests.support.shell import RINGKIT, write
from tests.support.standins import GitHub, server


def hld_files(manifests, *sources):
    rings = "".join(
        f"- {{name: cart-r{n}, method: git, source: '{source}', path: ring}}\n"
        for n, source in enumerate(sources)
    )
    return {
        "ringkit.yaml": f"version: 1\nmanifests: {manifests}\n",
        "component.yaml": "name: shop\nsubcomponents:\n- {name: cart, source: cart}\n",
        "cart/component.yaml": f"name: cart\nsubcomponents:\n{rings}",
    }


def states(found):
    return [(check["check"], check["state"]) for check in found["checks"]]


def only(found, kind):
    (check,) = (check for check in found["checks"] if check["check"] == kind)
    return check


def refs(sh):
    return [sh.git(repo, "for-each-ref") + sh.git(repo, "count-objects") for repo in bare(sh)]


def bare(sh):
    return sorted(sh.root.glob("*.git"))


@pytest.fixture
def hld(sh):
    sh.repository("manifests")
    sh.repository("cart", {"README": ""})
    source = sh.root / "cart.git"
    return sh.repository("hld", hld_files(sh.root / "manifests.git", source, source))


@pytest.fixture
def hosted(sh):
    """A forge with an HLD, a manifest repository and a source."""
    with GitHub(sh.root / "server") as forge:
        forge.hld, forge.manifests, forge.cart = map(forge.create_repo, ("hld", "out", "cart"))
        sh.env |= forge.git_env()
        forge.checkout = sh.repository("hld", hld_files(forge.manifests, forge.cart), forge.hld)
        for name in forge.git_env():
            del sh.env[name]
        yield forge


def test_with_no_hld_only_the_programs_are_checked(sh):
    assert states(sh.json("doctor")) == [("git", "ok"), ("helm", "ok"), ("hld", "skipped")]


def test_a_sound_setup_passes_and_nothing_changes(sh, hld):
    before = refs(sh)
    kinds = ["git", "helm", "hld", "settings", "forge", "manifests", "source"]
    assert states(sh.json("doctor", "--hld", "hld.git")) == [(kind, "ok") for kind in kinds]
    lines = sh.ringkit("doctor", cwd=hld).stdout.splitlines()
    assert [line.split()[:2] for line in lines] == [["ok", kind] for kind in kinds]
    assert refs(sh) == before


def test_an_hld_that_was_never_pushed_fails(sh):
    checkout = write(sh.repository("hld"), {"component.yaml": "name: shop\n"})
    found = sh.json("doctor", cwd=checkout, code=1)
    assert states(found)[2:] == [("hld", "failed"), ("settings", "ok"), ("manifests", "warning")]


def test_old_git_and_missing_helm_fail_with_remedies(sh):
    git = write(sh.root / "bin", {"git": "#!/bin/sh\necho git version 2.37.9\n"}) / "git"
    git.chmod(0o755)
    found = sh.json("doctor", env={"PATH": f"{git.parent}:{RINGKIT.parent}"}, code=1)
    assert states(found) == [("git", "failed"), ("helm", "failed"), ("hld", "skipped")]
    assert "2.37.9" in only(found, "git")["detail"]
    assert "2.38" in only(found, "git")["remedy"]
    assert "Install Helm" in only(found, "helm")["remedy"]
    git.unlink()
    found = sh.json("doctor", env={"PATH": f"{git.parent}:{RINGKIT.parent}"}, code=1)
    assert "not on PATH" in only(found, "git")["detail"]


def test_each_fault_is_one_line_and_hides_no_other(sh, hld):
    for name in ("manifests.git", "cart.git"):
        shutil.rmtree(sh.root / name)
    lines = sh.ringkit("doctor", cwd=hld, code=1).stdout.splitlines()
    assert len(lines) == 7
    assert [line.split()[1] for line in lines if line.startswith("FAILED")] == [
        "manifests",
        "source",
    ]
    assert all("Check the address" in line for line in lines[-2:])


def test_settings_are_judged_in_the_checkout_before_they_are_pushed(sh, hld):
    write(hld, {"ringkit.yaml": "version: 1\nmanifest: x\n"})
    found = sh.json("doctor", cwd=hld, code=1)
    assert only(found, "settings")["detail"].startswith("ringkit.yaml:2:")
    assert only(found, "settings")["remedy"] == "Did you mean 'manifests'?"
    assert only(found, "source")["state"] == "ok"
    assert sh.json("doctor", "--hld", "hld.git")["ok"]
    sh.commit(hld)
    assert only(sh.json("doctor", "--hld", "hld.git", code=1), "settings")["state"] == "failed"


def test_a_chart_that_cannot_be_fetched_fails(sh, hosted):
    entry = f"{{name: db, type: helm, method: helm, source: '{hosted.url}/charts', path: db}}"
    write(hosted.checkout, {"component.yaml": f"name: shop\nsubcomponents:\n- {entry}\n"})
    found = sh.json("doctor", cwd=hosted.checkout, env=hosted.env, code=1)
    assert "could not fetch the chart 'db'" in only(found, "source")["detail"]


def test_each_token_is_named_and_never_shown(sh, hosted):
    write(hosted.checkout, {"access.yaml": f"{hosted.cart}: CART_LOGIN\n"})
    env = hosted.env | {"CART_LOGIN": hosted.token}
    found = sh.json("doctor", cwd=hosted.checkout, env=env)
    assert {check["check"]: check["tokenVariable"] for check in found["checks"][2:]} == {
        "hld": "RINGKIT_TOKEN",
        "settings": None,
        "forge": "RINGKIT_TOKEN",
        "manifests": "RINGKIT_TOKEN",
        "source": "CART_LOGIN",
    }
    done = sh.ringkit("doctor", "-v", cwd=hosted.checkout, env=env)
    assert "[token: CART_LOGIN]" in done.stdout
    assert hosted.token not in done.stdout + done.stderr
    assert {method for method, _ in hosted.calls} == {"GET"}


def test_a_wrong_token_and_a_refusing_api_fail(sh, hosted):
    found = sh.json("doctor", "--hld", hosted.hld, env={"RINGKIT_TOKEN": "not-the-one"}, code=1)
    assert states(found)[2:] == [("hld", "failed")]
    assert "Set RINGKIT_TOKEN" in only(found, "hld")["remedy"]
    hosted.fail(nth=2, status=403)  # the first call only asks what the server is
    env = hosted.env | {"RINGKIT_FORGE": "github"}
    found = sh.json("doctor", "--hld", hosted.hld, env=env, code=1)
    assert [kind for kind, state in states(found) if state != "ok"] == ["forge"]


def test_a_token_that_only_reads_is_found_out(sh, hosted, monkeypatch):
    serve = server._git

    def read_only(repository, method, path, query, *rest):
        if "receive-pack" in path + query:
            return 403, b"", {}
        return serve(repository, method, path, query, *rest)

    monkeypatch.setattr(server, "_git", read_only)
    found = sh.json("doctor", "--hld", hosted.hld, env=hosted.env, code=1)
    wrong = [pair for pair in states(found) if pair[1] != "ok"]
    assert wrong == [("hld", "failed"), ("manifests", "failed"), ("source", "warning")]
    assert only(found, "hld")["detail"].startswith("Can be read, but not written")


@pytest.mark.xdist_group("gitea")
def test_gitea_tells_a_reader_from_a_writer(sh, gitea):
    hld, manifests = gitea.create_repo("hld"), gitea.create_repo("manifests")
    gitea.api("PUT", f"{gitea.path(hld)}/collaborators/{gitea.reviewer}", {"permission": "read"})
    checkout = sh.repository("hld", url=hld)
    sh.commit(checkout, hld_files(manifests), push=False)
    sh.run("git", "push", "-q", "origin", "HEAD", cwd=checkout, env=gitea.git_env())
    found = sh.json("doctor", cwd=checkout, env={"RINGKIT_TOKEN": gitea.reviewer_token}, code=1)
    assert [kind for kind, state in states(found) if state != "ok"] == ["hld"]
    assert "may only read" in only(found, "hld")["detail"]
