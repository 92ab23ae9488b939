"""A new agent with no cache renders only what changed, and publishes what a full render would."""

import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from ringkit import yamlio
from tests.support.kit import chart, from_git, git_chart, listing, local_chart, marks, values
from tests.support.world import files_in

RANDOM = "{{ randAlphaNum 24 }}"


def ring_folder(name, mark):
    return {"ring/component.yaml": f"{{name: {name}, type: helm, path: chart}}"} | chart(
        "ring/chart", mark
    )


def ring(service, name, **more):
    return from_git(f"{service}-{name}", service, path="ring", branch=name, **more)


def services(**entries):
    files = {f"{name}/component.yaml": listing(*each, name=name) for name, each in entries.items()}
    return files | {"component.yaml": listing(*({"name": n, "source": n} for n in entries))}


def tagged(service, tag):
    config = {"subcomponents": {f"{service}-main": {"config": {"tag": tag}}}}
    return {f"{service}/config/common.yaml": yamlio.dump(config)}


@pytest.fixture
def pins(kit, sh):
    """cart and pay, each with the pinned rings main and next. Every render gives other bytes."""
    found = {}
    for name in ("cart", "pay"):
        source = kit.repository(name, ring_folder(f"{name}-a", RANDOM))
        commits = {"main": sh.git(source, "rev-parse", "HEAD")}
        commits["next"] = kit.branch(source, "next", ring_folder(f"{name}-b", RANDOM))
        found[name] = [ring(name, branch, version=commit) for branch, commit in commits.items()]
    kit.write(services(**found))
    return found


def test_only_what_changed_is_fetched_and_rendered(kit, pins):
    assert kit.publish()["rendered"] == 4
    assert kit.fetches() == {"cart": 1, "pay": 1}

    result = kit.publish()
    assert (result["changed"], result["rendered"], kit.fetches()) == (False, 0, {})

    result = kit.publish(tagged("pay", "2"))
    assert (result["written"], result["rendered"]) == (["prod/pay/pay-main/pay-a.yaml"], 1)
    assert kit.fetches() == {"pay": 1}

    assert len(kit.publish(None, "--full")["written"]) == 4
    assert kit.publish({"ringkit.yaml": "helm: {kubeVersion: 1.29.0}"})["rendered"] == 4


def test_a_file_that_was_edited_or_deleted_by_hand_is_rendered_again(kit, sh, pins):
    kit.publish()
    clone = kit.clone()
    edited, deleted = "prod/cart/cart-main/cart-a.yaml", "prod/pay/pay-next/pay-b.yaml"
    (clone / deleted).unlink()
    sh.commit(clone, {edited: (clone / edited).read_text() + "  extra: by-hand\n"})
    result = kit.publish()
    assert (result["written"], result["rendered"]) == ([edited, deleted], 2)
    assert f"{edited} was edited by hand" in kit.stderr
    assert "by-hand" not in (kit.clone() / edited).read_text()


def test_a_diff_masks_a_secret_but_lists_it_as_changed(kit):
    secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: key}\nstringData: {key: %s}\n"
    files = {"component.yaml": listing(local_chart("app")), **chart("chart")}
    kit.publish(files | {"chart/templates/key.yaml": secret % "first-value"})
    kit.write({"chart/templates/key.yaml": secret % "second-value"})
    said = kit.run("diff", "--manifests", kit.manifests).stdout
    assert "Secret" in said and "key" in said and "-value" not in said


def test_an_unpinned_reference_is_resolved_on_every_run(kit, sh):
    charts = kit.repository("charts", chart("chart", f"one {RANDOM}"))
    kit.repository("cart", {"ring/component.yaml": listing(**git_chart("cart"))})
    pin = sh.git(sh.root / "cart", "rev-parse", "HEAD")
    kit.publish(services(cart=[ring("cart", "main", version=pin)]))
    kit.fetches()
    assert (kit.publish()["rendered"], kit.fetches()) == (0, {})

    sh.commit(charts, {"README.md": "Not a part of the chart."})
    assert kit.publish()["written"] == []
    sh.commit(charts, chart("chart", "two"))
    assert kit.publish()["rendered"] == 1
    assert marks(kit.published()) == {"cart/cart-main/cart": "two"}


def test_what_came_through_a_hook_is_never_reused(kit):
    hooks = {"before-generate": ["true"]}
    entries = [local_chart("hooked", hooks=hooks), local_chart("plain")]
    assert kit.publish({"component.yaml": listing(*entries), **chart("chart")})["rendered"] == 2
    assert kit.publish()["rendered"] == 1


def test_an_unpinned_ring_below_hooks_outlives_its_branch(kit):
    source = kit.repository("cart", ring_folder("cart", "main"))
    kit.branch(source, "next", chart("ring/chart", "next"))
    root = listing({"name": "cart", "source": "cart"}, hooks={"before-generate": ["true"]})
    kit.publish(services(cart=[ring("cart", "next")]) | {"component.yaml": root})
    kit.delete_branch("cart", "next")
    result = kit.publish()
    assert (result["changed"], result["rendered"]) == (False, 1)


@pytest.mark.parametrize("pinned", [True, False])
def test_a_deleted_branch_does_not_hold_back_another_service(kit, pins, pinned):
    if not pinned:
        kit.write(services(cart=[ring("cart", "main"), ring("cart", "next")], pay=pins["pay"]))
    kit.publish()
    before = kit.published()
    kit.delete_branch("cart", "next")
    kit.sh.git(kit.sh.root / "git/cart", "gc", "-q", "--prune=now")
    assert kit.publish(tagged("pay", "2"))["written"] == ["prod/pay/pay-main/pay-a.yaml"]
    assert kit.published()["cart/cart-next/cart-b"] == before["cart/cart-next/cart-b"]
    assert pinned or "has no branch, tag or commit 'next'" in kit.stderr


def test_jobs_for_single_services_publish_at_the_same_time(kit, sh):
    names = ["a", "b", "c"]
    entries = {name: [local_chart(f"{name}-main", "../chart")] for name in names}
    kit.write(services(**entries) | chart("chart"))
    sh.git(sh.root, "init", "-q", "--bare", kit.manifests)

    def job(name):
        return sh.json("materialize", "--manifests", kit.manifests, "--service", name, cwd=kit.hld)

    with ThreadPoolExecutor(len(names)) as pool:
        results = list(pool.map(job, names))
    assert [each["written"] for each in results] == [[f"prod/{n}/{n}-main.yaml"] for n in names]
    kit.publish(tagged("a", "2") | tagged("b", "2"), "--service", "b")
    assert values(kit.published()) == {"a/a-main": {}, "b/b-main": {"tag": "2"}, "c/c-main": {}}
    result = kit.publish()
    assert (result["written"], result["rendered"]) == (["prod/a/a-main.yaml"], 1)


class Editing:
    """An HLD with every kind of entry, and the things that happen to one."""

    def __init__(self, kit, seed):
        self.kit, self.random = kit, random.Random(seed)
        self.charts = kit.repository("charts", chart("chart", "start"))
        self.source = kit.repository("cart", chart("ring/chart", "start") | self._ring())
        self.commits = [kit.sh.git(self.source, "rev-parse", "HEAD")]
        self.rings = {"a": self.commits[0], "b": ""}
        self.config = {}
        kit.write(chart("chart", "start"))

    def _ring(self):
        entries = [local_chart("own"), git_chart("far")]
        config = {"subcomponents": {"own": {"config": {"k": self._word(), "l": [self._word()]}}}}
        return {
            "ring/component.yaml": listing(*entries[: self.random.randint(1, 2)]),
            "ring/config/prod.yaml": yamlio.dump(config),
        }

    def _word(self):
        return self.random.choice(["x", "y", "", 0, 1, 1.5, True, None])

    def _say(self, **said):
        path = self.random.choice(
            [["near"], ["far"], *(["cart", f"cart-{name}", "own"] for name in "abc")]
        )
        file = f"config/{self.random.choice(['common', 'prod'])}.yaml"
        if len(path) > 1 and self.random.random() < 0.5:
            file, path = f"cart/{file}", path[1:]
        block = self.config.setdefault(file, {})
        for name in path:
            block = block.setdefault("subcomponents", {}).setdefault(name, {})
        block.update(said)

    def set_value(self):
        self._say(config={"k": self._word(), "l": [self._word()]})

    def set_namespace(self):
        self._say(namespace=self.random.choice("xy"), injectNamespace=self.random.random() < 0.5)

    def disable(self):
        block = self.config.setdefault("cart/config/prod.yaml", {}).setdefault("subcomponents", {})
        ring = block.setdefault(f"cart-{self.random.choice('abc')}", {})
        ring["disabled"] = not ring.get("disabled")

    def forget_config(self):
        self.config[self.random.choice(sorted(self.config) or ["config/prod.yaml"])] = {}

    def push_source(self):
        self.commits.append(self.kit.sh.commit(self.source, self._ring()))

    def push_chart(self):
        self.kit.sh.commit(self.charts, chart("chart", self.random.choice("xyz")))

    def edit_chart(self):
        self.kit.write(chart("chart", self.random.choice("xyz")))

    def pin(self):
        self.rings[self.random.choice("abc")] = self.random.choice(["", *self.commits])

    def retire(self):
        self.rings.pop(self.random.choice("abc"), None)

    def edit(self):
        edits = [self.set_value, self.set_value, self.set_namespace, self.disable, self.pin]
        edits += [self.forget_config, self.push_source, self.push_chart, self.edit_chart]
        for each in self.random.sample([*edits, self.retire], 2):
            each()
        rings = (
            from_git(f"cart-{name}", "cart", path="ring", version=version)
            for name, version in self.rings.items()
        )
        top = [{"name": "cart", "source": "cart"}, local_chart("near"), git_chart("far")]
        return {name: yamlio.dump(data) for name, data in self.config.items()} | {
            "component.yaml": listing(*top),
            "cart/component.yaml": listing(*rings),
            "ringkit.yaml": "checks: {allow: [{code: duplicate-object}]}",
        }


@pytest.mark.parametrize("seed", [1, 2])
def test_incremental_and_full_output_are_the_same_bytes(kit, sh, seed):
    editing, incremental, full = Editing(kit, seed), 0, 0
    for step in range(6):
        incremental += kit.publish(editing.edit())["rendered"]
        reused = files_in(kit.clone())
        full += kit.publish(to=sh.root / f"{step}.git")["rendered"]
        whole = files_in(kit.clone(sh.root / f"{step}.git"))
        records = [json.loads(each.pop(".ringkit/prod.json")) for each in (reused, whole)]
        assert reused == whole, step
        assert records[0]["builds"] == records[1]["builds"], step
    assert incremental < full
