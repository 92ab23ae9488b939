"""A seeded random walk over the real commands. RINGKIT_WALK=SEEDSxSTEPS makes it longer."""

import os

import pytest

from tests.walk.walker import Walker

SEEDS, STEPS = map(int, os.environ.get("RINGKIT_WALK", "2x40").split("x"))


@pytest.mark.timeout(300 + 10 * STEPS)
@pytest.mark.parametrize("seed", range(SEEDS))
def test_the_promises_hold_at_every_step(sh, seed):
    walker = Walker(sh, seed, placed=seed % 2 == 1)
    for _ in range(STEPS):
        walker.step()
    walker.publish()
    print(sorted(walker.counts.items(), key=str))
    assert len(walker.commits) > 1, "the walk merged nothing"
