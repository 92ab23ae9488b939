"""Judges a build against the gates of the ring that it is to enter."""

import math
import time
from collections.abc import Collection, Iterator
from string import Template

from msgspec.structs import replace

from ringkit.base.errors import RingkitError
from ringkit.base.markdown import code
from ringkit.changes.set_build import entry_of
from ringkit.hld.ring_notes import EMPTY, Override, write_ledger
from ringkit.model.builds import Build
from ringkit.model.durations import seconds
from ringkit.model.names import environment_folder
from ringkit.model.settings import QueryGate
from ringkit.workspace.workspace import Site


def failures(site: Site, ring: str, build: Build) -> list[str]:
    """Why the build may not enter, by the base branch's settings. What cannot be told fails."""
    service, _, name = ring.partition("/")
    gates = site.settings.gates.get(name)
    if gates is None:
        return []
    before = site.settings.ring_before(name) or ""
    judges = [
        *(
            [_soak(site, f"{service}/{before}", build, gates.soak or "0s")]
            if gates.look_back
            else []
        ),
        *([_image(site, build)] if gates.image else []),
        *(_query(site, gate, service, before) for gate in gates.prometheus),
    ]
    found = []
    for judge in judges:
        try:
            found += list(judge)
        except RingkitError as error:
            found.append(error.cause)
    return found


def _soak(site: Site, before: str, build: Build, soak: str) -> Iterator[str]:
    store = site.store
    if store is None:
        yield f"The manifest repository is not set or cannot be read, so {before} is not known."
        return
    folders = map(environment_folder, site.stacks)
    builds = {folder: store.rendering(folder).builds.get(before) for folder in folders}
    if not any(builds.values()):
        yield f"{before} is not published."
    for folder, published in builds.items():
        if published and published.identity != build.identity:
            yield (
                f"{before} has {published.image} at {published.commit[:10]} in {folder}, not this "
                "build."
            )
        elif published and (age := max(0, time.time() - store.since(folder, before))) < seconds(
            soak
        ):
            yield (
                f"It has been published in {before} for {int(age // 60)} minutes of the {soak} "
                "needed."
            )


def _image(site: Site, build: Build) -> Iterator[str]:
    from ringkit.clients.registry import digest_of

    found = digest_of(build.repository, build.tag or build.digest, site.rt.environ, site.rt.http)
    if found is None:
        yield f"{build.repository}:{build.tag} is not in its registry."
    elif build.digest and found != build.digest:
        yield f"The tag {build.tag} now has the digest {found}, not the pinned {build.digest}."


def _query(site: Site, gate: QueryGate, service: str, before: str) -> Iterator[str]:
    from ringkit.clients.prometheus import query

    promql = Template(gate.query).safe_substitute(service=service, ring=before)
    token = site.rt.environ.get("RINGKIT_PROMETHEUS_TOKEN")
    samples = query(gate.url, promql, token=token, http=site.rt.http)
    if not samples or any(map(math.isnan, samples)):
        yield f"The query {promql} has no data."
    elif gate.max is not None and max(samples) > gate.max:
        yield f"The query {promql} gives {max(samples):g}, above {gate.max:g}."
    elif gate.min is not None and min(samples) < gate.min:
        yield f"The query {promql} gives {min(samples):g}, below {gate.min:g}."


def record_arrival(site: Site, ring: str, override: str) -> None:
    """A new build ends what was noted about the ring, and an override is noted for `check`."""
    note = Override(entry_of(site, ring).build.identity, override) if override else None
    write_ledger(site.root, ring, replace(EMPTY, override=note))


def enforce(site: Site, rings: Collection[str], override: str) -> list[str]:
    """Refuse the rings' new builds if a gate fails. Returns notes for the pull request."""
    gated = [ring for ring in rings if ring.partition("/")[2] in site.settings.gates]
    failed = [
        (ring, why) for ring in gated for why in failures(site, ring, entry_of(site, ring).build)
    ]
    if failed and not override:
        raise RingkitError(
            "A gate failed. "
            + " ".join(f"{ring}: {why}" for ring, why in failed)
            + " [gate-failed]",
            "Wait or mend it, or pass --override with a reason, which is recorded.",
        )
    if override:
        listed = "".join(f"\n- {code(f'{ring}: {why}')}" for ring, why in failed[:5])
        return [f"**Override:** {code(override[:300])}{listed}"]
    return ["The gates passed when this was proposed."] if gated else []
