"""What both kinds of repository need: safe paths, edits to files, and the outcome."""

from dataclasses import dataclass
from pathlib import Path

from ringkit import yamlio
from ringkit.base.errors import RingkitError
from ringkit.model.objects import Manifest, ObjectId
from ringkit.rollouts.edits import Edit
from ringkit.rollouts.reading import KeyPath
from ringkit.rollouts.subject import Plan, Subject


@dataclass(frozen=True)
class Rolled:
    """What was done to the checkout, for the pull request to tell."""

    before: Subject
    plan: Plan
    driver: Manifest  # the Rollout or Canary, as it now is
    image: str
    contested: tuple[ObjectId, ...]
    values_file: str = ""  # for a chart
    release: str = ""


def inside(root: Path, path: Path) -> Path:
    """The real path, which must be in the checkout's working tree."""
    try:
        real = path.resolve()
    except (OSError, RuntimeError, ValueError):
        real = Path(root.anchor)
    if not real.is_relative_to(root) or ".git" in real.relative_to(root).parts:
        name = path.relative_to(root) if path.is_relative_to(root) else path
        raise RingkitError(
            f"{str(name)!r} leads out of the repository's files.",
            "Give a path from the top of the repository, and no link that leaves it.",
        )
    return real


def apply_edit(editor: yamlio.Editor, edit: Edit, under: KeyPath = ()) -> None:
    *parent, last = path = (*under, *edit.path)
    if edit.value is None:
        editor.remove(path)
    elif isinstance(last, int):
        editor.insert(parent, last, edit.value)
    else:
        editor.set(path, edit.value)
