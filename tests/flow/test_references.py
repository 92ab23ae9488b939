import json
import re
import shlex
import sys
from typing import get_args

import jsonschema
import pytest

from ringkit import yamlio
from ringkit.cli.main import SECTIONS
from ringkit.hld.settings import read_settings
from ringkit.model.routing import RouterType
from ringkit.setup.schema import settings_schema
from tests.support import references
from tests.support.references import DOCS
from tests.support.shell import PROJECT, write


@pytest.mark.parametrize("page", references.PAGES)
def test_the_reference_is_current(page):
    assert (DOCS / page).read_text() == references.current(page), "Run 'make docs'."


def test_every_variable_that_the_code_names_is_documented():
    source = "".join(path.read_text() for path in (PROJECT / "ringkit").rglob("*.py"))
    families = "RINGKIT|FAB|GITHUB|GITEA|GITLAB|CI|BUILD|SYSTEM|AGENT|RUNNER|XDG"
    named = set(re.findall(rf'"((?:{families})_[A-Z_]*[A-Z])"', source))
    documented = set(re.findall(r"`([A-Z_]+)`", (DOCS / "settings.md").read_text()))
    assert "RINGKIT_HLD" in named
    assert named - documented == set()
    assert {name for name in documented if name not in source} == {
        "CI_REGISTRY_USER",  # it is put together from its parts
    }


def test_every_command_has_an_example_that_parses():
    for words, command in references.commands():
        given = shlex.split(references.example(command))
        assert given[: len(words) + 1] == ["ringkit", *words]
        command.make_context(words[-1], given[len(words) + 1 :])


def test_bash_completes_commands_options_and_choices(sh):
    def offered(*words):
        script = (
            'eval "$(_RINGKIT_COMPLETE=bash_source ringkit)"; COMP_WORDS=(ringkit "$@"); '
            'COMP_CWORD=$#; _ringkit_completion ringkit; echo "${COMPREPLY[@]}"'
        )
        return sh.run("bash", "-c", script, "bash", *words).stdout.split()

    assert offered("") == [name for section in SECTIONS.values() for name in section]
    assert offered("status", "--hi") == ["--history"]
    assert offered("status", "--format", "m") == ["markdown"]
    assert offered("stauts", "--hi") == []


@pytest.mark.parametrize("shell, word", [("zsh", "1"), ("fish", "sta")])
def test_other_shells_are_offered_completions(sh, shell, word):
    env = {
        "_RINGKIT_COMPLETE": f"{shell}_complete",
        "COMP_WORDS": "ringkit sta",
        "COMP_CWORD": word,
    }
    assert re.split(r"[\n,\t]", sh.ringkit(env=env).stdout)[:2] == ["plain", "status"]


def test_help_imports_nothing_slow(sh):
    def imported(*arguments):
        lines = sh.run(sys.executable, "-X", "importtime", *arguments).stderr.splitlines()
        names = {line.rpartition("|")[2].strip() for line in lines}
        return {name for name in names if name.partition(".")[0] not in sys.stdlib_module_names}

    added = imported("-m", "ringkit", "--help") - imported("-c", "import click")
    own = {name for name in added if not name.startswith("click.")}
    assert own == {"ringkit", "ringkit.cli", "ringkit.cli.main"}


@pytest.mark.parametrize("router", get_args(RouterType))
def test_the_schema_accepts_what_init_writes(sh, router):
    sh.ringkit("init", "hld", "--manifests", sh.root / "manifests.git", "--router", router)
    text = (sh.root / "hld/ringkit.yaml").read_text()
    (pointed_at,) = re.findall(r"yaml-language-server: \$schema=(\S+)", text)
    schema = json.loads((sh.root / "hld" / pointed_at).read_text())
    assert schema == json.loads(settings_schema())
    jsonschema.validate(yamlio.parse(text, "ringkit.yaml").data, schema)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "router:\nforge:\norder:\ngates:\n  main:\n",
        "helm: {kubeVersion: 1.30}\nchecks: {allow: }\nprune: {idle: }\n",
        re.findall(r"```yaml\n(.*?)```", (DOCS / "settings.md").read_text(), re.DOTALL)[0],
    ],
)
def test_the_schema_and_the_reader_accept(tmp_path, text):
    read_settings(write(tmp_path, {"ringkit.yaml": text}))
    jsonschema.validate(yamlio.parse(text, "ringkit.yaml").data, json.loads(settings_schema()))


@pytest.mark.parametrize(
    "data",
    [
        {"manifest": "x"},
        {"router": {"host": ["shop.example.com"]}},
        {"gates": {"main": {"soke": "1h"}}},
        {"router": {"type": "nginx"}},
        {"branches": [{"match": None}]},
        {"order": "main"},
        {"version": 2},
    ],
)
def test_the_schema_refuses(data):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(data, json.loads(settings_schema()))
