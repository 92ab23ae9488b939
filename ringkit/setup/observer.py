"""The manifests that run `ringkit observe` inside a cluster, with the least rights."""

from collections import defaultdict
from typing import Any

from ringkit import yamlio
from ringkit.observe.cluster import KINDS, ROLE

_NAMESPACE = "ringkit"
_NOTES = f"""\
# Apply this file once, with kubectl, to the environment's cluster. Then CI needs no kubeconfig.
# Set the image to your build of ringkit's Dockerfile, and check RINGKIT_HLD. Give it a token:
#   kubectl -n {_NAMESPACE} create secret generic {ROLE} --from-file=token=FILE
# That token must read the HLD and the manifests, and write the observations. Set
# observations.repository in ringkit.yaml, so that it need not be able to write manifests.
"""


def observer_file(environment: str, hld: str, image: str) -> str:
    metadata = {"name": ROLE, "namespace": _NAMESPACE}
    resources = defaultdict(list)
    for version, plural, _ in KINDS.values():
        resources[version.rpartition("/")[0]].append(plural)
    rules = [
        {"apiGroups": [group], "resources": sorted(names), "verbs": ["list"]}
        for group, names in sorted(resources.items())
    ]
    rbac = "rbac.authorization.k8s.io"
    return _NOTES + yamlio.dump_all(
        [
            {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": _NAMESPACE}},
            {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata},
            {
                "apiVersion": f"{rbac}/v1",
                "kind": "ClusterRole",
                "metadata": {"name": ROLE},
                "rules": rules,
            },
            {
                "apiVersion": f"{rbac}/v1",
                "kind": "ClusterRoleBinding",
                "metadata": {"name": ROLE},
                "roleRef": {"apiGroup": rbac, "kind": "ClusterRole", "name": ROLE},
                "subjects": [{"kind": "ServiceAccount", **metadata}],
            },
            {
                "apiVersion": "apps/v1",
                "kind": "Deployment",
                "metadata": metadata,
                "spec": {
                    "selector": {"matchLabels": {"app": ROLE}},
                    "template": {
                        "metadata": {"labels": {"app": ROLE}},
                        "spec": _pod(environment, hld, image),
                    },
                },
            },
        ]
    )


def _pod(environment: str, hld: str, image: str) -> dict[str, Any]:
    container = {
        "name": "observer",
        "image": image,
        "command": ["/opt/ringkit/bin/ringkit", "observe", "--env", environment, "--every", "30s"],
        "env": [
            {"name": "HOME", "value": "/tmp"},
            {"name": "RINGKIT_HLD", "value": hld},
            {
                "name": "RINGKIT_TOKEN",
                "valueFrom": {"secretKeyRef": {"name": ROLE, "key": "token"}},
            },
        ],
        "resources": {"requests": {"cpu": "50m", "memory": "128Mi"}, "limits": {"memory": "1Gi"}},
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
        "volumeMounts": [{"name": "tmp", "mountPath": "/tmp"}],
    }
    return {
        "serviceAccountName": ROLE,
        "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [container],
        "volumes": [{"name": "tmp", "emptyDir": {}}],
    }
