"""A ring's objects must be in its service's namespace."""

from collections.abc import Iterator

from ringkit.judge.confinement.rule import Breach, Confined


def breaches(confined: Confined) -> Iterator[Breach]:
    allowed = _allowed(confined)
    for each in confined.state.objects:
        if each.id.namespace not in allowed:
            why = f"is outside the service's namespace, {' or '.join(sorted(allowed))}"
            yield Breach(each.id, why, each.data)


def _allowed(confined: Confined) -> set[str]:
    """The one in ringkit.yaml; or else where the service's rings are, and the HLD puts this one."""
    state = confined.state
    if given := confined.settings.namespace_of(confined.ring.service):
        return {given}
    found = {state.entry.namespace} - {""} if state.entry else set()
    for sibling in confined.siblings:
        if sibling.audience:
            found.add(sibling.audience.namespace or "default")
        else:
            found |= {each.id.namespace for each in sibling.objects if any(each.images())}
    if found:
        return found
    # Only the source's default branch starts a default ring, so it may choose for a new service.
    chosen = state.audience.namespace if state.audience and state.audience.is_default else None
    if chosen and not (chosen.startswith("kube-") or chosen.endswith("-system")):
        return {chosen}
    return {"default", confined.ring.service}
