"""A Canary, and what goes with it."""

import math
from dataclasses import replace
from typing import Any

from ringkit.base.errors import RingkitError
from ringkit.model import durations
from ringkit.model.objects import dig, mappings, nested
from ringkit.model.rollout import RolloutSettings
from ringkit.rollouts import metrics, schedule, traffic
from ringkit.rollouts.edits import patching
from ringkit.rollouts.objects import FLAGGER, present
from ringkit.rollouts.protection import MARKING
from ringkit.rollouts.subject import Plan, Subject, refusal

API = f"{FLAGGER}/v1beta1"
_SHORTEST_INTERVAL = 10  # Flagger takes anything shorter for this


def plan(subject: Subject) -> Plan:
    settings, service = subject.settings, subject.service
    if len(service.id.name + "-primary") > 63:
        raise refusal(service, "leaves Flagger no room to add -primary.", "Shorten its name.")
    current = nested(subject.existing and subject.existing.data, "spec")
    blue_green = settings.strategy == "blue-green"
    fresh = not current or blue_green != bool(dig(current, "analysis", "iterations"))
    spec: dict[str, Any] = {}
    beside = Plan()
    if fresh and blue_green:
        spec["provider"] = "kubernetes"
    elif fresh or traffic.is_asked_for(settings):
        spec, beside = traffic.for_flagger(subject)
    if not current:
        name = subject.workload.id.name
        spec["targetRef"] = {"apiVersion": "apps/v1", "kind": "Deployment", "name": name}
        spec["service"] = _service(subject, spec.get("service", {}))
    scaler, scaling = _scaling(subject)
    analysis, templates = _analysis(subject, nested(current, "analysis"))
    if fresh or settings.duration is not None or settings.increment:
        analysis = _schedule(settings) | analysis
    spec |= present(
        autoscalerRef=scaler,
        progressDeadlineSeconds=settings.progress_deadline_seconds,
        analysis=analysis,
    )
    # Flagger points the Service at its own copy of the pods and stops the Deployment's. Were the
    # selector put back, the Service would lead nowhere.
    mark = patching(service.id, service.data, MARKING)
    marking = Plan(edits=tuple(replace(e, needed=False) for e in mark), contested=(service.id,))
    canary = subject.ensure(subject.new(API, "Canary", subject.name, spec))
    return canary + beside + scaling + templates + marking + subject.release_replicas()


def _service(subject: Subject, routed: dict[str, Any]) -> dict[str, Any]:
    ports = subject.ports
    wanted = routed.get("port")
    port = next((p for p in ports if wanted and wanted in (p["port"], p.get("name"))), ports[0])
    return routed | present(
        name=subject.service.id.name,
        port=port["port"],
        portName=port.get("name"),
        targetPort=port.get("targetPort"),
        appProtocol=port.get("appProtocol"),
        portDiscovery=len(ports) > 1 or None,
        headless=dig(subject.service.data, "spec", "clusterIP") == "None" or None,
    )


def _scaling(subject: Subject) -> tuple[dict[str, str] | None, Plan]:
    """A Canary has no replicas and its Deployment must not, so an autoscaler holds the number."""
    wanted, found = subject.settings.replicas, subject.autoscaler
    name = found.id.name if found else subject.name
    reference = {"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "name": name}
    if found:
        limits = nested(found.data, "spec")
        if not wanted:
            return reference, Plan()
        if limits.get("minReplicas", 1) != limits.get("maxReplicas"):
            raise refusal(found, "sets the number of pods.", "Leave replicas out of the rollout.")
    if not (count := wanted or dig(subject.workload.data, "spec", "replicas")):
        return None, Plan()
    if not found:
        subject.need_free(reference["kind"], name)
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": subject.workload.id.name}
    spec = {"scaleTargetRef": target, "minReplicas": count, "maxReplicas": count}
    return reference, subject.ensure(subject.new("autoscaling/v2", reference["kind"], name, spec))


def _schedule(settings: RolloutSettings) -> dict[str, Any]:
    """Flagger has one interval for all steps, so the duration is met to the nearest second each."""
    seconds = schedule.total(settings)
    pace: dict[str, Any] = dict.fromkeys(("stepWeight", "maxWeight", "stepWeights", "iterations"))
    if settings.strategy == "blue-green":
        if seconds < _SHORTEST_INTERVAL:
            raise RingkitError("Flagger needs at least 10 seconds.", "Give a longer duration.")
        count = pace["iterations"] = math.ceil(seconds / 60)
    else:
        pace["stepWeights"] = [weight for weight, _ in schedule.steps(settings, _SHORTEST_INTERVAL)]
        count = len(pace["stepWeights"])
    return {"interval": durations.spell(round(seconds / count)), **pace}


def _analysis(subject: Subject, current: dict[str, Any]) -> tuple[dict[str, Any], Plan]:
    settings = subject.settings
    analysis: dict[str, Any] = {} if current else {"threshold": 1}
    templates = Plan()
    if settings.analysis:
        limits = {metric.failure_limit for metric in settings.analysis}
        names = [metric.name for metric in settings.analysis]
        if len(limits) > 1 or len(set(names)) < len(names):
            raise RingkitError(
                "Flagger counts the failures of all metrics together, and knows each by its name.",
                "Give every metric the same failureLimit and a name of its own.",
            )
        analysis["threshold"] = limits.pop() + 1
        entries = [each for each in mappings(current, "metrics") if each.get("name") not in names]
        for metric in settings.analysis:
            name = f"{subject.name}-{metric.name}"
            entry, spec = metrics.for_flagger(metric, name)
            entries.append(entry)
            templates += subject.ensure(subject.new(API, "MetricTemplate", name, spec))
        analysis["metrics"] = entries
    if settings.alerts:
        analysis["alerts"] = [
            {
                "name": alert.provider,
                "severity": alert.severity,
                "providerRef": present(name=alert.provider, namespace=alert.namespace),
            }
            for alert in settings.alerts
        ]
    return analysis, templates
