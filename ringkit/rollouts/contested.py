"""Keeps Flux and Argo CD from putting back what an engine has changed."""

from collections.abc import Iterable
from typing import Any

from ringkit.model.objects import ObjectId
from ringkit.model.workload import MARK, MARKED
from ringkit.routing.routers import PROVIDERS, ROUTERS

MARKING = {"metadata": {"annotations": {MARK: MARKED}}}

# What engines change in each kind: as JSON pointers for Flux, and as jq paths for Argo CD.
_CONTESTED = {
    "Deployment": (["/spec/replicas"], [".spec.replicas"]),
    "Service": (["/spec/selector"], [".spec.selector"]),
} | {
    weights.kind[1]: (list(weights.pointers), list(weights.jq_paths))
    for provider in PROVIDERS.values()
    if (weights := provider.weights)
}


def argocd_rules_for_marked() -> list[dict[str, Any]]:
    """`ignoreDifferences` for marked objects only: the weights between rings must still apply."""
    marked = f'select(.metadata.annotations["{MARK}"] == "{MARKED}")'
    rolling = [each.traffic for each in ROUTERS.values() if not each.no_ring_rollouts]
    kinds = [("", "Service"), *(each.weights.kind for each in rolling if each and each.weights)]
    return [
        {
            "group": group,
            "kind": kind,
            "jqPathExpressions": [f"{marked} | {path}" for path in _CONTESTED[kind][1]],
        }
        for group, kind in kinds
    ]


def argocd_spec(contested: Iterable[ObjectId]) -> dict[str, Any]:
    """What an Application needs for these objects."""
    return {
        "ignoreDifferences": [
            {**_target(each), "jqPathExpressions": _CONTESTED[each.kind][1]} for each in contested
        ],
        "syncPolicy": {"syncOptions": ["RespectIgnoreDifferences=true"]},
    }


def flux_spec(contested: Iterable[ObjectId]) -> dict[str, Any]:
    """What a Kustomization of Flux 2.9 or later needs for these objects."""
    return {
        "ignore": [
            {"target": _target(each), "paths": _CONTESTED[each.kind][0]} for each in contested
        ]
    }


def _target(each: ObjectId) -> dict[str, str]:
    return {"group": each.group, "kind": each.kind, "name": each.name}
