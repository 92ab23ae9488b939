"""A Rollout, and what goes with it."""

from typing import Any

from ringkit.model import durations
from ringkit.model.objects import Manifest, dig, mappings, nested
from ringkit.model.rollout import RolloutSettings
from ringkit.rollouts import metrics, schedule, traffic
from ringkit.rollouts.edits import Edit
from ringkit.rollouts.objects import ARGO, POD_HASH, as_json, number, present
from ringkit.rollouts.protection import MARK, MARKED
from ringkit.rollouts.subject import Plan, Subject, refusal, unused

API = f"{ARGO}/v1alpha1"
# Addresses and ports that belong to one Service, so that a copy cannot have them.
_COPIED = ("selector", "ports", "sessionAffinity", "publishNotReadyAddresses")


def plan(subject: Subject) -> Plan:
    settings = subject.settings
    build = _blue_green if settings.strategy == "blue-green" else _canary
    strategy, beside = build(subject)
    spec = {
        **_replicas(subject),
        **({} if subject.existing else _reference(subject)),
        **present(
            progressDeadlineSeconds=settings.progress_deadline_seconds,
            progressDeadlineAbort=settings.progress_deadline_abort,
            analysis=present(
                successfulRunHistoryLimit=settings.successful_run_history_limit,
                unsuccessfulRunHistoryLimit=settings.unsuccessful_run_history_limit,
            )
            or None,
        ),
        "strategy": strategy,
    }
    rollout = subject.new(API, "Rollout", subject.name, spec, annotations=_subscribed(settings))
    whole = subject.ensure(rollout) + beside
    steered = _current(subject, "canary") | (strategy["canary"] or {})
    if strategy["blueGreen"] or steered.get("stableService"):
        whole += Plan(contested=(subject.service.id,))
    if not subject.existing:
        whole += subject.release_replicas()
    scaler = subject.autoscaler
    if scaler and dig(scaler.data, "spec", "scaleTargetRef", "kind") != "Rollout":
        target = {"apiVersion": API, "kind": "Rollout", "name": subject.name}
        whole += Plan(edits=(Edit(scaler.id, ("spec", "scaleTargetRef"), target),))
    return whole


def _replicas(subject: Subject) -> dict[str, Any]:
    wanted = subject.settings.replicas
    if scaler := subject.autoscaler:
        if wanted:
            raise refusal(scaler, "sets the number of pods.", "Leave replicas out of the rollout.")
        return {}
    inherited = None if subject.existing else dig(subject.workload.data, "spec", "replicas")
    return present(replicas=wanted or inherited)


def _reference(subject: Subject) -> dict[str, Any]:
    spec = nested(subject.workload.data, "spec")
    return present(
        selector=spec.get("selector"),
        # The old pods serve until the Rollout's own are ready.
        workloadRef={
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "name": subject.workload.id.name,
            "scaleDown": "onsuccess",
        },
        minReadySeconds=spec.get("minReadySeconds"),
    )


def _subscribed(settings: RolloutSettings) -> dict[str, str] | None:
    recipients: dict[str, list[str]] = {}
    for each in settings.notifications:
        key = f"notifications.argoproj.io/subscribe.{each.trigger}.{each.service}"
        recipients.setdefault(key, []).extend(each.recipients)
    return {key: ";".join(names) for key, names in recipients.items()} or None


def _twin(subject: Subject, name: str) -> Plan:
    """A second Service like the first, for the new pods. One that a person wrote is left alone."""
    found = subject.find("Service", name)
    if found and dig(found.data, "metadata", "annotations", MARK) != MARKED:
        return Plan(contested=(found.id,))
    if len(name) > 63:
        raise refusal(subject.service, f"leaves no room for the name {name}.", "Shorten its name.")
    original = nested(subject.service.data, "spec")
    if not nested(original, "selector"):
        raise refusal(subject.service, "has no selector.", "Give it the labels of its pods.")
    spec = {key: original[key] for key in _COPIED if key in original}
    spec["selector"] = {key: value for key, value in spec["selector"].items() if key != POD_HASH}
    spec["ports"] = [{k: v for k, v in port.items() if k != "nodePort"} for port in subject.ports]
    if original.get("clusterIP") == "None":
        spec["clusterIP"] = "None"
    stale = dict.fromkeys(nested(found and found.data, "spec", "selector"))
    spec["selector"] |= {key: None for key in stale if key not in spec["selector"]}
    labels = dig(subject.service.data, "metadata", "labels")
    twin = subject.new("v1", "Service", name, spec, labels=labels, annotations={MARK: MARKED})
    return subject.ensure(twin) + Plan(contested=(Manifest(twin, "").id,))


def _analysis(subject: Subject, current: Any, within: int | None) -> tuple[Any, Plan]:
    if not subject.settings.analysis:
        return None, Plan()
    name = f"{subject.name}-analysis"
    spec = {"metrics": [metrics.for_argo(each, within) for each in subject.settings.analysis]}
    templates = mappings(current, "templates")
    if name not in (each.get("templateName") for each in templates):
        templates = [*templates, {"templateName": name}]
    return {"templates": templates}, subject.ensure(
        subject.new(API, "AnalysisTemplate", name, spec)
    )


def _current(subject: Subject, strategy: str) -> dict[str, Any]:
    return nested(subject.existing and subject.existing.data, "spec", "strategy", strategy)


def _blue_green(subject: Subject) -> tuple[dict[str, Any], Plan]:
    settings, current = subject.settings, _current(subject, "blueGreen")
    seconds = schedule.total(settings)
    preview = str(current.get("previewService") or f"{subject.service.id.name}-preview")
    analysis, template = _analysis(subject, current.get("prePromotionAnalysis"), seconds)
    strategy = present(
        activeService=current.get("activeService") or subject.service.id.name,
        previewService=preview,
        prePromotionAnalysis=analysis,
        abortScaleDownDelaySeconds=settings.abort_scale_down_delay_seconds,
    )
    by_hand = settings.auto_promote is False or (
        settings.auto_promote is None and current.get("autoPromotionEnabled") is False
    )
    if by_hand:
        if settings.duration and not analysis:
            raise unused("duration", "does nothing while a person promotes (autoPromote: false)")
        strategy |= {"autoPromotionEnabled": False, "autoPromotionSeconds": None}
    elif settings.duration or settings.auto_promote or not current:
        strategy |= {"autoPromotionEnabled": True, "autoPromotionSeconds": seconds}
    return {"blueGreen": strategy, "canary": None}, _twin(subject, preview) + template


def _canary(subject: Subject) -> tuple[dict[str, Any], Plan]:
    settings, current = subject.settings, _current(subject, "canary")
    strategy: dict[str, Any] = {}
    beside = Plan()
    routed = current.get("trafficRouting") is not None
    if not current or traffic.is_asked_for(settings):
        canary = str(current.get("canaryService") or f"{subject.service.id.name}-canary")
        routing, beside = traffic.for_argo(subject, canary)
        routed = routing is not None
        if routing is None:
            # With stableService and no router, the new pods would get no traffic at all.
            strategy = dict.fromkeys(("stableService", "canaryService", "trafficRouting"))
        else:
            kept = ("managedRoutes", "maxTrafficWeight")
            replaced = {key: None for key in nested(current, "trafficRouting") if key not in kept}
            strategy = {
                "stableService": subject.service.id.name,
                "canaryService": canary,
                "trafficRouting": replaced | routing,
            }
            beside = _twin(subject, canary) + beside
    elif twin := current.get("canaryService"):
        beside = _twin(subject, str(twin)) + traffic.weighted_routes(subject)
    if settings.abort_scale_down_delay_seconds is not None and not routed:
        raise unused(
            "abortScaleDownDelaySeconds", "does nothing unless a router splits the traffic"
        )
    analysis, template = _analysis(subject, current.get("analysis"), None)
    strategy |= present(
        dynamicStableScale=settings.dynamic_stable_scale,
        abortScaleDownDelaySeconds=settings.abort_scale_down_delay_seconds,
        analysis=analysis,
        steps=_steps(settings, current) or None,
    )
    return {"canary": strategy, "blueGreen": None}, beside + template


def _steps(settings: RolloutSettings, current: dict[str, Any]) -> list[dict[str, Any]]:
    steps = mappings(current, "steps")
    if settings.duration is not None or settings.increment or not current:
        most = int(number(current.get("trafficRouting"), "maxTrafficWeight", 100))
        steps = _rescheduled(steps, schedule.steps(settings), most)
    if experiment := settings.experiment:
        duration = schedule.for_engine(experiment.duration, "experiment's duration")
        first = {"experiment": as_json(experiment) | {"duration": duration}}
        steps = [first, *(step for step in steps if "experiment" not in step)]
    return steps


def _rescheduled(
    old: list[dict[str, Any]], rests: list[tuple[int, int]], most: int
) -> list[dict[str, Any]]:
    """New weights and pauses. Any other step stays, at the first weight that reaches its own."""
    kept, reached = [], 0.0
    for step in old:
        if "setWeight" in step:
            reached = min(number(step, "setWeight"), most)
        elif "pause" not in step:
            kept.append((reached, step))
    steps: list[dict[str, Any]] = []
    passed = float("-inf")
    for percent, seconds in [(0, 0), *rests, *([] if rests[-1][0] == 100 else [(100, 0)])]:
        weight = percent * most // 100
        steps += [{"setWeight": weight}] if percent else []
        steps += [step for at, step in kept if passed < at <= weight]
        steps += [{"pause": {"duration": durations.spell(seconds)}}] if seconds else []
        passed = weight
    return steps
