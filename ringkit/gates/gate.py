"""What a gate is given, and what it answers."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from ringkit.base.http import Http
from ringkit.model.builds import Build
from ringkit.model.ids import Environment, RingId
from ringkit.model.settings import Gates
from ringkit.publish.manifest_repo import ManifestRepo


@dataclass(frozen=True)
class Reading:
    """One answer of one gate.

    `wait` can still pass with no new build, `failed` cannot, and `unknown` could not be judged.
    """

    state: Literal["passed", "wait", "failed", "unknown"]
    text: str
    until: float | None = None  # when a wait ends, where that is known


@dataclass(frozen=True)
class Candidate:
    """A build that is to pass a ring's gates."""

    build: Build
    gates: Gates
    earlier: RingId  # the ring before it in the order; its name is empty where there is none
    merged_earlier: bool  # whether the base branch has this build in that ring now
    merged_at: float | None  # when it gave it to that ring; None if never, or if it backed it out


@dataclass(frozen=True)
class Surroundings:
    """Where a gate may look."""

    environments: tuple[Environment, ...]  # where the earlier ring may live
    required: tuple[Environment, ...]  # those of them in which it must be published
    manifests: ManifestRepo | None
    environ: Mapping[str, str]
    http: Http
    now: float


# A gate that the ring's settings do not ask for gives no reading.
Gate = Callable[[Candidate, Surroundings], Iterable[Reading]]
