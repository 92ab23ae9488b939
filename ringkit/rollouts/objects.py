"""Finding the objects that an engine works with, in data of any shape."""

from collections.abc import Iterable
from typing import Any

import msgspec

from ringkit.model.objects import Manifest, ObjectId, dig, nested

ARGO = "argoproj.io"
FLAGGER = "flagger.app"
# Kinds are not unique: Knative has a Service, Gloo a VirtualService and Kuberhealthy a Canary.
GROUPS = {
    "AnalysisTemplate": ARGO,
    "Canary": FLAGGER,
    "ClusterAnalysisTemplate": ARGO,
    "Deployment": "apps",
    "HTTPRoute": "gateway.networking.k8s.io",
    "HorizontalPodAutoscaler": "autoscaling",
    "Ingress": "networking.k8s.io",
    "IngressRoute": "traefik.io",
    "Mapping": "getambassador.io",
    "Ring": "rings.microsoft.com",
    "Rollout": ARGO,
    "Service": "",
    "TraefikService": "traefik.io",
    "VirtualService": "networking.istio.io",
}
GATEWAY_PLUGIN = "argoproj-labs/gatewayAPI"
POD_HASH = "rollouts-pod-template-hash"
# In the order in which Flagger looks for them in a Deployment's selector.
FLAGGER_LABELS = ("app", "name", "app.kubernetes.io/name")


def is_a(manifest: Manifest, kind: str) -> bool:
    return dig(manifest.data, "kind") == kind and manifest.id.group == GROUPS[kind]


def of_kind(manifests: Iterable[Manifest], kind: str) -> list[Manifest]:
    return [manifest for manifest in manifests if is_a(manifest, kind)]


def beside(owner: Manifest, kind: str, name: object) -> ObjectId:
    """The object of this name in the owner's namespace."""
    return ObjectId(GROUPS[kind], kind, owner.id.namespace, str(name))


def items(data: Any, *keys: str) -> list[Any]:
    found = dig(data, *keys)
    return found if isinstance(found, list) else []


def number(data: Any, key: str, default: float = 0) -> float:
    found = dig(data, key)
    return found if isinstance(found, int | float) and not isinstance(found, bool) else default


def present(**fields: Any) -> dict[str, Any]:
    """The fields that have a value. Zero and false are values."""
    return {key: value for key, value in fields.items() if value is not None}


def as_json(settings: object) -> Any:
    """Settings as plain data, with lists in place of tuples."""
    return msgspec.json.decode(msgspec.json.encode(settings))


def host_name(address: object) -> str:
    """The Service in `http://cart.shop.svc:80`."""
    return str(address).rpartition("://")[2].partition(":")[0].partition(".")[0]


def flagger_label(deployment: Manifest) -> str | None:
    selector = nested(deployment.data, "spec", "selector", "matchLabels")
    return next((label for label in FLAGGER_LABELS if label in selector), None)
