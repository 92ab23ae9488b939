"""Every changing command survives a fault at any call. RINGKIT_SWEEP=all tries them all."""

import random

import pytest

from tests.faults.scenes import HOSTED, PLAIN
from tests.faults.sweep import ALL, Sweep, faults_at

# Between them these use every kind of call. By default, each that leaves the process fails once.
REPRESENTATIVE = (
    "materialize",
    "materialize_late",
    "release_after_a_force_push",
    "route_to_a_taken_group",
    "hosted_promote_of_a_missing_image",
    "hosted_pr_close",
    "init",
    "advance",
)
OTHERS = [name for name in PLAIN | HOSTED if name not in REPRESENTATIVE]
SCENES = [*REPRESENTATIVE, *(OTHERS if ALL else random.Random(0).sample(OTHERS, 3))]
SAMPLE = 2


def points(name, calls):
    every = [(call, fault) for call in calls for fault in faults_at(call)]
    if ALL:
        return every
    outside = [(call, fault) for call, fault in every if call.far or call.kind in ("helm", "disk")]
    chosen = [each for each in outside if each[1] == "fail" and name in REPRESENTATIVE]
    rest = [each for each in outside if each not in chosen]
    return chosen + random.Random(name).sample(rest, SAMPLE)


@pytest.mark.timeout(3600 if ALL else 300)
@pytest.mark.parametrize("name", SCENES)
def test_a_fault_at_any_call_is_survived(name, request):
    stage = request.getfixturevalue("plain" if name in PLAIN else "hosted")
    sweep = Sweep(stage, (PLAIN | HOSTED)[name](stage.world))
    tried = points(name, sweep.usual.calls)
    problems = [problem for point in tried if (problem := sweep.problem(*point))]
    print(f"{name}: {len(sweep.usual.calls)} calls, {len(tried)} faults, {len(problems)} problems")
    print(*problems, sep="\n")
    assert tried
    assert not problems
