"""The gates that a build must pass to enter a ring. Each is one file, and is listed here."""

from ringkit.base.errors import RingkitError
from ringkit.gates import image, prometheus, soak
from ringkit.gates.gate import Candidate, Gate, Reading, Surroundings

_GATES: tuple[Gate, ...] = (soak.read, image.read, prometheus.read)


def readings(candidate: Candidate, surroundings: Surroundings) -> list[Reading]:
    found: list[Reading] = []
    for gate in _GATES:
        try:
            found += gate(candidate, surroundings)
        except RingkitError as error:
            found.append(Reading("unknown", error.cause))
    return found
