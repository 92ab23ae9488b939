"""A commit brings its branch's config along. A ring that takes one keeps what is its own."""

from collections.abc import Collection
from typing import Any

from ringkit.base.errors import RingkitError
from ringkit.changes import entries
from ringkit.changes import set_build as placing
from ringkit.hld.layout import origin_of
from ringkit.model.objects import dig
from ringkit.render.rendering import Rendering
from ringkit.render.rings import rings_by_entry
from ringkit.workspace.workspace import Site

Own = dict[str, Any]

_NO_AUDIENCE: Own = {"weight": 0, "matchPercent": 100, "match": []}  # how a new ring starts


def keep_settings(site: Site, rings: Collection[str]) -> None:
    """Pin the audience and replica count in the HLD, wherever the new commit would change them."""
    services = placing.services_of(rings)
    if (before := site.before(services)) is None:
        return
    was = [_own(each, rings) for each in before]
    now = [_own(each, rings) for each in placing.rendered(site, rings)]
    for ring in rings:
        for key in {
            key: None for old, new in zip(was, now, strict=True) for key in _moved(old, new, ring)
        }:
            _pin(site, ring, key, [each.get(ring, _NO_AUDIENCE).get(key) for each in was])
    for old, rendering in zip(was, placing.rendered(site, rings), strict=True):
        new = _own(rendering, rings)
        for ring in rings:
            if keys := _moved(old, new, ring):
                raise RingkitError(
                    f"That commit's own config would change '{keys[0]}' of {ring} in "
                    f"{rendering.folder}.",
                    "Take that key out of ring/config, and set it for each ring in the HLD.",
                )


def _moved(was: dict[str, Own], now: dict[str, Own], ring: str) -> list[str]:
    old, new = was.get(ring, _NO_AUDIENCE), now.get(ring, {})
    return [key for key in old if new.get(key, old[key]) != old[key]]


def _pin(site: Site, ring: str, key: str, values: list[Any]) -> None:
    """`values` has one for each environment, or None where the ring has no such setting there."""
    entry = placing.entry_of(site, ring)
    if key == "match" and any(
        key in placing.entry_of(site, ring, each).values for each in site.stacks
    ):
        return  # lists add up, so the HLD's own must not be given twice
    if key == "replicas":
        said = entries.reader_of(site, site.hld().service(entry.service), entry.entry).values
        key = "replicaCount" if "replicaCount" in said else key
    if all(value == values[0] for value in values):
        placing.set_values(site, ring, {key: values[0]})
        return
    for stack, value in zip(site.stacks, values, strict=True):
        # A file that another stack reads too would give it this value as well.
        own = [name for name in stack if sum(name in each for each in site.stacks) == 1]
        if value is not None and own:
            placing.set_values(site, ring, {key: value}, own[0])


def _own(rendering: Rendering, rings: Collection[str]) -> dict[str, Own]:
    rendered = rings_by_entry(rendering, placing.services_of(rings))
    found = {}
    for name in (ring for ring in rings if ring in rendering.builds):
        own: Own = {}
        if ring := rendered.get(name):
            own = {"weight": ring.weight, "matchPercent": ring.match_percent, "deploy": ring.deploy}
            own["match"] = [match.to_data() for match in ring.matches]
        manifests = placing.manifests_of(rendering, origin_of(name))
        workloads = (each for each in manifests if each.id.kind in ("Deployment", "Rollout"))
        counts = [n for each in workloads if (n := dig(each.data, "spec", "replicas")) is not None]
        found[name] = own | ({"replicas": counts[0]} if len(counts) == 1 else {})
    return found
