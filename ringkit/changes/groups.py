"""Reads the rings' groups, and writes the default group in the form that each chart needs."""

from collections.abc import Collection

from ringkit.clients.helm import HelmFailed
from ringkit.hld.layout import QUOTED_DEFAULT, RingEntry, origin_of
from ringkit.model.ids import RingId
from ringkit.model.routing import DEFAULT_GROUP, Ring
from ringkit.render.rendering import within
from ringkit.render.rings import rings_of
from ringkit.workspace.snapshot import Draft, Snapshot


def stated_group(entry: RingEntry) -> str:
    return DEFAULT_GROUP if entry.is_stated_default else entry.text("group")


def rendered_rings(hld: Snapshot, services: Collection[str]) -> dict[RingId, Ring]:
    """The Ring resources, each as the first environment that has it renders it."""
    found: dict[RingId, Ring] = {}
    for rendering in reversed(hld.renderings_if_any(services) or []):
        found |= rings_of(rendering, services)
    return found


def groups_of(hld: Snapshot, service: str, rendered: dict[RingId, Ring]) -> dict[RingId, str]:
    """Each ring's group: as it is rendered, or else as the HLD says."""
    return {
        id: (rendered[id].group or "") if id in rendered else stated_group(entry)
        for id, entry in hld.layout().rings([service]).items()
    }


def fit_default_group(draft: Draft, rings: Collection[RingId]) -> Snapshot:
    """Quote or unquote these rings' default group as their charts need. Returns the result."""
    services, edited = {ring.service for ring in rings}, draft.snapshot()
    try:
        rendered = rings_of(edited.renderings(services)[0], services)
    except HelmFailed as failure:
        culprit = next((each for each in rings if within(failure.subject, origin_of(each))), None)
        if not culprit or draft.layout().ring(culprit).text("group") != DEFAULT_GROUP:
            raise
        draft.editor.set_values(culprit, {("group",): QUOTED_DEFAULT})
        try:
            return fit_default_group(draft, rings)
        except HelmFailed:
            raise failure from None
    overquoted = [
        id for id, ring in rendered.items() if id in rings and ring.group == QUOTED_DEFAULT
    ]
    for ring in overquoted:
        draft.editor.set_values(ring, {("group",): DEFAULT_GROUP})
    return draft.snapshot() if overquoted else edited
