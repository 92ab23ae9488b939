"""The history is a-b-c on main, a-h on hotfix, and b-x-y, which was force-pushed away."""

import pytest

from ringkit.changes.build_order import earlier_builds, is_held, is_older, outranks_promotion
from ringkit.model.builds import Build

PATHS = {"a": "a", "b": "ab", "c": "abc", "h": "ah", "x": "abx", "y": "abxy"}


class Graph:
    def __init__(self, main="c"):
        self.branches = {"main": main, "hotfix": "h"}

    def has(self, commit):
        return commit in PATHS

    def contains(self, newer, older):
        return bool(older) and older in PATHS.get(newer, "")


def build(text):
    """COMMIT[BUILD ID][@BRANCH]"""
    name, _, branch = text.partition("@")
    return Build(name[:1], "cart", name, branch=branch or "main", build_id=name[1:])


@pytest.mark.parametrize(
    ("new", "other", "tip", "older"),
    [
        ("c", "b", "c", False),
        ("b", "c", "c", True),
        ("b", "", "c", False),
        ("b9", "b10", "c", True),
        ("b10", "b9", "c", False),
        ("bnightly", "b9", "c", False),
        ("b", "c", "b", False),  # the branch was reset
        ("b", "c@canary", "b", True),
        ("c", "x", "c", False),
        ("x", "c", "c", True),
        ("x", "b", "c", True),
        ("y", "x", "c", False),
        ("x", "y", "c", True),
        ("c", "h@hotfix", "c", False),
    ],
)
def test_which_release_comes_too_late(new, other, tip, older):
    assert is_older(Graph(tip), build(new), build(other)) is older


def test_a_short_commit_of_digits_is_no_build_number():
    one, other = (Build("1234567abc", build_id=id) for id in ("41", "1234567"))
    assert not is_older(Graph(), one, other)


@pytest.mark.parametrize(
    ("current", "promoted", "when_proposed", "named", "outranks"),
    [
        ("a", "b", "a", False, False),
        ("b", "c", "a", False, False),
        ("b1", "b2", "b1", False, False),
        ("c", "b", "c", True, True),
        ("h", "c", "a", True, True),
        ("h", "b", "h", True, False),
        ("h", "b", "h", False, True),
        ("h", "c", "h", False, True),
        ("z", "b", "z", False, False),  # the ring's commit is gone
    ],
)
def test_which_build_a_promotion_leaves_alone(current, promoted, when_proposed, named, outranks):
    replacing = build(when_proposed).identity
    found = outranks_promotion(Graph(), build(current), build(promoted), replacing, named=named)
    assert found is outranks


@pytest.mark.parametrize(
    ("new", "rolled_back", "held"),
    [
        ("b", [], False),
        ("b2", ["b1"], True),
        ("b", ["c"], True),
        ("c", ["b"], False),
        ("a", ["b"], False),
        ("a2", ["b"], False),
        ("a2", ["a2"], True),
    ],
)
def test_which_build_is_held(new, rolled_back, held):
    assert is_held(Graph(), build(new), build("a"), [build(each) for each in rolled_back]) is held


@pytest.mark.parametrize(
    ("past", "rolled_back", "earlier"),
    [
        ("cba", "", "ba"),
        ("a", "", ""),
        ("bcba", "c", "a"),
        ("bcba", "", "a"),
        ("abcba", "cb", ""),
        ("cba", "b", "a"),
        ("xbcba", "", "bba"),
    ],
)
def test_which_builds_a_rollback_may_return_to(past, rolled_back, earlier):
    builds = [build(each) for each in past]
    found = earlier_builds(builds, builds[0], [build(each) for each in rolled_back])
    assert "".join(past[index] for index in found) == earlier
