"""A ring's last change, of build or of config, read from the HLD's history."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ringkit import yamlio
from ringkit.base.errors import RingkitError
from ringkit.hld.layout import block_in
from ringkit.model.ids import RingId
from ringkit.model.timeline import states_of
from ringkit.workspace.ring_history import builds_of
from ringkit.workspace.snapshot import Snapshot

_MOST_COMMITS = 200
# These decide who reaches the ring, and cannot make its pods fail.
_AUDIENCE = ("weight", "group", "match", "matchPercent")


@dataclass(frozen=True)
class LastChange:
    commit: str
    time: int
    of_build: bool  # otherwise of config alone
    is_return: bool  # to something that the ring had before


def last_change(hld: Snapshot, ring: RingId) -> LastChange | None:
    if not (builds := builds_of(hld, ring)):
        return None
    arrival, paths = builds[0], _paths(hld, ring)
    times = hld.clone.commit_times(
        hld.revision, paths, f"-{_MOST_COMMITS}", f"^{arrival.hld_commit}"
    )
    commits = [*times, arrival.hld_commit]
    configs = [_without_audience(each) for each in blocks_at(hld, ring, commits)]
    for n, commit in enumerate(times):
        if configs[n] != configs[n + 1]:
            return LastChange(commit, times[commit], False, configs[n] in configs[n + 1 :])
    *earlier, latest = states_of(each.build for each in reversed(builds))
    return LastChange(arrival.hld_commit, arrival.time, True, latest in earlier)


def blocks_at(hld: Snapshot, ring: RingId, commits: Sequence[str]) -> list[dict[str, Any]]:
    """For each commit, the ring's block in each config file that its environments read."""
    paths = _paths(hld, ring)
    contents = iter(hld.clone.contents([f"{each}:{path}" for each in commits for path in paths]))
    return [{path: _block(ring, path, next(contents)) for path in paths} for _ in commits]


def _paths(hld: Snapshot, ring: RingId) -> list[str]:
    service = hld.layout().service(ring.service)
    return [each.path for each in service.config_files(hld.environments_with(ring))]


def _block(ring: RingId, path: str, content: bytes | None) -> Any:
    try:
        return block_in(ring, yamlio.parse(yamlio.decode(content or b"", path), path))
    except RingkitError:  # a commit that broke the file, and was mended since
        return None


def _without_audience(data: Any) -> Any:
    if not isinstance(data, dict):
        return data
    kept = ((key, _without_audience(value)) for key, value in data.items() if key not in _AUDIENCE)
    return {key: value for key, value in kept if value not in (None, {})}
