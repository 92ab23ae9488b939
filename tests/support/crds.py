"""The CRDs of the test cluster: the real ones from ../shared, or else bare ones with no schema."""

import re

from ringkit import yamlio
from tests.support.shell import PROJECT, SHARED

REAL = SHARED / "reference/crds"

# What the tests apply, and what Traefik watches before it serves anything. The first version of
# a group is the stored one.
_KINDS = {
    "argoproj.io v1alpha1": "AnalysisTemplate Application ClusterAnalysisTemplate Rollout",
    "flagger.app v1beta1": "Canary MetricTemplate",
    "gateway.networking.k8s.io v1 v1beta1": """BackendTLSPolicy Gateway GatewayClass GRPCRoute
        HTTPRoute ReferenceGrant TLSRoute""",
    "getambassador.io v3alpha1": "Mapping",
    "k8s.nginx.org v1": "VirtualServer VirtualServerRoute",
    "networking.istio.io v1 v1beta1": "DestinationRule VirtualService",
    "traefik.io v1alpha1": """IngressRoute IngressRouteTCP IngressRouteUDP Middleware MiddlewareTCP
        ServersTransport ServersTransportTCP TLSOption TLSStore TraefikService""",
}
_CLUSTER_WIDE = ("ClusterAnalysisTemplate", "GatewayClass")


def documents(path):
    files = sorted(path.rglob("*.y*ml")) if path.is_dir() else [path]
    return [doc.data for file in files for doc in yamlio.parse_all(file.read_text(), str(file))]


def installed():
    return documents(PROJECT / "hld-template/ring-crd") + (_real() if REAL.exists() else _bare())


def unchecked_groups():
    """The API groups whose objects the server takes whatever their fields are."""
    return set() if REAL.exists() else {line.split()[0] for line in _KINDS}


def _real():
    # Microsoft's Ring CRD is in an API version that Kubernetes has removed.
    folders = [each for each in sorted(REAL.iterdir()) if each.is_dir() and each.name != "ring"]
    crds = [crd for folder in folders for crd in documents(folder)]
    for crd in crds:
        # Emissary's needs a conversion webhook, unless it has only the version that we write.
        if crd["spec"].pop("conversion", {}).get("strategy") == "Webhook":
            versions = crd["spec"]["versions"]
            crd["spec"]["versions"] = [
                v | {"storage": True} for v in versions if v["name"] == "v3alpha1"
            ]
    return crds


def _bare():
    return [_crd(kind, *line.split()) for line, kinds in _KINDS.items() for kind in kinds.split()]


def _crd(kind, group, *versions):
    plural = re.sub(r"(?<=s)$", "e", re.sub(r"(?<!a)y$", "ie", kind.lower())) + "s"
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    form = {"served": True, "schema": {"openAPIV3Schema": anything}, "subresources": {"status": {}}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {
            "name": f"{plural}.{group}",
            # The API server demands this of a group under k8s.io.
            "annotations": {"api-approved.kubernetes.io": "unapproved, for tests"},
        },
        "spec": {
            "group": group,
            "names": {"kind": kind, "plural": plural},
            "scope": "Cluster" if kind in _CLUSTER_WIDE else "Namespaced",
            "versions": [form | {"name": v, "storage": v == versions[0]} for v in versions],
        },
    }
