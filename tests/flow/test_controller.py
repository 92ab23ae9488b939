import sys

import pytest

from tests.support.shell import write


@pytest.fixture
def nowhere(sh):
    """Keeps the command from any cluster that this machine can reach."""
    return {"KUBECONFIG": str(sh.root / "absent")}


def test_without_kopf_it_names_the_extra(sh, nowhere):
    script = "import sys; sys.modules['kopf'] = None; from ringkit.cli.main import main; main()"
    done = sh.run(sys.executable, "-c", script, "controller", env=nowhere, code=1)
    assert "`controller` extra" in done.stderr


def test_without_a_kubeconfig_it_says_so_and_needs_no_git(sh, nowhere):
    done = sh.ringkit("controller", env=nowhere | {"PATH": ""}, code=1)
    assert "The kubeconfig cannot be used" in done.stderr


def test_settings_must_name_an_ingress(sh, nowhere):
    write(sh.root, {"ringkit.yaml": "version: 1\nrouter:\n  type: controller\n"})
    done = sh.ringkit("controller", "--config", "ringkit.yaml", env=nowhere, code=1)
    assert "ringkit.yaml:3: Router 'controller' has no routes" in done.stderr
