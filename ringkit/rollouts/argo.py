"""Plans an Argo Rollout, with its Services and analysis template."""

from typing import Any

from ringkit.model import durations
from ringkit.model.edits import Edit
from ringkit.model.objects import Manifest, as_json, dig, mappings, nested, present
from ringkit.model.rollout import RolloutSettings
from ringkit.model.workload import MARK, MARKED, RolloutPlan, Workload, refusal, unused
from ringkit.rollouts import metrics, schedule, traffic
from ringkit.rollouts.objects import ARGO, POD_HASH, number

API = f"{ARGO}/v1alpha1"
# What a copy of a Service takes. Cluster addresses and node ports cannot be shared.
_COPIED = ("selector", "ports", "sessionAffinity", "publishNotReadyAddresses")


def plan(workload: Workload) -> RolloutPlan:
    settings = workload.settings
    build = _blue_green if settings.strategy == "blue-green" else _canary
    strategy, beside = build(workload)
    spec = {
        **_replicas(workload),
        **({} if workload.existing else _reference(workload)),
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
    rollout = workload.new(API, "Rollout", workload.name, spec, annotations=_subscribed(settings))
    whole = workload.ensure(rollout) + beside
    steered = workload.current("strategy", "canary") | (strategy["canary"] or {})
    if strategy["blueGreen"] or steered.get("stableService"):
        whole += RolloutPlan(contested=(workload.service.id,))
    if not workload.existing:
        whole += workload.release_replicas()
    scaler = workload.autoscaler
    if scaler and dig(scaler.data, "spec", "scaleTargetRef", "kind") != "Rollout":
        target = {"apiVersion": API, "kind": "Rollout", "name": workload.name}
        whole += RolloutPlan(edits=(Edit(scaler.id, ("spec", "scaleTargetRef"), target),))
    return whole


def _replicas(workload: Workload) -> dict[str, Any]:
    wanted = workload.settings.replicas
    if scaler := workload.autoscaler:
        if wanted:
            raise refusal(scaler, "sets the number of pods.", "Leave replicas out of the rollout.")
        return {}
    inherited = None if workload.existing else dig(workload.manifest.data, "spec", "replicas")
    return present(replicas=wanted or inherited)


def _reference(workload: Workload) -> dict[str, Any]:
    spec = nested(workload.manifest.data, "spec")
    return present(
        selector=spec.get("selector"),
        # The old pods serve until the Rollout's own are ready.
        workloadRef=workload.deployment_ref | {"scaleDown": "onsuccess"},
        minReadySeconds=spec.get("minReadySeconds"),
    )


def _subscribed(settings: RolloutSettings) -> dict[str, str] | None:
    recipients: dict[str, list[str]] = {}
    for each in settings.notifications:
        key = f"notifications.argoproj.io/subscribe.{each.trigger}.{each.service}"
        recipients.setdefault(key, []).extend(each.recipients)
    return {key: ";".join(names) for key, names in recipients.items()} or None


def _twin(workload: Workload, name: str) -> RolloutPlan:
    """A second Service like the first, for the new pods. One that a person wrote is left alone."""
    found = workload.find("Service", name)
    if found and dig(found.data, "metadata", "annotations", MARK) != MARKED:
        return RolloutPlan(contested=(found.id,))
    if len(name) > 63:
        raise refusal(workload.service, f"leaves no room for the name {name}.", "Shorten its name.")
    original = nested(workload.service.data, "spec")
    if not nested(original, "selector"):
        raise refusal(workload.service, "has no selector.", "Give it the labels of its pods.")
    spec = {key: original[key] for key in _COPIED if key in original}
    spec["selector"] = {key: value for key, value in spec["selector"].items() if key != POD_HASH}
    spec["ports"] = [{k: v for k, v in port.items() if k != "nodePort"} for port in workload.ports]
    if original.get("clusterIP") == "None":
        spec["clusterIP"] = "None"
    stale = dict.fromkeys(nested(found and found.data, "spec", "selector"))
    spec["selector"] |= {key: None for key in stale if key not in spec["selector"]}
    labels = dig(workload.service.data, "metadata", "labels")
    twin = workload.new("v1", "Service", name, spec, labels=labels, annotations={MARK: MARKED})
    return workload.ensure(twin) + RolloutPlan(contested=(Manifest(twin, "").id,))


def _analysis(workload: Workload, current: Any, within: int | None) -> tuple[Any, RolloutPlan]:
    if not workload.settings.analysis:
        return None, RolloutPlan()
    name = f"{workload.name}-analysis"
    spec = {"metrics": [metrics.for_argo(each, within) for each in workload.settings.analysis]}
    templates = mappings(current, "templates")
    if name not in (each.get("templateName") for each in templates):
        templates = [*templates, {"templateName": name}]
    return {"templates": templates}, workload.ensure(
        workload.new(API, "AnalysisTemplate", name, spec)
    )


def _blue_green(workload: Workload) -> tuple[dict[str, Any], RolloutPlan]:
    settings, current = workload.settings, workload.current("strategy", "blueGreen")
    seconds = schedule.total(settings)
    preview = str(current.get("previewService") or f"{workload.service.id.name}-preview")
    analysis, template = _analysis(workload, current.get("prePromotionAnalysis"), seconds)
    strategy = present(
        activeService=current.get("activeService") or workload.service.id.name,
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
    return {"blueGreen": strategy, "canary": None}, _twin(workload, preview) + template


def _canary(workload: Workload) -> tuple[dict[str, Any], RolloutPlan]:
    settings, current = workload.settings, workload.current("strategy", "canary")
    strategy: dict[str, Any] = {}
    beside = RolloutPlan()
    routed = current.get("trafficRouting") is not None
    if not current or traffic.is_asked_for(settings):
        canary = str(current.get("canaryService") or f"{workload.service.id.name}-canary")
        routing, beside = traffic.for_argo(workload, canary)
        routed = routing is not None
        if routing is None:
            # With stableService and no router, the new pods would get no traffic at all.
            strategy = dict.fromkeys(("stableService", "canaryService", "trafficRouting"))
        else:
            kept = ("managedRoutes", "maxTrafficWeight")
            replaced = {key: None for key in nested(current, "trafficRouting") if key not in kept}
            strategy = {
                "stableService": workload.service.id.name,
                "canaryService": canary,
                "trafficRouting": replaced | routing,
            }
            beside = _twin(workload, canary) + beside
    elif twin := current.get("canaryService"):
        beside = _twin(workload, str(twin)) + traffic.weighted_routes(workload)
    if settings.abort_scale_down_delay_seconds is not None and not routed:
        raise unused(
            "abortScaleDownDelaySeconds", "does nothing unless a router splits the traffic"
        )
    analysis, template = _analysis(workload, current.get("analysis"), None)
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
    """Replace the weights and pauses. Each other step follows the first weight >= its old one."""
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
