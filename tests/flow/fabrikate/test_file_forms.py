"""An HLD's files, as people save them, read alike and are edited without a stray byte."""

import json
import re
import sys

import pytest

from ringkit import yamlio
from tests.support.kit import Kit, chart, values
from tests.support.world import files_in

POD = """\
apiVersion: v1
kind: Pod
metadata: {name: "cart-{{ .Values.ringName }}"}
spec: {containers: [{name: app, image: "{{ .Values.image.repository }}:{{ .Values.image.tag }}"}]}
"""
RING = {
    "ring/component.yaml": "{name: cart, type: helm, path: chart}",
    "ring/chart/templates/z-pod.yaml": POD,
    **chart("ring/chart", "{{ .Capabilities.KubeVersion.Minor }}"),
}
PROBE = "ring/chart/templates/probe.yaml"
RING[PROBE] = RING[PROBE].replace(".Chart.Name", ".Values.ringName")
ENTRY = """\
  - name: cart-{0}
    method: git
    source: https://git.example.test/cart
    path: ring
    branch: {0}
"""
BLOCK = """\
  cart-{0}:
    config:
      owner: Zoë 李
      ringName: {0}
      group: {0}
      image:
        repository: cart
        tag: "1.10"
"""
HLD = {
    "component.yaml": "name: cluster\nsubcomponents:\n  - name: cart\n    source: cart\n",
    "cart/component.yaml": "name: cart\nsubcomponents:\n" + ENTRY.format("main"),
    "cart/config/common.yaml": "subcomponents:\n" + BLOCK.format("main"),
    "cart/access.yaml": "https://git.example.test/cart: CART_PAT\n",
    "ringkit.yaml": "version: 1\nhelm:\n  kubeVersion: 1.30\n",
}


def _json(text, **options):
    data = yamlio.parse(text.replace("1.30", '"1.30"'), "text").data
    return json.dumps(data, ensure_ascii=False, **options)


def _wide(text):
    text = re.sub(r"(?m)^ +", lambda indent: indent[0] * 2, text)
    return text.replace("- name", "-   name")


def _shared(text):
    text = text.replace("      image:\n", "      image: &image\n")
    return text + ("      again: *image\n" if "&image" in text else "")


def _marked(text):
    return f"%YAML 1.1\n--- # Größe\n{text}...\n"


def _with_empty_sections(text):
    return text + ("hooks:\n" if text.startswith(("name", "version")) else "\n# The end.  \n")


def _capitalised(text):
    keys = r'"(name|subcomponents|config|source|branch)":'
    return re.sub(keys, lambda key: key[0].title(), _json(text, indent="\t"))


# Each gives a file's text another form, and names its encoding and the extension that it takes.
FORMS = {
    "PowerShell": (lambda text: text.replace("\n", "\r\n"), "utf-16", "yaml"),
    "mark, wide, no final newline": (lambda text: _wide(text)[:-1], "utf-8-sig", "yaml"),
    "markers, anchors, empty sections": (
        lambda text: _marked(_with_empty_sections(_shared(text))),
        "utf-8",
        "yaml",
    ),
    "flow": (lambda text: re.sub(r'"(\w+)":', r"\1:", _json(text)) + "\n", "utf-8", "yaml"),
    "JSON with capitals": (_capitalised, "utf-8", "json"),
}


def saved(form):
    reshape, encoding, extension = FORMS[form]
    return {
        re.sub(r"(component|common)\.yaml", rf"\1.{extension}", name): reshape(text).encode(
            encoding
        )
        for name, text in HLD.items()
    }


def only_added_to(old, new):
    """Whether the new bytes are the old ones with one run put in."""
    same = next(
        (n for n, pair in enumerate(zip(old, new, strict=False)) if len(set(pair)) > 1), len(old)
    )
    return len(new) > len(old) and new.endswith(old[same:])


@pytest.mark.parametrize("form", FORMS)
def test_each_form_reads_alike_and_an_edit_changes_only_its_own_bytes(sh, form):
    kit, files = Kit(sh), saved(form)
    source = kit.repository("cart", RING)
    sh.repository("hld", files)
    sh.env["RINGKIT_HLD"] = str(sh.root / "hld.git")

    def merged(*args):
        branch = sh.json(*args, cwd=source)["pr"]["branch"]
        sh.git(kit.hld, "pull", "-q", "--ff-only", "origin", branch)
        sh.git(kit.hld, "push", "-q", "origin", "main")
        now = files_in(kit.hld)
        return {name: now[name] for name in files if now[name] != files[name]}

    kit.branch(source, "next", {})
    changed = merged("release", "--tag", "no")
    assert {name.partition(".")[0] for name in changed} == {"cart/component", "cart/config/common"}
    assert all(only_added_to(files[name], changed[name]) for name in changed)

    found = kit.generate()
    seen = {name.split("/")[1]: each for name, each in values(found).items()}
    assert {name: each["image"]["tag"] for name, each in seen.items()} == {
        "cart-main": "1.10",
        "cart-next": "no",
    }
    assert seen["cart-main"]["owner"] == "Zoë 李"
    assert {documents[0]["data"]["mark"] for documents in found.values()} == {"30"}
    assert "CART_PAT is not set" in kit.stderr and len(kit.stderr.splitlines()) == 1

    assert merged("retire", "cart", "next") == {}

    source = sh.repository("pay")
    ((name, listed),) = merged("add-service", "pay", "--image", "pay", "--ci", "none").items()
    assert only_added_to(files[name], listed)
    sh.ringkit("init", "hld", "--ci", "none")
    after = files_in(kit.hld)
    assert only_added_to(listed, after[name])
    assert all(after[other] == files[other] for other in files if other != name)


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("component.yaml", "name: a\nsubcomponents:\n\t- name: b\n", "component.yaml:3: A tab"),
        ("component.yaml", "Name: a\ntype: helm\n", "component.yaml:1: This component has no name"),
        ("config/common.yaml", "config: [a]\n", "common.yaml:1: 'config' must be a mapping"),
        ("config/common.yaml", "config: {a: é}".encode("cp1252"), "not valid UTF-8"),
        ("access.yaml", "- PAT\n", "access.yaml:1: The file must be a mapping"),
        ("ringkit.yaml", 'version: "1"\n', "ringkit.yaml:1: The version is in quotes"),
        ("ringkit.yaml", "Helm: {}\n", "Did you mean 'helm'?"),
        ("ringkit.yaml", "order: []\norder: []\n", "ringkit.yaml:2: 'order' is set twice"),
        ("ringkit.yml", "version: 1\n", "Name it ringkit.yaml"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_with_its_cause(sh, name, content, said):
    assert said in Kit(sh).refusal({"component.yaml": "name: cluster", name: content})


def test_what_is_not_read_is_named_and_the_c_locale_changes_nothing(sh):
    kit = Kit(sh)
    files = {
        "component.yaml": "name: app\ntype: helm\npath: größe\nPath: b\n"
        "hooks: {after-generate: [echo é]}",
        "access.yml": "",
        "Config/common.yaml": "",
        "config/common.yml": "",
        "config/prod.yaml": "Config: {a: 1}\nconfig: {b: 1, b: é}\n",
        **chart("größe"),
    }
    # A new interpreter, since the locale is read as one starts.
    command = (sys.executable, "-m", "ringkit", "generate", "prod")
    said = sh.run(*command, cwd=kit.write(files), env={"LC_ALL": "C"}).stderr
    assert values(kit.generated("prod")) == {"app": {"b": "é"}}
    for place in (
        "component.yaml:4",
        "access.yml",
        "Config",
        "config/common.yml",
        "config/prod.yaml:1",
        "config/prod.yaml:2",
    ):
        assert f"warning: {place}:" in said
