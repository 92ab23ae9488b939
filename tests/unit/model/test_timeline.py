import pytest

from ringkit.model.timeline import backed_out


@pytest.mark.parametrize(
    ("states", "ever", "lately"),
    [
        ("abc", "", ""),
        ("aab", "", ""),
        ("abcb", "c", "c"),
        ("abca", "bc", "bc"),
        ("abcba", "bc", "bc"),
        ("abac", "b", ""),
        ("abab", "b", ""),
        ("abaca", "bc", "c"),
    ],
)
def test_a_return_backs_out_what_came_after(states, ever, lately):
    assert backed_out(states) == (set(ever), set(lately))
