"""What `status` finds. It reads git alone, so what runs is what an observer recorded there."""

from typing import Literal

from ringkit.model.builds import Build
from ringkit.model.results import PullLink, Value

# published: as it is merged. merged: the HLD is ahead, or what is published is not known.
# proposed: it is only in a pull request. retired: it has left the HLD, and is still published.
State = Literal["published", "merged", "proposed", "retired"]


class Stage(Value, frozen=True):
    """A ring in the HLD, or in the manifest repository."""

    build: Build
    audience: str | None  # None where only a render could tell
    share: int | None  # its percentage of the requests that match no ring


class Pending(Value, frozen=True):
    """An open pull request about a ring."""

    pr: PullLink
    title: str
    build: Build | None  # None where it brings no new build


class RingStatus(Value, frozen=True):
    environment: str
    service: str
    ring: str
    state: State
    published: Stage | None
    merged: Stage | None
    proposed: tuple[Pending, ...]
    url: str | None = None  # of the published ring, on a host of its own
    curl: str | None = None  # where it has no such host
    rolled_back: tuple[Build, ...] = ()  # the builds backed out of it since its last new one
    health: Literal["running", "starting", "failing", "unknown"] = "unknown"  # of what is published
    health_reason: str = ""
    health_since: str | None = None
    waits_for: str = ""  # what keeps its build from its next step or ring


class EarlierBuild(Value, frozen=True):
    ring: str
    build: Build
    hld_commit: str
    merged_at: str


class Status(Value, frozen=True):
    hld: str
    hld_commit: str
    time: str
    environments: tuple[str, ...]
    published_known: bool
    proposed_known: bool
    notes: tuple[str, ...]  # what could not be told, and why
    rings: tuple[RingStatus, ...]
    history: tuple[EarlierBuild, ...] | None  # ring by ring, the newest first; None unless asked
    order: tuple[str, ...] = ()
    observed: bool = False  # whether any of the environments has an observer
