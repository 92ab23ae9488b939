"""Proposes a config change for one ring."""

import json
import re
from collections.abc import Sequence
from typing import Any

from ringkit import yamlio
from ringkit.base.errors import RingkitError, UsageError
from ringkit.changes.set_values import Setting, SetValues
from ringkit.hld.assignments import assignment
from ringkit.model.ids import Environment, RingId
from ringkit.model.results import Proposal
from ringkit.proposals.propose import propose
from ringkit.workspace.workspace import Workspace


def change_of(
    ring: RingId, environments: Sequence[str], texts: Sequence[str], override: str | None
) -> SetValues:
    values: dict[tuple[str, ...], Any] = {}
    for keys, text in map(assignment, texts):
        name = ".".join(keys)
        if any(re.search(r"\[\d*\]$", key) for key in keys):
            raise UsageError(
                f"'{name}' names one item of a list.", "Give the whole list, as [a, b]."
            )
        if keys in values:
            raise UsageError(f"'{name}' is given twice.", "Give it once.")
        values[keys] = typed(text)
    folders = dict.fromkeys(Environment.named(each).folder for each in environments) or [""]
    settings = (Setting(folder, *each) for folder in folders for each in values.items())
    return SetValues(ring.service, ring.ring, tuple(settings), override or "")


def typed(text: str) -> Any:
    """Text that would not be written back the same, such as 1.10 or 007, stays text."""
    if text.startswith(("[", "{", '"', "'")):
        try:
            return yamlio.parse(text, "").data
        except RingkitError as error:
            remedy = "Write it as YAML; or, to keep it as text, put it in quotes."
            raise UsageError(f"The value {text} cannot be read. {error.cause}", remedy) from None
    if re.fullmatch(r"true|false|null|-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?", text):
        return value if json.dumps(value := json.loads(text)) == text else text
    return text


def set_values(workspace: Workspace, change: SetValues, dry_run: bool) -> Proposal:
    workspace.base.layout().service(change.service).ring(change.ring)
    return propose(workspace, change, dry_run=dry_run)
