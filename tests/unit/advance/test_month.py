"""A seeded month of pushes, failures, hotfixes, a freeze and silences, in steps of ten minutes."""

import random
from collections import Counter
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from tests.support.simulated import Service, build, settings_of

STEP, DAY = 600, 86400
# The clocks of New York change on the 14th.
START = int(datetime.fromisoformat("2027-03-01T00:00:00Z").timestamp())
FREEZE = "freeze: [{from: 2027-03-18, to: 2027-03-21, rings: [canary, eu, us]}]\n"
FROZEN = range(START + 17 * DAY, START + 21 * DAY)
QUIET = START + 30 * DAY  # from here on nothing happens, so everything must come to rest


class Month:
    def __init__(self, settings, seed):
        self.random, self.service = random.Random(seed), Service(settings, START)
        self.pushes_a_day = (2, 10, 60)[seed % 3]
        self.newest, self.silent_until, self.bursting_until = 0, 0, 0
        self.failing = set()  # (ring, tag)
        self.proposed = None  # for the ring with approvers
        self.arrivals, self.done = {name: [] for name in settings.order}, Counter()
        self.push(healthy=True)

    def happens(self, times_a_day):
        return self.service.now < QUIET and self.random.random() < times_a_day * STEP / DAY

    def push(self, healthy=False):
        self.newest += 1
        self.service.give("dev", new := build(self.newest))
        if not healthy and self.random.random() < 0.2:
            ring = self.random.choice(["dev", "staging", "canary", "eu"])
            by_metrics = ring == "canary" and self.random.random() < 0.5
            (self.service.breaching if by_metrics else self.failing).add((ring, new.tag))

    def events(self):
        service, now = self.service, self.service.now
        if self.happens(0.3):
            self.bursting_until = now + 6 * 3600
        if self.happens(self.pushes_a_day) or now < min(self.bursting_until, QUIET):
            self.push()
        if self.happens(0.1):
            self.silent_until = now + self.random.randrange(1200, 4 * 3600)
        if self.happens(0.1) and (ring := self.random.choice(["eu", "us"])) in service.rings:
            service.give(ring, build(self.newest + 0.5))
        if now == QUIET:
            self.push(healthy=True)
        if now >= self.silent_until:
            service.observe(self.state_of)

    def state_of(self, ring, has):
        if self.service.now - self.service.last_change(ring).time < STEP:
            return "starting"
        return "failing" if (ring, has.tag) in self.failing else "running"

    def act(self, decision):
        service, ring, has = self.service, decision.ring, decision.build
        if decision.action == "rollback":
            assert (ring, has.tag) in self.failing | service.breaching, (
                "a good build is rolled back"
            )
            service.roll_back(ring) if decision.undo == "build" else service.drain(has)
        else:
            assert ring == "staging" or service.now not in FROZEN
            assert not service.observation or service.now - service.observation.looked_at <= 900
        if decision.action == "ramp":
            service.reweigh(ring, decision.weight)
        elif decision.action == "promote" and not self.promote(ring, has):
            return
        self.done[decision.action, ring, has.tag, decision.weight] += 1

    def promote(self, ring, new):
        service, order = self.service, self.service.settings.order
        tested = {(each, new.tag) for each in order[: order.index(ring)]}
        is_hotfix = "." in new.tag
        assert is_hotfix or not tested & (self.failing | service.breaching), "a bad build goes on"
        assert ring not in service.rings or float(service.build(ring).tag) < float(new.tag)
        if ring == "us":
            local = datetime.fromtimestamp(service.now, ZoneInfo("America/New_York"))
            assert local.weekday() < 4
            assert 9 <= local.hour < 16
            # An approver takes about an hour, and a new head needs a new approval.
            waited, self.proposed = self.proposed == new, new
            if not (waited and self.random.random() < 1 / 6):
                return False
        service.give(ring, new)
        self.arrivals[ring].append(service.now)
        return True

    def run(self):
        while self.service.now < QUIET + 8 * DAY:
            self.service.now += STEP
            self.events()
            for decision in self.service.decisions():
                if decision.action != "wait":
                    self.act(decision)


@pytest.mark.parametrize("seed", range(6))
def test_no_deadlock_no_loop_and_no_starved_ring(tmp_path, seed):
    month = Month(settings_of(tmp_path, FREEZE), seed)
    month.run()
    service = month.service
    assert {service.build(ring).tag for ring in service.settings.order} == {str(month.newest)}
    assert service.decisions() == []
    assert [what for what, times in month.done.items() if times > 1] == []
    assert any(action == "rollback" for action, *_ in month.done)
    # Every ring gets a build in each of the four whole weeks, the freeze's too.
    for ring in service.settings.order[1:]:
        weeks = {(time - START) // (7 * DAY) for time in month.arrivals[ring]}
        assert weeks >= {0, 1, 2, 3}, ring
