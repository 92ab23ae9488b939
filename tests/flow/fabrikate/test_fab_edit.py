import json

import pytest

from ringkit import yamlio
from ringkit.fab import edit as fab_edit
from tests.support.shell import write

COMPONENT = """\
# The shop
name: shop
subcomponents:
- name: cart  # first
  path: cart
# Payments
- name: pay
  path: pay
"""


@pytest.fixture
def hld(sh):
    return write(sh.root / "shop", {"component.yaml": COMPONENT})


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes().decode() for path in files}


def test_add_takes_fabrikates_defaults_and_keeps_name_order(sh, hld):
    args = ("fab", "add", "mail", "--source", "https://git.example.test/mail", "--version", "1.10")
    assert sh.json(*args, cwd=hld) == {"changed": True, "files": ["component.yaml"]}
    entry = (
        "- name: mail\n  type: component\n  source: https://git.example.test/mail\n"
        '  method: git\n  version: "1.10"\n  branch: master\n'
    )
    assert contents(hld) == {"component.yaml": COMPONENT.replace("# Pay", f"{entry}# Pay")}
    assert sh.json(*args, cwd=hld)["changed"] is False


def test_add_replaces_an_entry_of_the_same_name(sh, hld):
    done = sh.ringkit("fab", "add", "cart", "--method", "local", "--branch", "b", cwd=hld)
    assert "--branch is left out" in done.stderr
    assert contents(hld)["component.yaml"] == COMPONENT.replace(
        "  path: cart\n", "  type: component\n  method: local\n"
    )


def test_add_starts_a_component_named_for_its_folder(sh, hld):
    (hld / "component.yaml").unlink()
    sh.ringkit("fab", "add", "a", "--type", "static", "--method", "local", cwd=hld)
    assert contents(hld) == {
        "component.yaml": "name: shop\nsubcomponents:\n"
        "  - name: a\n    type: static\n    method: local\n"
    }


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("component.yaml", "name: a\nsubcomponents:\n\t- name: b\n", "component.yaml:3: A tab"),
        ("component.yaml", "name: a\nSubcomponents: []\n", "component.yaml:2: Fabrikate does not"),
        ("component.yaml", "name: a\nsubcomponents: {b: 1}\n", "component.yaml:2: A component"),
        ("component.json", '{"name": "a",}', "component.json:1: This is not valid JSON"),
        ("component.yml", "name: a\n", "Rename this file"),
    ],
)
def test_add_leaves_a_file_that_it_cannot_read(sh, name, text, message):
    folder = write(sh.root / "odd", {name: text})
    assert message in sh.ringkit("fab", "add", "c", cwd=folder, code=1).stderr
    assert contents(folder) == {name: text}


def test_set_writes_text_under_the_subcomponent(sh, hld):
    values = ["replicas=4", "query=a=b", 'labels."app.io/a=b".x=no', "blank="]
    args = ("fab", "set", "--environment", "prod", "--subcomponent", "cart.chart", *values)
    assert sh.json(*args, cwd=hld) == {"changed": True, "files": ["config/prod.yaml"]}
    config = {"replicas": "4", "query": "a=b", "labels": {"app.io/a=b": {"x": "no"}}, "blank": ""}
    assert yamlio.load(hld / "config/prod.yaml", "prod").data == {
        "subcomponents": {"cart": {"subcomponents": {"chart": {"config": config}}}}
    }
    assert sh.json(*args, cwd=hld)["changed"] is False


def test_set_warns_of_a_file_that_is_not_read(sh, hld):
    write(hld, {"config/common.YML": "config: {a: 1}\n"})
    assert "config/common.YML is not read" in sh.ringkit("fab", "set", "a=2", cwd=hld).stderr


def test_set_reads_a_file_which_arguments_outrank(sh, hld):
    write(hld, {"values.yaml": "image:\n  tag: 1.10\n  name: a\ntls: yes\nb.c: 0123\n"})
    sh.ringkit("fab", "set", "-f", "values.yaml", "image.name=b", cwd=hld)
    assert yamlio.load(hld / "config/common.yaml", "common").data["config"] == {
        "image": {"tag": "1.10", "name": "b"},
        "tls": "true",
        "b": {"c": "0123"},
    }


@pytest.mark.parametrize(
    ("args", "code", "message"),
    [
        (["set", "--no-new-config-keys", "tag=2", "tga=3"], 1, "Did you mean 'tag'?"),
        (["set", "new=1", "tag.inner=2"], 1, "config/common.yaml:2: 'config.tag' is a single"),
        (["set", "--file", "list.yaml"], 1, "list.yaml:2: --file takes only"),
        (["set", "--file", "absent.yaml"], 1, "absent.yaml: The file cannot be read"),
        (["set", "tag=2", "other"], 2, "'other' has no value"),
        (["set", "a..b=2"], 2, "not a path of keys"),
        (["set", "--environment", "../x", "a=1"], 2, "cannot name an environment"),
        (["set"], 2, "nothing to set"),
        (["add", "../a"], 2, "cannot name a component"),
        (["add", "a", "--method", "helm"], 2, "Add --type helm"),
    ],
)
def test_a_refusal_changes_nothing(sh, hld, args, code, message):
    write(hld, {"config/common.yaml": "config:\n  tag: 1\n", "list.yaml": "a: 1\nb: [1]\n"})
    before = contents(hld)
    assert message in sh.ringkit("fab", *args, cwd=hld, code=code).stderr
    assert contents(hld) == before


def test_setting_a_shared_tag_fifty_times_changes_one_line(sh, hld):
    before = (
        "# Rings\r\nsubcomponents:\r\n  main:\r\n    config:\r\n      image: &image\r\n"
        "        repository: cart  # built by CI\r\n        tag: 'c1'\r\n"
        "  canary:\r\n    config:\r\n      image: *image  # as main\r\n      replicas: 1"
    )
    write(hld, {"config/common.yaml": before})
    for build in range(49):
        edited = fab_edit.set_values(
            hld,
            [f"image.tag={build}"],
            environment="common",
            subcomponent="canary",
            file=None,
            only_existing=False,
        )
        assert edited.changed
    args = ("--no-new-config-keys", "--subcomponent", "canary", "image.tag=1234e56")
    sh.ringkit("fab", "set", *args, cwd=hld)
    after = contents(hld)["config/common.yaml"]
    assert after == before.replace("*image", '{<<: *image, tag: "1234e56"}')
    sh.ringkit("fab", "set", "--subcomponent", "main", "image.tag=c2", cwd=hld)
    assert contents(hld)["config/common.yaml"] == after.replace("'c1'", "'c2'")


def test_remove_drops_the_entry_and_all_its_config(sh, hld):
    configs = {
        "config/common.yaml": "subcomponents:\n  cart:\n    config: &c {a: 1}\n"
        "  # Payments\n  pay:\n    config: *c\n",
        "config/prod.json": '{\n\t"Subcomponents": {\n\t\t"cart": {}\n\t}\n}',
        "config/test.yaml": "config: {cart: 1}\n",
    }
    write(hld, configs)
    assert sh.json("fab", "remove", "cart", cwd=hld)["changed"] is True
    assert contents(hld) == configs | {
        "component.yaml": COMPONENT.replace("- name: cart  # first\n  path: cart\n", ""),
        "config/common.yaml": "subcomponents:\n  # Payments\n  pay:\n    config: {a: 1}\n",
        "config/prod.json": '{\n\t"Subcomponents": {}\n}',
    }
    again = sh.ringkit("fab", "remove", "pya", "--json", cwd=hld)
    assert json.loads(again.stdout)["changed"] is False
    assert "Did you mean 'pay'?" in again.stderr


def test_remove_changes_nothing_if_a_config_file_is_broken(sh, hld):
    before = contents(write(hld, {"config/prod.yaml": "a: [\n"}))
    assert "config/prod.yaml:1" in sh.ringkit("fab", "remove", "cart", cwd=hld, code=1).stderr
    assert contents(hld) == before


def test_json_files_stay_json(sh):
    def pretty(data):
        return json.dumps(data, indent=4) + "\n"

    files = {"component.json": pretty({"name": "a"}), "config/common.json": pretty({"Config": {}})}
    folder = write(sh.root / "json", files)
    sh.ringkit("fab", "add", "b", "--method", "local", cwd=folder)
    sh.ringkit("fab", "set", "c.d=1", cwd=folder)
    entry = {"name": "b", "type": "component", "method": "local"}
    assert contents(folder) == {
        "component.json": pretty({"name": "a", "subcomponents": [entry]}),
        "config/common.json": pretty({"Config": {"c": {"d": "1"}}}),
    }
