"""A cache that is shared or damaged, a disk that is full, and the caller's own repository."""

import errno
import json
import os
import shutil

import pytest

from tests.faults.sweep import ALL
from tests.support.shell import write
from tests.support.world import files_in


def generated(stage):
    shutil.rmtree(stage.world.hld / "generated", ignore_errors=True)
    run = stage.gate.run(["generate", "prod"], stage.world.hld)
    assert run.code == 0, run.stderr
    return files_in(stage.world.hld / "generated"), any(call.far for call in run.calls)


def test_runs_share_a_cache(plain):
    sh = plain.sh
    copies = [shutil.copytree(plain.world.hld, sh.root / f"copy-{n}") for n in range(4)]
    for begun in [sh.begin("generate", "prod", cwd=copy) for copy in copies]:
        done = begun.finish()
        assert done.returncode == 0, done.stderr
    files, fetched = generated(plain)
    assert files and not fetched
    assert all(files_in(copy / "generated") == files for copy in copies)


def test_a_damaged_cache_is_rebuilt(plain):
    expected, _ = generated(plain)
    whole = files_in(plain.cache)
    one, other = list(whole.values())[:2]
    for damage in (
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: content.replace(b"kind: Deployment", b"kind: Deploymint"),
        lambda content: other if content == one else one,
    ):
        write(plain.cache, {name: damage(content) for name, content in whole.items()})
        assert generated(plain) == (expected, True)
        assert files_in(plain.cache) == whole
    shutil.rmtree(plain.cache)
    plain.cache.write_text("Not a folder")
    assert generated(plain) == (expected, True)
    plain.cache.unlink()


@pytest.fixture
def small_disk(plain, tmp_path):
    """A folder, and a function that leaves so many kB free in it."""
    folder = tmp_path / "disk"
    folder.mkdir()
    mount = ("mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", folder)
    if not shutil.which("mount") or plain.sh.run(*mount, code=None).returncode:
        pytest.skip("needs the right to mount a tmpfs")

    def leave(kilobytes):
        (folder / "ballast").write_bytes(b"")
        room = shutil.disk_usage(folder).free - 1024 * kilobytes
        (folder / "ballast").write_bytes(bytes(room))

    yield folder, leave
    plain.sh.run("umount", folder)


@pytest.mark.parametrize("line", ["route cart canary --weight 20", "materialize"])
def test_scratch_space_that_runs_out(plain, small_disk, line):
    (folder, leave), sh, hld = small_disk, plain.sh, plain.world.hld
    restore, before = plain.save("scene"), plain.state().refs
    sh.ringkit(*line.split(), cwd=hld)
    after = plain.state().refs
    restore()
    (folder / "tmp").mkdir()
    codes = set()
    for room in range(8, 2048, 16 if ALL else 128):
        leave(room)
        done = sh.ringkit(*line.split(), cwd=hld, env={"TMPDIR": str(folder / "tmp")}, code=None)
        codes.add(done.returncode)
        assert not list((folder / "tmp").iterdir())
        assert plain.state().refs in ([before, after] if done.returncode else [after])
        if done.returncode == 0:
            break
    assert codes == {0, 1}


def test_a_manifest_repository_on_a_full_disk(plain, small_disk):
    (folder, leave), sh = small_disk, plain.sh
    sh.git(folder, "init", "-q", "--bare", "manifests.git")
    args = ("materialize", "--manifests", folder / "manifests.git")
    leave(8)
    done = sh.ringkit(*args, "--json", cwd=plain.world.hld, code=1)
    assert os.strerror(errno.ENOSPC) in json.loads(done.stdout)["error"]["cause"]
    assert not sh.git(folder / "manifests.git", "for-each-ref")
    leave(2048)
    assert sh.json(*args, cwd=plain.world.hld)["outcome"] == "published"
    sh.git(folder / "manifests.git", "fsck", "--strict")


def test_inside_a_git_hook_the_callers_repository_is_left_alone(plain):
    source = plain.world.source("cart")
    before = files_in(source / ".git")
    env = {"GIT_DIR": str(source / ".git"), "GIT_INDEX_FILE": str(source / ".git/index")}
    assert plain.sh.json("route", "cart", "canary", "--weight", "20", env=env)["changed"]
    assert files_in(source / ".git") == before
