"""The demo, from an installed ringkit."""

import re
import shutil
import sys
import sysconfig
import zipfile
from pathlib import Path

from tests.support.programs import CACHE
from tests.support.shell import PROJECT, write
from tests.support.world import files_in, image_of, objects_in


def project_copy(sh):
    """The project's files, committed to a repository of their own."""
    names = ("pyproject.toml", "README.md", "ringkit", "charts", "hld-template", "pipelines")
    copy = sh.root / "project"
    copy.mkdir()
    for name in names:
        if (PROJECT / name).is_dir():
            shutil.copytree(
                PROJECT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__")
            )
        else:
            shutil.copy(PROJECT / name, copy)
    return sh.repository("project", {})


def installed(sh, requirement):
    """The script of a ringkit in a new environment, which borrows only the dependencies."""
    venv = sh.root / "venv"
    sh.run(sys.executable, "-m", "venv", "--without-pip", venv)
    (packages,) = venv.glob("lib/*/site-packages")
    write(packages, {"borrowed.pth": sysconfig.get_path("purelib")})
    pip = (
        "-m",
        "pip",
        "install",
        "-q",
        "--no-index",
        "--no-deps",
        "--no-build-isolation",
        "--ignore-installed",
    )
    sh.run(venv / "bin/python", *pip, requirement)
    assert sh.run(
        venv / "bin/python", "-c", "import ringkit; print(ringkit.__file__)"
    ).stdout.startswith(str(venv))
    return venv / "bin/ringkit"


def assert_demo_ran(done, folder):
    assert re.search(
        r"no header +-> main\n +group: feature-wishlist +-> feature-wishlist", done.stdout
    )
    assert "published" in done.stdout
    published = objects_in(folder / "manifests/prod")
    assert image_of(published["Deployment/cart-v1-main"]).endswith(":cart-main-3")
    assert re.search(r"ramp canary: .*promote main: ", done.stderr, re.S)


def test_the_demo_runs_from_the_wheel(sh):
    sh.run(
        sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", "dist", project_copy(sh)
    )
    (wheel,) = (sh.root / "dist").iterdir()
    packed = set(zipfile.ZipFile(wheel).namelist())
    for folder in ("charts", "hld-template", "pipelines"):
        assert {f"ringkit/_data/{folder}/{name}" for name in files_in(PROJECT / folder)} <= packed
    ringkit = installed(sh, wheel)
    assert_demo_ran(sh.run(ringkit, "demo"), sh.root / "ringkit-demo")
    assert "has other files" in sh.run(ringkit, "demo", "dist", code=1).stderr


def test_the_demo_runs_from_a_git_url_and_finds_its_own_helm(sh):
    ringkit = installed(sh, f"git+file://{project_copy(sh)}")
    folders = sh.env["PATH"].split(":")
    sh.env["PATH"] = ":".join(each for each in folders if not Path(each, "helm").exists())
    write(sh.root / "cache", {"keep": ""})
    (sh.root / "cache/tools").symlink_to(CACHE / "tools")
    done = sh.run(ringkit, "demo", "here", env={"RINGKIT_CACHE": str(sh.root / "cache")})
    assert "helm is not on PATH" in done.stderr
    assert_demo_ran(done, sh.root / "here")
    refusal = sh.run(ringkit, "generate", cwd=sh.root / "here/hld", code=1).stderr
    assert ("Install Helm 3 or 4" in refusal, "'tools' extra" in refusal) == (True, True)
