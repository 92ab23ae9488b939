"""The gates that a build must pass to enter a ring. Each is one file, and is listed here."""

from ringkit.base.errors import RingkitError
from ringkit.gates import image, prometheus, soak
from ringkit.gates.gate import Candidate, Gate, Reading, Surroundings

_GATES: dict[str, Gate] = {"soak": soak.read, "image": image.read, "prometheus": prometheus.read}


def readings(candidate: Candidate, surroundings: Surroundings) -> list[tuple[str, Reading]]:
    """Each answer, with its gate's name."""
    found = []
    for name, gate in _GATES.items():
        try:
            found += [(name, each) for each in gate(candidate, surroundings)]
        except RingkitError as error:
            found.append((name, Reading("unknown", error.cause)))
    return found
