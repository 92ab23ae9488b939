"""Puts a build in a ring, and proves by rendering that it arrived."""

import logging
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from msgspec.structs import replace

from ringkit.base.errors import RingkitError
from ringkit.changes import entries
from ringkit.changes.entries import Reader
from ringkit.clients.helm import HelmFailed
from ringkit.hld.layout import RingEntry
from ringkit.model.builds import Build
from ringkit.model.names import DEFAULT_VERSION, is_label, ring_name
from ringkit.model.objects import Manifest, dig
from ringkit.model.routing import DEFAULT_GROUP, Ring
from ringkit.render.rendering import Rendering, within
from ringkit.render.rings import rings_by_entry
from ringkit.workspace.workspace import Site

log = logging.getLogger(__name__)

# A chart that writes `group: {{ .Values.group }}` is valid YAML only if the value brings quotes.
_QUOTED_DEFAULT = f'"{DEFAULT_GROUP}"'


def entry_of(site: Site, ring: str, stack: tuple[str, ...] = ()) -> RingEntry:
    service, _, name = ring.partition("/")
    return site.hld(stack).service(service).ring(name)


def services_of(rings: Iterable[str]) -> list[str]:
    return sorted({ring.partition("/")[0] for ring in rings})


def place(
    site: Site, ring: str, build: Build, *, source: str, path: str, branch: str | None
) -> Reader:
    """Pin the entry and write the build's values. `branch` is the one that feeds the ring."""
    name, _, short = ring.partition("/")
    service, entry = site.hld().service(name), f"{name}-{short}"
    current = service.rings.get(short)
    address = {
        "source": source,
        "path": path,
        **({"branch": branch} if branch else {}),
        "version": build.commit,
    }
    if current:
        editor = entries.component_editor(site, service.folder)
        for key, value in address.items():
            if getattr(current.entry, key) != value:
                editor.set((*current.entry.keys, current.entry.spelt(key)), value)
        editor.save()
    elif other := service.component.entry(entry):
        raise other.error(f"'{entry}' is in the way of the ring {ring}.", "Rename it or the ring.")
    else:
        kind = "helm" if path == service.chart_path else "component"
        fields = {"name": entry, "type": kind, "method": "git", **address}
        entries.add_entry(site, service.folder, service.component, fields)
    service = site.hld().service(name)
    reader = entries.reader_of(
        site, service, next(e for e in service.component.subcomponents if e.name == entry)
    )
    if current:
        entries.move_values(site, service, current, reader.slot)

    siblings = (each.build.repository for each in service.rings.values())
    known = (
        build.repository,
        current and current.build.repository,
        service.config.of(entry, *reader.slot.chain).text(
            *reader.slot.prefix, "image", "repository"
        ),
        dig(reader.values, "image", "repository"),
        *siblings,
    )
    asked = dig(reader.values, "image", "repository")
    if current and asked and not build.repository and current.build.repository not in ("", asked):
        log.warning(
            "%s keeps the image repository %s, though its branch's config says %s. "
            "To move it, pass --image.",
            ring,
            current.build.repository,
            asked,
        )
    label = short if is_label(short) else ring_name(name, DEFAULT_VERSION, short)
    values: dict[tuple[str, ...], Any] = {
        ("image", "repository"): next(filter(None, known), None),
        ("image", "tag"): build.tag,
        # An old digest would win over the new tag; the branch's own can only be covered up.
        ("image", "digest"): build.digest
        or ("" if dig(reader.values, "image", "digest") else None),
        ("ringName",): label,
        ("branch",): label,
        ("branchName",): build.branch,
        ("buildId",): build.build_id,
        ("buildDate",): build.date,
        ("commitId",): build.commit,
    }
    entries.write_values(site, name, entry, reader.slot, values)
    return reader


def set_values(
    site: Site, ring: str, values: Mapping[str, Any], environment: str = "common"
) -> None:
    entry = entry_of(site, ring)
    paths: entries.Values = {(key,): value for key, value in values.items()}
    entries.write_values(site, entry.service, entry.entry.name, entry.slot, paths, environment)


def hld_group(entry: RingEntry) -> str:
    group = entry.text("group")
    return DEFAULT_GROUP if group == _QUOTED_DEFAULT else group


def groups_of(site: Site, service: str, rings: Mapping[str, Ring]) -> dict[str, str]:
    """Each ring's group: as it renders, or else as the HLD says."""
    entries = site.hld().service(service).rings.values()
    return {e.id: (rings[e.id].group or "") if e.id in rings else hld_group(e) for e in entries}


def rings_before(site: Site, services: Collection[str]) -> dict[str, Ring]:
    """The Rings on the base branch; those of the first environment where they differ."""
    found: dict[str, Ring] = {}
    for rendering in reversed(site.before(services) or []):
        found |= rings_by_entry(rendering, services)
    return found


def own_group(ring: str, taken: Collection[str]) -> str:
    name = ring.partition("/")[2]
    return name if name not in taken else ring.replace("/", "-")


def rendered(site: Site, rings: Collection[str]) -> list[Rendering]:
    """Render the rings' services, spelling the default group as each chart needs it."""
    services = services_of(rings)
    try:
        renderings = site.render(services)
    except HelmFailed as failure:
        defaults = [ring for ring in rings if entry_of(site, ring).text("group") == DEFAULT_GROUP]
        culprits = [
            ring for ring in defaults if f"render {entry_of(site, ring).origin}" in failure.cause
        ]
        if not culprits:
            raise
        set_values(site, culprits[0], {"group": _QUOTED_DEFAULT})
        try:
            return rendered(site, rings)
        except HelmFailed:
            raise failure from None
    seen = rings_by_entry(renderings[0], services)
    if overquoted := [
        ring for ring in rings if ring in seen and seen[ring].group == _QUOTED_DEFAULT
    ]:
        for ring in overquoted:
            set_values(site, ring, {"group": DEFAULT_GROUP})
        return site.render(services)
    return renderings


def manifests_of(rendering: Rendering, origin: str) -> list[Manifest]:
    outputs = (each for each in rendering.outputs.values() if within(each.origin, origin))
    return [manifest for output in outputs for manifest in output.manifests]


def prove(site: Site, rings: Collection[str]) -> None:
    """Insist that each ring's pods run the image that the HLD now records."""
    renderings = rendered(site, rings)
    hld = site.hld()
    for ring in rings:
        service, _, name = ring.partition("/")
        entry = hld.service(service).ring(name)
        live = [rendering for rendering in renderings if ring in rendering.builds]
        if not live:
            raise entry.entry.error(f"{ring} is disabled in every environment.", "Enable it first.")
        for rendering in live:
            build = rendering.builds[ring]
            images = [
                image for each in manifests_of(rendering, entry.origin) for image in each.images()
            ]
            running = [image for image in images if build.runs_as(image)]
            if not running:
                raise RingkitError(
                    f"With the new values, {ring} still renders "
                    f"{', '.join(images) or 'no container'} "
                    f"in {rendering.folder}, not {build.image}.",
                    "Make its chart read image.repository and image.tag.",
                )
            if build.digest and not any(image.endswith(build.digest) for image in running):
                log.warning(
                    "The chart of %s does not read image.digest; only the tag is pinned.", ring
                )
        if not entry.build.repository:  # only the chart's defaults name it
            repository = running[0].partition("@")[0].removesuffix(f":{build.tag}")
            path: entries.Values = {("image", "repository"): repository}
            entries.write_values(site, service, entry.entry.name, entry.slot, path)
            prove(site, [ring])


def comparable(build: Build, current: Build) -> Build:
    """The build, with the repository that it would get if it names none."""
    return replace(build, repository=build.repository or current.repository)
