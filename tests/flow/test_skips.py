"""The suite's own rule that CI may skip nothing."""

import sys

import pytest

from tests.support.shell import PROJECT, write

SKIPPING = {
    "test_module.py": "import pytest\npytest.skip('no module', allow_module_level=True)\n",
    "test_each.py": """\
import pytest

@pytest.fixture
def absent(): pytest.skip("no fixture")
def test_fixture(absent): pass
def test_body(): pytest.skip("no body")
@pytest.mark.skip(reason="no mark")
def test_mark(): pass
def test_that_runs(): pass
""",
}


@pytest.mark.parametrize(
    ("env", "beside", "code", "summary"),
    [
        ({"CI": "true"}, "shared", 1, "1 failed, 1 passed, 3 errors"),
        ({"CI": "true"}, "other", 0, "1 passed, 4 skipped"),
        ({}, "shared", 0, "1 passed, 4 skipped"),
    ],
)
def test_a_skip_fails_only_in_ci_with_the_reference_material(sh, env, beside, code, summary):
    settings = {"pyproject.toml": (PROJECT / "pyproject.toml").read_text()}
    clone = write(sh.root / "clone", settings)
    write(clone / "tests", SKIPPING)
    (sh.root / beside).mkdir()
    argv = sys.executable, "-m", "pytest", "-q", "--continue-on-collection-errors"
    env = env | {"PYTHONPATH": str(PROJECT), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    said = sh.run(*argv, "-p", "pytest_timeout", cwd=clone, env=env, code=code).stdout
    assert said.splitlines()[-1].startswith(f"{summary} in "), said
    assert all(f"no {what}" in said for what in ("module", "fixture", "body", "mark"))
