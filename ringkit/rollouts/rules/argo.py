"""The rules for a Rollout taken alone."""

import re
from typing import Any

from ringkit.model import durations
from ringkit.model.objects import Manifest, dig, items, mappings, nested
from ringkit.rollouts.objects import Known, number
from ringkit.routing.routers.shifting import Problems

_ACTIONS = (
    *("setWeight", "pause", "experiment", "analysis"),
    *("setCanaryScale", "setHeaderRoute", "setMirrorRoute", "plugin"),
)
_NEED_SERVICES = ("alb", "ambassador", "apisix", "appMesh", "istio", "nginx", "smi", "traefik")


def problems(rollout: Manifest, known: Known) -> Problems:
    spec = nested(rollout.data, "spec")
    yield from _workload(spec)
    for key in ("replicas", "minReadySeconds", "revisionHistoryLimit"):
        if number(spec, key) < 0:
            yield f"{key} is negative.", "Give 0 or more."
    if number(spec, "progressDeadlineSeconds", 600) <= number(spec, "minReadySeconds"):
        yield "progressDeadlineSeconds must exceed minReadySeconds.", "Raise the deadline."
    canary, blue_green = dig(spec, "strategy", "canary"), dig(spec, "strategy", "blueGreen")
    if (canary is None) == (blue_green is None):
        yield "strategy needs exactly one of canary and blueGreen.", "Keep one."
    elif canary is None:
        yield from _blue_green(blue_green, number(spec, "revisionHistoryLimit", 10))
    else:
        yield from _canary(nested(canary))


def _workload(spec: dict[str, Any]) -> Problems:
    reference = nested(spec, "workloadRef")
    if not reference:
        if not any(nested(spec, "selector").values()) or not nested(spec, "template"):
            yield "It has no pods to run.", "Give workloadRef, or both selector and template."
        return
    if dig(spec, "template", "spec", "containers"):
        yield "workloadRef and template exclude each other.", "Remove one."
    if reference.get("kind") not in ("Deployment", "ReplicaSet", "PodTemplate"):
        yield (
            f"workloadRef cannot refer to a {reference.get('kind')}.",
            "Refer to a Deployment, ReplicaSet or PodTemplate.",
        )
    if reference.get("scaleDown") not in (None, "never", "onsuccess", "progressively"):
        yield (
            f"Argo Rollouts ignores scaleDown: {reference['scaleDown']}.",
            "Write never, onsuccess or progressively, in lower case.",
        )


def _blue_green(strategy: Any, history: float) -> Problems:
    if not dig(strategy, "activeService"):
        yield "blueGreen has no activeService.", "Name the Service that users reach."
    elif strategy["activeService"] == strategy.get("previewService"):
        yield "activeService and previewService are the same.", "Use two Services."
    if number(strategy, "scaleDownDelayRevisionLimit") > history:
        yield "scaleDownDelayRevisionLimit exceeds revisionHistoryLimit.", "Lower it."
    yield from _anti_affinity(strategy)


def _anti_affinity(strategy: Any) -> Problems:
    if (rule := dig(strategy, "antiAffinity")) is None:
        return
    preferred = dig(rule, "preferredDuringSchedulingIgnoredDuringExecution")
    if (preferred is None) == (dig(rule, "requiredDuringSchedulingIgnoredDuringExecution") is None):
        yield "antiAffinity needs exactly one rule.", "Keep the preferred or the required one."
    elif preferred is not None and not 1 <= number(preferred, "weight") <= 100:
        yield "The antiAffinity weight is out of range.", "Give 1 to 100."


def _canary(canary: dict[str, Any]) -> Problems:
    routing = nested(canary, "trafficRouting")
    routers = {key for key, value in routing.items() if value is not None}
    routed = canary.get("trafficRouting") is not None
    stable, new = canary.get("stableService"), canary.get("canaryService")
    if stable and stable == new:
        yield "stableService and canaryService are the same.", "Use two Services."
    exempt = canary.get("pingPong") or dig(routing, "istio", "destinationRule")
    if routers.intersection(_NEED_SERVICES) and not exempt and not (stable and new):
        yield "trafficRouting needs stableService and canaryService.", "Name both."
    if all(canary.get(key) in (0, "0", "0%") for key in ("maxSurge", "maxUnavailable")):
        yield "maxSurge and maxUnavailable are both zero.", "Raise one."
    delayed = canary.get("scaleDownDelaySeconds") is not None
    if delayed and not routed:
        yield "scaleDownDelaySeconds needs trafficRouting.", "Route the traffic, or remove it."
    if canary.get("dynamicStableScale") and not routed:
        yield "dynamicStableScale needs trafficRouting.", "Route the traffic, or remove it."
    if canary.get("dynamicStableScale") and delayed:
        yield "dynamicStableScale and scaleDownDelaySeconds exclude each other.", "Remove one."
    if "maxTrafficWeight" in routers and not routers & {"nginx", "plugins"}:
        yield "maxTrafficWeight works only with nginx and plugins.", "Remove it."
    yield from _ping_pong(canary)
    yield from _anti_affinity(canary)
    for position, step in enumerate(items(canary, "steps"), 1):
        for cause, remedy in _step(nested(step), routing, routers):
            yield f"Step {position} {cause}", remedy


def _ping_pong(canary: dict[str, Any]) -> Problems:
    if (pair := canary.get("pingPong")) is None:
        return
    ping, pong = dig(pair, "pingService"), dig(pair, "pongService")
    if not ping or not pong or ping == pong:
        yield "pingPong needs two different Services.", "Set pingService and pongService."
    alb = dig(canary, "trafficRouting", "alb")
    if alb is not None and not dig(alb, "rootService"):
        yield "pingPong on ALB needs rootService.", "Set trafficRouting.alb.rootService."


def _step(step: dict[str, Any], routing: dict[str, Any], routers: set[str]) -> Problems:
    if sum(step.get(action) is not None for action in _ACTIONS) != 1:
        yield "must have exactly one action.", "Give each action a step of its own."
    most = number(routing, "maxTrafficWeight", 100)
    if not 0 <= number(step, "setWeight") <= most:
        yield f"has setWeight {step['setWeight']}.", f"Give 0 to {most}."
    wait = dig(step, "pause", "duration")
    if not (wait is None or re.fullmatch(r"[0-9]+", str(wait))) and not durations.go_accepts(wait):
        yield f"pauses for '{wait}'.", "Give seconds, or a duration in s, m or h."
    if step.get("setCanaryScale") is not None and not routers:
        yield "has setCanaryScale, which needs trafficRouting.", "Route the traffic, or remove it."
    yield from _experiment(step.get("experiment"), routers, most)
    for action, able in (
        ("setHeaderRoute", ("istio", "alb", "apisix", "plugins")),
        ("setMirrorRoute", ("istio", "plugins")),
    ):
        if (route := step.get(action)) is None:
            continue
        managed = [entry.get("name") for entry in mappings(routing, "managedRoutes")]
        if not routers.intersection(able):
            yield f"has {action}, which works only with {', '.join(able)}.", "Remove the step."
        elif dig(route, "name") not in managed:
            yield "names a route that is not in managedRoutes.", "List it under trafficRouting."
    for match in mappings(step, "setHeaderRoute", "match"):
        ways = [way for way in ("exact", "regex", "prefix") if dig(match, "headerValue", way)]
        if len(ways) != 1:
            yield "must match a header in one way.", "Give one of exact, regex and prefix."
        elif "alb" in routers and ways != ["exact"]:
            yield f"matches a header by {ways[0]}, which ALB cannot.", "Use exact."


def _experiment(experiment: Any, routers: set[str], most: float) -> Problems:
    templates = mappings(experiment, "templates")
    if any(each.get("specRef") not in ("stable", "canary") for each in templates):
        yield "has an experiment with an unknown specRef.", "Write stable or canary."
    if len({str(each.get("name")) for each in templates}) != len(templates):
        yield "has two experiment templates of one name.", "Rename one."
    if any("weight" in each for each in templates):
        if not routers & {"smi", "alb", "istio", "plugins"}:
            yield (
                "has a weighted experiment, which needs SMI, ALB, Istio or a plugin.",
                "Remove the weights, or route the traffic with one of those.",
            )
        elif sum(number(each, "weight") for each in templates) > most:
            yield f"has experiment weights that total more than {most}.", "Lower them."
