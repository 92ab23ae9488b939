"""The rules for a Canary, and what Flagger makes for one."""

from typing import Any

from ringkit.model.objects import Manifest, ObjectId, dig, items, mappings, nested
from ringkit.rollouts.objects import (
    FLAGGER_LABELS,
    Known,
    beside,
    finder,
    flagger_label,
    is_a,
    number,
)
from ringkit.routing.routers import PROVIDERS
from ringkit.routing.routers.shifting import Problems, flagger_provider

_ROUTERS = {each.flagger_name: each for each in PROVIDERS.values() if each.flagger_name}
_BUILT_IN_METRICS = ("request-success-rate", "request-duration")


def _apex(canary: Manifest) -> str:
    spec = dig(canary.data, "spec")
    return str(dig(spec, "service", "name") or dig(spec, "targetRef", "name"))


def made_for(canary: Manifest) -> set[ObjectId]:
    apex = _apex(canary)
    made = {beside(canary, "Service", apex + end) for end in ("", "-primary", "-canary")}
    if dig(canary.data, "spec", "targetRef", "kind") == "Deployment":
        target = dig(canary.data, "spec", "targetRef", "name")
        made.add(beside(canary, "Deployment", f"{target}-primary"))
    router = _ROUTERS.get(flagger_provider(nested(canary.data, "spec")))
    if router and router.weights:
        made.add(ObjectId(*router.weights.kind, canary.id.namespace, apex))
    return made


def problems(canary: Manifest, known: Known) -> Problems:
    spec, apex = nested(canary.data, "spec"), _apex(canary)
    if not spec.get("skipAnalysis"):
        yield from _analysis(nested(spec, "analysis"), flagger_provider(spec))
    for router in PROVIDERS.values():
        yield from router.flagger_problems(spec, apex, finder(canary, known))
    # Flagger adopts an existing main Service, but it must make the other objects itself.
    for made in sorted(made_for(canary) - {beside(canary, "Service", apex)}):
        if made in known:
            yield (
                f"Flagger writes {made} itself, and it is also in {known[made].file}.",
                "Remove it there.",
            )
    if dig(spec, "targetRef", "kind") == "Deployment":
        yield from _target(beside(canary, "Deployment", dig(spec, "targetRef", "name")), known)


def _target(wanted: ObjectId, known: Known) -> Problems:
    if wanted not in known:
        yield f"{wanted} does not exist.", "Add it, or correct targetRef."
        return
    if not (label := flagger_label(known[wanted])):
        yield (
            f"The selector of {wanted} has none of the labels that Flagger selects by.",
            f"Add one of {', '.join(FLAGGER_LABELS)} to the selector and the pods.",
        )
        return
    value = dig(known[wanted].data, "spec", "selector", "matchLabels", label)
    for name, other in known.items():
        rival = name != wanted and name.namespace == wanted.namespace and is_a(other, "Deployment")
        if rival and dig(other.pod_template, "metadata", "labels", label) == value:
            yield (
                f"Flagger selects pods by {label}={value} alone, and those of {name} have it too.",
                f"Give each Deployment its own value of {label}.",
            )


def _analysis(analysis: dict[str, Any], provider: str) -> Problems:
    schedules = [key for key in ("stepWeight", "stepWeights", "iterations") if analysis.get(key)]
    if len(schedules) != 1:
        yield "analysis needs exactly one of stepWeight, stepWeights and iterations.", "Keep one."
    elif provider == "kubernetes" and schedules != ["iterations"]:
        yield "The kubernetes provider cannot weight traffic.", "Use iterations, or a router."
    weights = [each for each in items(analysis, "stepWeights") if isinstance(each, int | float)]
    if weights != sorted(set(weights)) or any(each <= 0 for each in weights):
        yield "stepWeights must rise.", "List each weight once, from the lowest, above 0."
    for key in ("stepWeight", "maxWeight"):
        if not 0 <= number(analysis, key) <= 100:
            yield f"{key} is {analysis[key]}.", "Give 1 to 100."
    if matches := mappings(analysis, "match"):
        ignored = _ROUTERS[provider].flagger_ignores if provider in _ROUTERS else ()
        if provider == "kubernetes" or "match" in ignored:
            yield f"The {provider} provider ignores analysis.match.", "Remove it."
        elif "iterations" not in schedules:
            yield "analysis.match works only with iterations.", "Set iterations."
        elif "queryParams" in ignored and any("queryParams" in match for match in matches):
            yield f"The {provider} provider ignores queryParams.", "Match a header or a cookie."
    for metric in mappings(analysis, "metrics"):
        name = metric.get("name")
        if name not in _BUILT_IN_METRICS and not (metric.get("templateRef") or metric.get("query")):
            yield f"Metric {name} is not built in and has no templateRef.", "Name its template."
        limits = metric.get("thresholdRange")
        if number(limits, "min", float("-inf")) > number(limits, "max", float("inf")):
            yield f"Metric {name} has a min above its max.", "Swap them."
