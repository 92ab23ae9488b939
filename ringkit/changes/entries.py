"""Edits to an HLD's entries and to a ring's values."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ringkit import yamlio
from ringkit.base.errors import RingkitError
from ringkit.hld.components import Component, component_file
from ringkit.hld.config import as_spelt, config_file
from ringkit.hld.layout import RingEntry, Service, ValuesPath
from ringkit.hld.paths import Folder
from ringkit.model.objects import dig, nested
from ringkit.workspace.workspace import Site

Values = Mapping[tuple[str, ...], Any]  # by path; None removes the key


def component_editor(site: Site, folder: Folder) -> yamlio.Editor:
    return site.editor(component_file(folder) or folder / "component.yaml")


def add_entry(site: Site, folder: Folder, component: Component, entry: Mapping[str, str]) -> None:
    """Insert it in name order, so that the order in which pull requests merge leaves no trace."""
    later = (each.keys[-1] for each in component.subcomponents if each.name > entry["name"])
    key = component.spelt("subcomponents")
    editor = component_editor(site, folder)
    index = next(later, len(dig(editor.document.data, key) or ()))
    editor.insert([key], int(index), dict(entry))
    editor.save()


@dataclass(frozen=True)
class Reader:
    """The chart that reads a ring's values, and what the ring's own branch gives it."""

    slot: ValuesPath
    values: Mapping[str, Any]
    group: str


def reader_of(site: Site, service: Service, entry: Component) -> Reader:
    """Config does not pass down by itself, so this looks at the source to see where it must go."""
    charts = site.renderer.charts_of(site.job(site.stacks[0]), service.folder, entry)
    places = []
    for node in charts:
        values = node.config.values
        # Under an umbrella chart, the values are a subchart's.
        inner = [key for key in values if key != "global" and nested(values, key).keys() & _MARKS]
        prefix = () if values.keys() & _MARKS or len(inner) != 1 else (inner[0],)
        found = nested(values, *prefix)
        reader = Reader(
            ValuesPath(node.names[2:], prefix), found, node.config.text(*prefix, "group")
        )
        places.append(((bool(found.keys() & _MARKS), node.component.name == service.name), reader))
    best = max((rank for rank, _ in places), default=None)
    chosen = [reader for rank, reader in places if rank == best]
    if len(chosen) != 1:
        raise RingkitError(
            f"{entry.path or '.'}/ in {entry.source} has {len(chosen) or 'no'} Helm components "
            "that could take the ring's image.",
            "It needs exactly one whose config sets serviceName.",
        )
    return chosen[0]


_MARKS = frozenset({"serviceName", "ringName"})


def write_values(
    site: Site,
    service: str,
    entry: str,
    slot: ValuesPath,
    values: Values,
    environment: str = "common",
) -> None:
    """Write to one of the service's config files, and refuse where a stronger file would win."""
    file = config_file(site.hld().service(service).folder, environment)
    editor = site.editor(file)
    for path, value in values.items():
        keys = (*as_spelt(editor.document, slot.keys(entry)), *path)
        if value is None:
            editor.remove(keys)
        else:
            # In name order until the ring has a block; after that, in the order given.
            editor.set(keys, value, sort=not dig(editor.document.data, *keys[:2]))
    editor.save()
    for stack in (each for each in site.stacks if environment in (*each, "common")):
        config = site.hld(stack).service(service).config.of(entry, *slot.chain)
        for path, value in values.items():
            keys = (*slot.prefix, *path)
            winner = config.winner(*keys)
            outranked = winner and winner.document.name != file.shown
            if winner and outranked and dig(config.values, *keys) != value:
                place = winner.place("config", *keys)
                raise RingkitError(
                    f"{'.'.join(place)} here outranks the value for {file.shown}, "
                    "so the change would have no effect.",
                    "Remove this key.",
                    file=winner.document.name,
                    line=winner.document.line(*place),
                )


def move_values(site: Site, service: Service, ring: RingEntry, slot: ValuesPath) -> None:
    """Take the ring's values along when its branch has moved the chart that reads them."""
    editor = site.editor(config_file(service.folder, "common"))
    old, new = (as_spelt(editor.document, each.keys(ring.entry.name)) for each in (ring.slot, slot))
    block = nested(editor.document.data, *old)
    if ring.slot == slot or "commitId" not in block:
        return
    for key, value in block.items():
        if key not in slot.prefix:
            editor.remove((*old, key))
            editor.set((*new, key), value)
    while old and not dig(editor.document.data, *old):
        editor.remove(old)
        old = old[:-1]
    editor.save()
