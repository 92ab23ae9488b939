"""A ring's earlier builds, read from the HLD's history."""

from collections.abc import Iterator
from dataclasses import dataclass

from ringkit import yamlio
from ringkit.base.errors import RingkitError
from ringkit.hld.components import component_file, parse_component
from ringkit.hld.config import Config, Layer, config_file
from ringkit.hld.layout import RingEntry
from ringkit.model.builds import Build
from ringkit.workspace.workspace import Site


@dataclass(frozen=True)
class PastBuild:
    build: Build
    hld_commit: str  # the one that brought it
    time: int
    source: str
    path: str


def builds_of(site: Site, service: str, ring: str) -> list[PastBuild]:
    """Newest first, back to when the ring was made. A ring that was made again has a new past."""
    found: list[PastBuild] = []
    for commit, time, entry in _states(site, service, ring):
        past = PastBuild(entry.build, commit, time, entry.entry.source, entry.entry.path)
        if found and found[-1].build.identity == entry.build.identity:
            found[-1] = past
        elif entry.build.tag:
            found.append(past)
    return found


def _states(site: Site, service: str, ring: str) -> Iterator[tuple[str, int, RingEntry]]:
    folder = site.hld().service(service).folder
    paths = [(component_file(folder) or folder).path, config_file(folder, "common").path]
    options = ("--first-parent", "--no-show-signature", "--format=%H %ct")
    commits = [
        line.split() for line in site.repo.run("log", *options, site.tip, "--", *paths).splitlines()
    ]
    contents = iter(
        site.repo.contents([f"{commit}:{path}" for commit, _ in commits for path in paths])
    )
    for commit, time in commits:
        texts = [next(contents) for _ in paths]
        if texts[0] is None:
            return
        try:
            listing, values = (
                yamlio.parse(yamlio.decode(text or b"", path), path)
                for text, path in zip(texts, paths, strict=True)
            )
            entry = parse_component(listing)[0].entry(f"{service}-{ring}")
            if entry is None:
                return
            state = RingEntry(
                service, ring, entry, Config((Layer(values, (), values.data),)).of(entry.name)
            )
            if state.build:
                yield commit, int(time), state
        except RingkitError:  # a commit that did not parse was never published
            continue
