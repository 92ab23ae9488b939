import pytest

from ringkit.gates import image, prometheus, soak
from ringkit.gates.gate import Candidate
from ringkit.model.builds import Build
from ringkit.model.ids import RingId
from ringkit.model.settings import Gates, QueryGate

NEW, OLD = Build("b", "cart", "2"), Build("a", "cart", "1")
NOW, HOUR = 1_000_000, 3600


@pytest.mark.parametrize(
    ("stays", "merged", "readings"),
    [
        ({}, True, [("wait", None)]),
        ({}, False, [("failed", None)]),
        ({"prod": (OLD, 9)}, True, [("wait", None)]),
        ({"prod": (OLD, 9)}, False, [("failed", None)]),
        ({"prod": (NEW, 0.5)}, True, [("wait", NOW + 1.5 * HOUR)]),
        ({"prod": (NEW, 2)}, True, [("passed", None)]),
        ({"prod": (NEW, -1)}, True, [("wait", NOW + 3 * HOUR)]),
        ({"eu": (NEW, 3), "us": (NEW, 1)}, True, [("passed", None), ("wait", NOW + HOUR)]),
    ],
)
def test_soak(stays, merged, readings):
    candidate = Candidate(NEW, Gates(soak="2h"), RingId("cart", "canary"), merged)
    stays = {name: soak.Stay(build, NOW - hours * HOUR) for name, (build, hours) in stays.items()}
    assert [(each.state, each.until) for each in soak.decide(candidate, stays, NOW)] == readings


@pytest.mark.parametrize(
    ("pinned", "found", "state"),
    [("", None, "failed"), ("", "d1", "passed"), ("d1", "d1", "passed"), ("d1", "d2", "failed")],
)
def test_image(pinned, found, state):
    assert image.decide(Build("b", "cart", "2", pinned), found).state == state


@pytest.mark.parametrize(
    ("samples", "state"),
    [
        ([], "unknown"),
        ([2, float("nan")], "unknown"),
        ([1, 5], "passed"),
        ([2, 5.1], "failed"),
        ([0.9, 2], "failed"),
        ([float("inf")], "failed"),
    ],
)
def test_prometheus(samples, state):
    gate = QueryGate("https://prometheus.example.test", "up", min=1, max=5)
    assert prometheus.decide(gate, "up", samples).state == state
