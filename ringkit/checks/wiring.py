"""Whether routes reach Services, and Services reach pods."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from ringkit.base.errors import suggest
from ringkit.checks.objects import at
from ringkit.model.objects import Finding, Manifest, ObjectId, dig, mappings
from ringkit.model.routing import Ring, RouterSettings
from ringkit.rollouts.rules import made_by_engines
from ringkit.routing.backends import backends_of
from ringkit.routing.generate import service_of

_POD_NAME = "statefulset.kubernetes.io/pod-name"


def problems(
    manifests: Sequence[Manifest], rings: Sequence[Ring], router: RouterSettings
) -> Iterator[Finding]:
    services = {each.id: each for each in manifests if each.id[:2] == ("", "Service")}
    # Count each ring's Service even if it is not rendered, since a controller may make it.
    promised = (
        Manifest(service_of(ring), ring.file or "", ring.line or 1) for ring in rings if ring.deploy
    )
    reachable = {each.id: each for each in promised} | services
    later = made_by_engines(manifests)
    for manifest in manifests:
        for namespace, name, port in backends_of(manifest.data):
            target = ObjectId("", "Service", namespace or "default", name)
            if target not in later:
                yield from _route(manifest, target, port, reachable)
    pods = _Pods(manifests)
    for service in (reachable if router.type == "controller" else services).values():
        selector = dig(service.data, "spec", "selector")
        if (
            selector
            and isinstance(selector, dict)
            and not pods.match(service.id.namespace, selector)
        ):
            labels = ", ".join(f"{key}={value}" for key, value in selector.items())
            message = f"{service.id} selects {labels}, which no rendered pod has."
            yield at(service, "no-pods", message, "Give the pods those labels.")


def _route(
    route: Manifest, target: ObjectId, port: int | str | None, services: dict[ObjectId, Manifest]
) -> Iterator[Finding]:
    if target not in services:
        near = suggest(
            target.name, (id.name for id in services if id.namespace == target.namespace)
        )
        message = f"{route.id} leads to {target}, which is not rendered."
        yield at(route, "no-such-service", message, near or "Render it, or remove the route.")
        return
    spec = dig(services[target].data, "spec")
    ports = [each.get(key) for each in mappings(spec, "ports") for key in ("port", "name")]
    if port is not None and port not in ports and dig(spec, "type") != "ExternalName":
        message = f"{route.id} leads to port {port} of {target}, which has no such port."
        known = ", ".join(str(each) for each in ports if each)
        yield at(route, "no-such-service", message, f"Its ports are: {known or 'none'}.")


class _Pods:
    """Pod templates by label, so that thousands of Services are not each compared with all."""

    def __init__(self, manifests: Sequence[Manifest]) -> None:
        self._having: dict[tuple[str, str, str], set[int]] = defaultdict(set)
        for index, manifest in enumerate(manifests):
            labels = dig(manifest.pod_template, "metadata", "labels")
            for key, value in labels.items() if isinstance(labels, dict) else ():
                self._having[manifest.id.namespace, key, str(value)].add(index)
            if manifest.id.kind == "StatefulSet":  # its controller adds this label to each pod
                self._having[manifest.id.namespace, _POD_NAME, ""].add(index)

    def match(self, namespace: str, selector: dict[str, Any]) -> bool:
        wanted = ((key, "" if key == _POD_NAME else str(value)) for key, value in selector.items())
        sets = sorted((self._having[namespace, key, value] for key, value in wanted), key=len)
        return bool(set.intersection(*sets))
