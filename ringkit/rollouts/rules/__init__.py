"""What the engines' controllers refuse, although their CRDs accept it."""

from collections.abc import Sequence

from ringkit.model.objects import Finding, Manifest, ObjectId, dig
from ringkit.rollouts.objects import is_a
from ringkit.rollouts.rules import analysis, argo, flagger, references

_RULES = {
    "Rollout": (argo.problems, references.problems),
    "AnalysisTemplate": (analysis.problems,),
    "ClusterAnalysisTemplate": (analysis.problems,),
    "Canary": (flagger.problems,),
}


def problems(manifests: Sequence[Manifest]) -> list[Finding]:
    """Judge the objects of one cluster."""
    judged = [
        manifest
        for manifest in manifests
        if (kind := str(dig(manifest.data, "kind"))) in _RULES and is_a(manifest, kind)
    ]
    known = {manifest.id: manifest for manifest in manifests} if judged else {}
    return [
        Finding("invalid-rollout", f"{each.id}: {cause}", remedy, each.file, each.line)
        for each in judged
        for rule in _RULES[each.id.kind]
        for cause, remedy in rule(each, known)
    ]


def made_by_engines(manifests: Sequence[Manifest]) -> set[ObjectId]:
    """The objects that Flagger makes in the cluster. A route may lead to them."""
    return {made for each in manifests if is_a(each, "Canary") for made in flagger.made_for(each)}
