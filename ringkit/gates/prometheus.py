"""Every sample of each Prometheus query must be within its bounds."""

import math
from collections.abc import Iterator, Sequence
from string import Template

from ringkit.base.errors import RingkitError
from ringkit.gates.gate import Candidate, Reading, Surroundings
from ringkit.model.settings import QueryGate


def read(candidate: Candidate, around: Surroundings) -> Iterator[Reading]:
    earlier, token = candidate.earlier, around.environ.get("RINGKIT_PROMETHEUS_TOKEN")
    for gate in candidate.gates.prometheus:
        from ringkit.clients.prometheus import query

        promql = Template(gate.query).safe_substitute(service=earlier.service, ring=earlier.ring)
        try:
            yield decide(gate, promql, query(gate.url, promql, token=token, http=around.http))
        except RingkitError as error:  # the other queries are still worth reporting
            yield Reading("unknown", error.cause)


def decide(gate: QueryGate, promql: str, samples: Sequence[float]) -> Reading:
    if not samples or any(map(math.isnan, samples)):
        return Reading("unknown", f"The query {promql} has no data.")
    if gate.max is not None and max(samples) > gate.max:
        return Reading("failed", f"The query {promql} gives {max(samples):g}, above {gate.max:g}.")
    if gate.min is not None and min(samples) < gate.min:
        return Reading("failed", f"The query {promql} gives {min(samples):g}, below {gate.min:g}.")
    worst = min(samples) if gate.max is None else max(samples)
    return Reading("passed", f"The query {promql} gives {worst:g}.")
