"""The rules for an AnalysisTemplate's metrics."""

from typing import Any

from ringkit.model import durations
from ringkit.model.objects import Manifest, dig, mappings, nested
from ringkit.rollouts.objects import Known, number
from ringkit.routing.routers.shifting import Problems


def problems(template: Manifest, known: Known) -> Problems:
    metrics = mappings(template.data, "spec", "metrics")
    if not metrics and not dig(template.data, "spec", "templates"):
        yield "It has no metrics.", "Add one."
    names = [metric.get("name") for metric in metrics]
    for position, metric in enumerate(metrics):
        if names[position] in names[:position]:
            yield f"Two metrics are named {names[position]}.", "Rename one."
        for cause, remedy in _metric(metric):
            yield f"Metric {names[position]} {cause}", remedy


def never_ends(metric: dict[str, Any]) -> bool:
    return bool(metric.get("interval")) and metric.get("count") in (None, 0, "0")


def _metric(metric: dict[str, Any]) -> Problems:
    if len(nested(metric, "provider")) != 1:
        yield "must have exactly one provider.", "Give each provider a metric of its own."
    count = number(metric, "count")
    if count > 1 and not metric.get("interval"):
        yield "has a count above 1 and no interval.", "Set interval."
    for key in ("failureLimit", "inconclusiveLimit"):
        if 0 < count < number(metric, key):
            yield f"has a count below its {key}.", f"Raise count, or lower {key}."
    for key in ("interval", "initialDelay"):
        # An argument is filled in only when the analysis runs.
        value = metric.get(key)
        if value and "{{" not in str(value) and not durations.go_accepts(value):
            yield f"has {key} '{value}'.", "Give a duration in s, m or h."
