"""Where a run of the tests keeps its files, and the helm that remembers its answers there."""

import os
import shutil
import tempfile
from pathlib import Path

from tests.support.programs import program

_MEMORY = Path("/dev/shm")
_HELM = "RINGKIT_TEST_HELM"  # set to a folder with a helm, the tests use that one as it is


def prepare(config):
    """Runs before the workers start, so that they inherit the result."""
    if hasattr(config, "workerinput"):
        return
    if _has_room(_MEMORY):
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", str(_MEMORY))
    if _HELM not in os.environ:
        folder = Path(tempfile.mkdtemp(prefix="helm-", dir=os.getenv("PYTEST_DEBUG_TEMPROOT")))
        config.add_cleanup(lambda: shutil.rmtree(folder))
        (folder / "answers").mkdir()
        (folder / "real").symlink_to(program("helm"))
        shutil.copy(Path(__file__).with_name("helm.sh"), folder / "helm")
        os.environ[_HELM] = str(folder)


def helm_folder():
    return os.environ.get(_HELM) or program("helm").parent


def _has_room(folder):
    if not os.access(folder, os.W_OK) or os.statvfs(folder).f_flag & os.ST_NOEXEC:
        return False
    return shutil.disk_usage(folder).free > 8 * 2**30
