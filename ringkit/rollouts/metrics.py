"""Metrics, as each engine spells them."""

import json
import math
from typing import Any

from ringkit.base.errors import RingkitError
from ringkit.model import durations
from ringkit.model.objects import present
from ringkit.model.rollout import Metric
from ringkit.model.workload import unused
from ringkit.rollouts.schedule import for_engine, whole_seconds


def _check(metric: Metric) -> int:
    """Refuse what neither engine can measure, and give the interval in seconds."""
    where = f"Metric {metric.name}"
    if sum(map(bool, (metric.prometheus, metric.graphite, metric.cloud_watch))) != 1:
        raise RingkitError(
            f"{where} must have one source.", "Give one of prometheus, graphite and cloudWatch."
        )
    limits = [limit for limit in (metric.min, metric.max) if limit is not None]
    if bool(limits) == bool(metric.success_condition or metric.failure_condition):
        raise RingkitError(
            f"{where} must say in one way what passes.",
            "Give min or max; or else, for Argo Rollouts, successCondition or failureCondition.",
        )
    if limits != sorted(limits) or not all(map(math.isfinite, limits)):
        raise RingkitError(f"{where} can never pass.", "Give finite limits, with min below max.")
    return whole_seconds(metric.interval, f"interval of metric {metric.name}")


def for_argo(metric: Metric, within: int | None) -> dict[str, Any]:
    """`within` is the seconds in which the analysis must end, where the rollout waits for it."""
    interval = _check(metric)
    if watch := metric.cloud_watch:
        if watch.region:
            raise unused("cloudWatch.region", "is Flagger's; Argo Rollouts reads AWS_REGION")
        period = (
            None if watch.interval is None else for_engine(watch.interval, "cloudWatch.interval")
        )
        queries = list(watch.metric_data_queries)
        provider = {"cloudWatch": present(interval=period, metricDataQueries=queries)}
    else:
        query = metric.prometheus or metric.graphite
        assert query
        source = "prometheus" if metric.prometheus else "graphite"
        provider = {source: {"address": query.address, "query": query.query}}
    value = "#" if watch else "result[0]"
    limits = ((">=", metric.min), ("<=", metric.max))
    passes = " && ".join(f"{value} {sign} {limit}" for sign, limit in limits if limit is not None)
    if passes and watch:
        passes = f"all(result[0].Values, {{{passes}}})"
    fitting = within and max(within // interval, metric.failure_limit + 1)
    return present(
        name=metric.name,
        interval=for_engine(metric.interval, "interval"),
        count=metric.count or fitting,
        failureLimit=metric.failure_limit or None,
        successCondition=passes or metric.success_condition,
        failureCondition=metric.failure_condition,
        provider=provider,
    )


def for_flagger(metric: Metric, template: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """The entry in the Canary, and the spec of the MetricTemplate that it names."""
    interval = _check(metric)
    watch = metric.cloud_watch
    for name, value in (
        ("successCondition", metric.success_condition),
        ("failureCondition", metric.failure_condition),
        ("count", metric.count),
        ("cloudWatch.interval", watch and watch.interval),
    ):
        if value is not None:
            raise unused(f"{name} (metric {metric.name})", "has no counterpart in Flagger")
    if watch:
        if not watch.region:
            raise RingkitError(
                f"Flagger needs a region for {metric.name}.", "Set cloudWatch.region."
            )
        provider = {"type": "cloudwatch", "region": watch.region}
        # Go matches JSON keys without regard to case, so Argo's spelling serves here too.
        text = json.dumps(watch.metric_data_queries)
    else:
        query = metric.prometheus or metric.graphite
        assert query
        source = "prometheus" if metric.prometheus else "graphite"
        provider, text = {"type": source, "address": query.address}, query.query
    entry = {
        "name": metric.name,
        "templateRef": {"name": template},
        "thresholdRange": present(min=metric.min, max=metric.max),
        "interval": durations.spell(interval),
    }
    return entry, {"provider": provider, "query": text}
