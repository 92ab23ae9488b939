"""A ring's earlier builds, read from the HLD's history."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ringkit import yamlio
from ringkit.base.errors import RingkitError
from ringkit.hld.layout import RingEntry, ring_in
from ringkit.model.builds import Build
from ringkit.model.ids import RingId
from ringkit.workspace.snapshot import Snapshot


@dataclass(frozen=True)
class PastBuild:
    build: Build
    hld_commit: str  # the one that brought it
    time: int
    source: str
    path: str


def builds_of(hld: Snapshot, ring: RingId) -> list[PastBuild]:
    """Newest first, back to when the ring was made. A ring that was made again starts afresh."""
    if not (service := hld.layout().find(ring.service)):
        return []
    options = ("--first-parent", "--no-show-signature", "--format=%H %ct")
    listing = hld.clone.run("log", *options, hld.revision, "--", *(f.path for f in service.files))
    times = dict(line.split() for line in listing.splitlines())
    found: list[PastBuild] = []
    for commit, entry in entries_at(hld, ring, list(times)):
        if entry is None:
            break
        past = PastBuild(
            entry.build, commit, int(times[commit]), entry.entry.source, entry.entry.path
        )
        if found and found[-1].build.identity == entry.build.identity:
            found[-1] = past
        elif entry.build.tag:
            found.append(past)
    return found


def entries_at(
    hld: Snapshot, ring: RingId, commits: Sequence[str]
) -> Iterator[tuple[str, RingEntry | None]]:
    """The ring as each commit has it. A commit that does not parse is skipped."""
    paths = [file.path for file in hld.layout().service(ring.service).files]
    contents = iter(hld.clone.contents([f"{each}:{path}" for each in commits for path in paths]))
    for commit in commits:
        files = {path: next(contents) or b"" for path in paths}
        try:
            documents = [yamlio.parse(yamlio.decode(files[path], path), path) for path in paths]
            entry = ring_in(ring, documents)
            if entry is None or entry.build:  # reading the build can fail too
                yield commit, entry
        except RingkitError:
            continue
