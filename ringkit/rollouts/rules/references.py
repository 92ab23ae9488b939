"""The rules between a Rollout and the objects that it names.

Its Deployment and Services must be among the objects. Routes and analysis templates are often kept
elsewhere, so they are judged only if they are among the objects too.
"""

from typing import Any

from ringkit.model.objects import Manifest, dig, mappings, nested
from ringkit.rollouts.objects import ARGO, POD_HASH, Known, beside, finder
from ringkit.rollouts.rules.analysis import never_ends
from ringkit.routing.routers import PROVIDERS
from ringkit.routing.routers.shifting import Problems


def problems(rollout: Manifest, known: Known) -> Problems:
    yield from _services(rollout, known)
    strategy = nested(rollout.data, "spec", "strategy")
    find = finder(rollout, known)
    for template in find((ARGO, "AnalysisTemplate"), _awaited_templates(strategy)):
        for metric in filter(never_ends, mappings(template.data, "spec", "metrics")):
            yield (
                f"It waits for metric {metric.get('name')} of {template.id}, which never ends.",
                "Give the metric a count, or use it as background analysis.",
            )
    for provider in PROVIDERS.values():
        yield from provider.argo_problems(nested(strategy, "canary"), find)


def _services(rollout: Manifest, known: Known) -> Problems:
    spec = nested(rollout.data, "spec")
    pods = spec.get("template")
    if dig(spec, "workloadRef", "kind") == "Deployment":
        wanted = beside(rollout, "Deployment", dig(spec, "workloadRef", "name"))
        if wanted not in known:
            yield f"{wanted} does not exist.", "Add it, or correct workloadRef."
        pods = known[wanted].pod_template if wanted in known else None
    for strategy, roles in (("canary", ("stable", "canary")), ("blueGreen", ("active", "preview"))):
        for role in roles:
            if not (name := dig(spec, "strategy", strategy, f"{role}Service")):
                continue
            wanted = beside(rollout, "Service", name)
            if wanted not in known:
                yield f"{wanted} does not exist.", f"Add it, or correct {role}Service."
                continue
            labels = nested(pods, "metadata", "labels")
            labels = labels | nested(spec, "strategy", strategy, f"{role}Metadata", "labels")
            for key, value in nested(known[wanted].data, "spec", "selector").items():
                if pods and key != POD_HASH and labels.get(key) != value:
                    yield (
                        f"{wanted} selects {key}={value}, which the pods do not have.",
                        "Make the selector fit the pods' labels.",
                    )


def _awaited_templates(strategy: dict[str, Any]) -> list[Any]:
    uses = [step.get("analysis") for step in mappings(strategy, "canary", "steps")]
    uses += [dig(strategy, "blueGreen", f"{when}PromotionAnalysis") for when in ("pre", "post")]
    references = [each for use in uses for each in mappings(use, "templates")]
    return [each.get("templateName") for each in references if not each.get("clusterScope")]
