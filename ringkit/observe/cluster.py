"""The workloads and pods of a cluster at one moment, read with one request for each kind."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from ringkit.base.errors import RingkitError
from ringkit.model.objects import ObjectId, dig, mappings

# For each kind that is observed: its apiVersion and plural, and the other kinds that it needs.
KINDS = {
    "Deployment": ("apps/v1", "deployments", ("ReplicaSet", "Pod")),
    "StatefulSet": ("apps/v1", "statefulsets", ("Pod",)),
    "DaemonSet": ("apps/v1", "daemonsets", ("Pod",)),
    "Job": ("batch/v1", "jobs", ("Pod",)),
    "CronJob": ("batch/v1", "cronjobs", ("Job", "Pod")),
    "Rollout": ("argoproj.io/v1alpha1", "rollouts", ("Pod",)),
    "Canary": ("flagger.app/v1beta1", "canaries", ("Deployment",)),
    "ReplicaSet": ("apps/v1", "replicasets", ()),
    "Pod": ("v1", "pods", ()),
}
ROLE = "ringkit-observer"


class Cluster:
    def __init__(self, objects: Iterable[Mapping[str, Any]]) -> None:
        self._objects: dict[tuple[str, str], dict[str, Any]] = defaultdict(dict)
        for each in objects:
            metadata = each["metadata"]
            self._objects[each["kind"], metadata.get("namespace", "default")][metadata["name"]] = (
                each
            )

    def get(self, id: ObjectId) -> Any:
        return self._objects[id.kind, id.namespace].get(id.name)

    def every(self, kind: str, namespace: str) -> list[Any]:
        return list(self._objects[kind, namespace].values())

    def owned_by(self, owner: ObjectId, kind: str) -> list[Any]:
        return [
            each
            for each in self.every(kind, owner.namespace)
            for reference in mappings(each, "metadata", "ownerReferences")
            if (dig(reference, "kind"), dig(reference, "name")) == (owner.kind, owner.name)
        ]


def read_cluster(
    environ: Mapping[str, str], scratch: Path, context: str | None, published: Collection[str]
) -> Cluster:
    """`published` has the kinds that are published. Deployments are always read, to test access."""
    import asyncio

    try:
        from ringkit.clients import kubernetes
    except ImportError:
        remedy = "Install ringkit with its extra 'cluster', as in: pip install '.[cluster]'"
        raise RingkitError("The client for Kubernetes is not installed.", remedy) from None
    wanted = {"Deployment", *published}
    kinds = sorted(wanted.union(*(KINDS[kind][2] for kind in wanted)))

    async def items(api: kubernetes.Kubernetes, kind: str) -> list[Any]:
        version, plural, _ = KINDS[kind]
        try:
            return await api.items((version, kind, plural), None)
        except kubernetes.ApiError as error:
            if error.status == 404 and "." in version:  # its CRD is not installed
                return []
            raise

    async def read() -> Cluster:
        async with kubernetes.connect(environ, scratch, ROLE, context) as api:
            return Cluster([each for kind in kinds for each in await items(api, kind)])

    return asyncio.run(read())
