import pytest

from ringkit.forges.holds import CommitStatus, to_hold, to_lift

HELD = "Held by ringkit: Wait."


@pytest.mark.parametrize(
    ("latest", "held", "lifted"),
    [
        (None, True, False),
        (CommitStatus("check", True, "Passed"), True, False),
        (CommitStatus("check", False, "Failed"), False, False),
        (CommitStatus("check", False, HELD), False, True),
    ],
)
def test_only_a_passed_check_is_held_and_only_a_hold_is_lifted(latest, held, lifted):
    statuses = {"check": latest} if latest else {}
    assert to_hold(statuses, ["check"], "Wait.") == [CommitStatus("check", False, HELD)] * held
    assert [each.passed for each in to_lift(statuses)] == [True] * lifted
