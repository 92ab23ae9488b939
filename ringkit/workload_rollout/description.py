"""What the pull request for a rollout says."""

from typing import Any

from ringkit import yamlio
from ringkit.base.markdown import block, code, table
from ringkit.model.objects import dig, items, mappings
from ringkit.rollouts.contested import argocd_spec, flux_spec
from ringkit.rollouts.planning import ENGINES
from ringkit.workload_rollout import images
from ringkit.workload_rollout.files import Rolled

_MOST_ROWS = 12  # Azure Repos takes only 4,000 characters


def body(rolled: Rolled, tag: str) -> str:
    workload = rolled.before
    engine = ENGINES[workload.settings.engine or "argo"]
    run = (each for _, each in images.containers(workload.manifest))
    old = next(each for each in run if images.same_repository(each, rolled.image))
    parts = [
        f"{engine} takes {code(str(workload.manifest.id))} from {code(old)} "
        f"to {code(images.with_tag(old, tag))}.",
        _schedule(rolled.driver.data["spec"]),
        "\n".join(f"- {note}" for note in _notes(rolled, engine)),
        *_reconciler(rolled),
    ]
    return "\n\n".join(filter(None, parts))


def _schedule(spec: dict[str, Any]) -> str:
    if blue_green := dig(spec, "strategy", "blueGreen"):
        if blue_green.get("autoPromotionEnabled") is False:
            return "All traffic moves at once, when a person promotes the new pods."
        wait = code(f"{blue_green.get('autoPromotionSeconds', 0)}s")
        return f"All traffic moves at once, {wait} after the new pods are ready."
    interval = code(str(dig(spec, "analysis", "interval")))
    if count := dig(spec, "analysis", "iterations"):
        return f"All traffic moves at once, after {code(str(count))} checks {interval} apart."
    rows = [[code(f"{weight}%"), interval] for weight in items(spec, "analysis", "stepWeights")]
    most = dig(spec, "strategy", "canary", "trafficRouting", "maxTrafficWeight")
    for step in mappings(spec, "strategy", "canary", "steps"):
        if "setWeight" in step:
            rows.append([code(f"{step['setWeight']}{f'/{most}' if most else '%'}"), ""])
        elif "pause" in step and rows:
            rows[-1][1] = code(str(dig(step, "pause", "duration") or "until promoted"))
    if len(rows) > _MOST_ROWS:
        rows[_MOST_ROWS - 2 : -1] = [[f"{len(rows) - _MOST_ROWS + 1} more steps", ""]]
    return table(["Traffic to the new image", "For"], rows) if rows else ""


def _notes(rolled: Rolled, engine: str) -> list[str]:
    workload = rolled.before
    notes = []
    if replicas := workload.settings.replicas:
        notes.append(f"It ends with {replicas} pod(s).")
    if not workload.existing:
        notes.append(
            f"**This first change hands the pods to {engine}, which takes no steps yet:** it has "
            "no earlier version of its own to step from. To have steps for this image, first roll "
            "out the tag that runs now."
        )
        if workload.release_replicas().edits and workload.manifest.id not in rolled.contested:
            notes.append(
                "The Deployment no longer gives `replicas`, since the engine scales it to zero. "
                "It may run one pod until the engine's own are ready."
            )
    notes += rolled.plan.notes
    notes += [
        f"{code(name)} is not among these manifests, so it was not checked."
        for name in rolled.plan.unchecked
    ]
    notes.append("If the engine backs out, git still names the new image: revert this change.")
    return notes


def _reconciler(rolled: Rolled) -> list[str]:
    contested = list(dict.fromkeys(rolled.contested))
    application = argocd_spec(contested)
    parts = ["### What to set in Argo CD"]
    if rolled.values_file:
        application = {"source": {"helm": {"valueFiles": [rolled.values_file]}}} | application
        parts.append(
            f"1. Before merging, turn off the Application's auto-sync.\n"
            f"2. Merge, then add what follows to the Application, with {code(rolled.values_file)} "
            "**after** your own values files. Refresh it if that file is not offered yet.\n"
            "3. Turn auto-sync on again.\n\n"
            f"Later rollouts need none of this. The chart was rendered as release "
            f"{code(rolled.release)}."
        )
    else:
        parts.append("Add this once, so that a sync does not undo what the engine changes:")
    parts.append(block(yamlio.dump({"spec": application}), "yaml"))
    if not rolled.values_file:
        parts.append("With Flux 2.9 or later, add this to the Kustomization instead:")
        parts.append(block(yamlio.dump({"spec": flux_spec(contested)}), "yaml"))
    return parts
