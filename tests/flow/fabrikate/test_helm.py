"""A failed render is run once, and counts as the chart's fault only if Helm says so."""

import pytest

from ringkit.base.errors import Outage
from ringkit.base.process import Processes
from ringkit.clients.helm import Helm, HelmFailed
from tests.support.kit import chart
from tests.support.programs import program
from tests.support.shell import write


def helm_that(folder, script):
    """A Helm client whose program counts its runs in `calls`, then runs the script."""
    write(folder, {"helm": f"#!/bin/sh\necho >> {folder}/calls\n{script}\n"})
    (folder / "helm").chmod(0o755)
    return Helm(Processes(60), {"PATH": str(folder), "HOME": str(folder)})


@pytest.mark.parametrize("name", ["helm", "helm3"])
@pytest.mark.parametrize("template", ['{{ fail "no" }}', "a: b: *", "{{ unclosed"])
def test_a_charts_own_error_names_its_subject(tmp_path, name, template):
    write(tmp_path, chart("chart") | {"chart/templates/bad.yaml": template})
    helm = helm_that(tmp_path, f'exec {program(name)} "$@"')
    with pytest.raises(HelmFailed, match=r"bad\.yaml") as raised:
        helm.template("main", tmp_path / "chart", {}, subject="cart/main")
    assert raised.value.subject == "cart/main"
    assert (tmp_path / "calls").read_text() == "\n"


@pytest.mark.parametrize(
    ("said", "code"),
    [
        ("fatal: Input/output error", 1),
        ("", 1),
        ("Error: read chart/Chart.yaml: input/output error", 1),
        ("Error: open chart/values.yaml: too many open files", 1),
        ("Error: a panic follows", 2),
    ],
)
def test_any_other_failure_is_an_outage(tmp_path, said, code):
    helm = helm_that(tmp_path, f"echo '{said}' >&2; exit {code}")
    with pytest.raises(Outage, match="helm could not render main"):
        helm.template("main", tmp_path, {})
    assert (tmp_path / "calls").read_text() == "\n"
