"""Reads and writes the rings' groups, which can differ from one environment to the next."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from ringkit.base.markdown import code
from ringkit.changes.default_ring import group_for, own_group, starts_default_in
from ringkit.clients.helm import HelmFailed
from ringkit.hld.layout import QUOTED_DEFAULT, RingEntry, ValuesPath, origin_of
from ringkit.model.ids import Environment, RingId
from ringkit.model.routing import DEFAULT_GROUP, Ring
from ringkit.render.rendering import within
from ringkit.render.rings import rings_of
from ringkit.workspace.snapshot import Draft, Snapshot

Rendered = Mapping[Environment, Mapping[RingId, Ring]]  # the Ring resources of each environment


def stated_group(entry: RingEntry) -> str:
    return DEFAULT_GROUP if entry.is_stated_default else entry.text("group")


def rendered_rings(hld: Snapshot, services: Collection[str]) -> Rendered:
    renderings = hld.renderings_if_any(services) or []
    pairs = zip(hld.environments, renderings, strict=False)
    return {environment: rings_of(each, services) for environment, each in pairs}


def groups_in(
    hld: Snapshot, service: str, environment: Environment, rendered: Rendered
) -> dict[RingId, str]:
    """The group of each ring that is placed there: as it is rendered, or else as the HLD says."""
    rings = rendered.get(environment, {})
    return {
        id: (rings[id].group or "") if id in rings else stated_group(entry)
        for id, entry in hld.layout(environment).rings([service]).items()
        if hld.settings.places(id.ring, environment.folder)
    }


def groups_of(hld: Snapshot, ring: RingId, rendered: Rendered) -> dict[Environment, str]:
    environments = hld.environments_with(ring)
    return {each: groups_in(hld, ring.service, each, rendered)[ring] for each in environments}


def taken_groups(hld: Snapshot, ring: RingId, rendered: Rendered) -> set[str]:
    """The groups of the rings that share an environment with this one."""
    every = (groups_in(hld, ring.service, each, rendered) for each in hld.environments_with(ring))
    return {group for groups in every for id, group in groups.items() if id != ring}


def set_groups(
    draft: Draft, ring: RingId, groups: Mapping[Environment, str], at: ValuesPath | None = None
) -> None:
    """`groups` has one for each of the ring's environments.

    The common file gets the first that is not the default, so a new environment has no second one.
    """
    if not groups:
        return
    common = min(groups.values(), key=lambda group: group in (DEFAULT_GROUP, QUOTED_DEFAULT))
    draft.editor.clear_overrides(ring, [("group",)])
    draft.editor.set_values(ring, {("group",): common}, at)
    for environment, group in groups.items():
        if group != common:
            draft.editor.set_values_in(ring, {("group",): group}, environment, at)


def keep_groups(base: Snapshot, draft: Draft, ring: RingId, rendered: Rendered) -> None:
    """State the groups that the ring has from its commit, before it gets another commit."""
    if "group" not in base.layout().ring(ring).values:
        set_groups(draft, ring, groups_of(base, ring, rendered))


def start_groups(
    base: Snapshot,
    draft: Draft,
    ring: RingId,
    rendered: Rendered,
    *,
    starts_default: bool,
    asks: str = "",
) -> list[RingId]:
    """Give a ring its groups where the HLD states none. Returns the stand-ins that hand over.

    `asks` is the group in the branch's own config.
    """
    settings, groups = base.settings, {}
    is_new = ring not in base.layout().rings([ring.service])
    yielding: dict[RingId, list[Environment]] = defaultdict(list)
    for environment in base.environments_with(ring):
        others = groups_in(base, ring.service, environment, rendered)
        has = others.pop(ring, "") if ring in rendered.get(environment, {}) else ""
        others.pop(ring, None)
        for id, group in list(others.items()):
            stands_in = group == DEFAULT_GROUP and id.ring in settings.order
            if stands_in and is_new and settings.rule_of(ring.ring).default:
                yielding[id].append(environment)
                del others[id]
        starts = starts_default_in(settings, ring.ring, environment.folder, starts_default)
        group_here = group_for(ring, others.values(), starts_default=starts, has=has, asks=asks)
        groups[environment] = group_here
    if any(groups.values()):
        set_groups(draft, ring, {each: group or asks for each, group in groups.items()})
    for id, environments in yielding.items():
        give_up_default(base, draft, id, environments, rendered)
    return list(yielding)


def give_up_default(
    base: Snapshot,
    draft: Draft,
    ring: RingId,
    environments: Collection[Environment],
    rendered: Rendered,
    at: ValuesPath | None = None,
) -> str:
    """Give the ring a group of its own in these environments, and return that group."""
    own = own_group(ring, taken_groups(base, ring, rendered))
    set_groups(draft, ring, groups_of(base, ring, rendered) | dict.fromkeys(environments, own), at)
    return own


def fit_default_group(draft: Draft, rings: Collection[RingId]) -> Snapshot:
    """Quote or unquote these rings' default group as their charts need. Returns the result."""
    services, edited = {ring.service for ring in rings}, draft.snapshot()
    try:
        renderings = edited.renderings(services)
    except HelmFailed as failure:
        culprit = next((each for each in rings if within(failure.subject, origin_of(each))), None)
        if not (culprit and _respell(draft, culprit, DEFAULT_GROUP, QUOTED_DEFAULT)):
            raise
        try:
            return fit_default_group(draft, rings)
        except HelmFailed:
            raise failure from None
    rendered = (pair for each in renderings for pair in rings_of(each, services).items())
    overquoted = {id for id, ring in rendered if id in rings and ring.group == QUOTED_DEFAULT}
    for ring in sorted(overquoted):
        if not _respell(draft, ring, QUOTED_DEFAULT, DEFAULT_GROUP):
            draft.editor.set_values(ring, {("group",): DEFAULT_GROUP})
    return draft.snapshot() if overquoted else edited


def _respell(draft: Draft, ring: RingId, old: str, new: str) -> bool:
    """Returns whether the HLD had the old spelling."""
    environments = draft.editor.environments_with(ring)
    stated = {each: draft.layout(each).ring(ring).text("group") for each in environments}
    if old not in stated.values():
        return False
    set_groups(draft, ring, {each: new if text == old else text for each, text in stated.items()})
    return True


def handover_notes(ring: RingId, stand_ins: Collection[RingId]) -> tuple[str, ...]:
    return tuple(
        f"{code(str(each))} stood in as the default ring, and hands over to {code(ring.ring)}."
        for each in stand_ins
    )
