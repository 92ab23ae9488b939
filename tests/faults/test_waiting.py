"""Whatever hangs is ended at RINGKIT_TIMEOUT, with all that it started."""

import json
import socket
import subprocess
import sys

import pytest

from tests.faults.gate import is_running
from tests.faults.scenes import HOSTED, PLAIN
from tests.support.shell import write

# Long enough for any call that does not hang, on a busy machine.
HURRIED = {"RINGKIT_TIMEOUT": "5"}


def first(calls, kind, word):
    return next(call for call in calls if call.kind == kind and word in call.words)


@pytest.mark.parametrize(("kind", "word"), [("git", " push "), ("helm", " template ")])
def test_a_hanging_program(plain, kind, word):
    args = [*PLAIN["materialize"](plain.world).line.split(), "--json"]
    restore, before = plain.save("scene"), plain.state()
    call = first(plain.gate.run(args, plain.world.hld).calls, kind, word)
    restore()
    run = plain.gate.run(args, plain.world.hld, call.number, "hang", HURRIED)
    error = json.loads(run.stdout)["error"]
    assert word in error["cause"] and "did not finish in 5 seconds" in error["cause"]
    assert "RINGKIT_TIMEOUT" in error["remedy"]
    assert (run.code, run.survivors, list(plain.sh.tmp.iterdir())) == (1, [], [])
    assert plain.state().refs == before.refs


def test_a_git_that_hangs_from_its_first_call(sh):
    folder = write(sh.root / "bin", {"git": "#!/bin/sh\nexec sleep 280\n"})
    (folder / "git").chmod(0o755)
    env = {"PATH": f"{folder}:{sh.env['PATH']}", "RINGKIT_TIMEOUT": "1"}
    # Not forked, so that the imports at start are covered too.
    done = sh.run(sys.executable, "-m", "ringkit", "prune", "--hld", "hld.git", env=env, code=1)
    assert "did not finish" in done.stderr


def test_a_hanging_hook_that_ignores_sigterm(sh):
    hook = "trap '' TERM; sleep 280 & echo $! > child; wait"
    text = json.dumps({"name": "root", "hooks": {"before-install": [hook]}})
    hld = write(sh.root / "hld", {"component.yaml": text})
    done = sh.ringkit("generate", cwd=hld, env=HURRIED, code=1)
    assert "did not finish in 5 seconds" in done.stderr
    assert not is_running(int((hld / "child").read_text()))


def test_sigterm_is_obeyed_while_threads_wait_for_a_server(sh):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        entries = [
            {"name": n, "type": "static", "method": "http", "source": url + f"/{n}"} for n in "ab"
        ]
        text = json.dumps({"name": "root", "subcomponents": entries})
        hld = write(sh.root / "hld", {"component.yaml": text})
        # Left to itself, the run would wait far longer than this test does.
        argv = [sys.executable, "-m", "ringkit", "generate"]
        env = sh.env | {"RINGKIT_TIMEOUT": "9999"}
        with subprocess.Popen(argv, cwd=hld, env=env, stderr=subprocess.PIPE, text=True) as run:
            try:
                with silent.accept()[0]:
                    run.terminate()
                    said = run.communicate(timeout=60)[1]
            finally:
                run.kill()
    assert (run.returncode, list(sh.tmp.iterdir())) == (1, [])
    assert "The run was stopped" in said


def test_a_hanging_forge_is_asked_again(hosted):
    act = HOSTED["hosted_promote"](hosted.world)
    args, restore = [*act.line.split(), "--json"], hosted.save("scene")
    call = first(hosted.gate.run(args, act.cwd).calls, "forge", "POST")
    restore()
    run = hosted.gate.run(args, act.cwd, call.number, "hang", HURRIED)
    assert json.loads(run.stdout)["outcome"] == "opened"
    assert sum(each.kind == "forge" and each.writes for each in run.calls) == 2
    assert [state for _, state, _ in hosted.state().pulls].count("open") == 1
