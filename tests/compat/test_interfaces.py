"""A program written for a release finds every command, option and field that it knew."""

import shlex

import pytest

from tests.compat.stored import HERE, RELEASES, fields, read

CALLS = [
    pytest.param(release, call, id=f"{release}-{number}-{call['command'].split()[0]}")
    for release in RELEASES
    for number, call in enumerate(read(release, "calls.json"))
]


def test_the_first_release_is_stored():
    assert "0.1.0" in RELEASES


def test_every_recorded_fact_is_still_true(shared_shop, release):
    recorded = (HERE / release / "interface.txt").read_text().splitlines()
    assert sorted(set(recorded) - set(shared_shop.interface())) == []


def test_every_command_has_a_recorded_call(release):
    facts = (HERE / release / "interface.txt").read_text().splitlines()
    prefix = "command ringkit "
    names = [
        f"{fact.removeprefix(prefix)} "
        for fact in facts
        if fact.startswith(prefix) and ":" not in fact
    ]
    called = [f"{call['command']} " for call in read(release, "calls.json")]
    assert "pr merge " in names
    assert [name for name in names if not any(each.startswith(name) for each in called)] == []


@pytest.mark.parametrize(("release", "call"), CALLS)
def test_a_call_keeps_its_exit_code_fields_and_outputs(shop, call):
    code, answer, outputs = shop.call(shlex.split(call["command"]), call["checkout"])
    assert code == call["exit"], answer
    assert sorted(set(call["fields"]) - fields(answer)) == []
    assert sorted(set(call["outputs"]) - set(outputs)) == []
