"""How a change is written into a commit message, and read back."""

import importlib
import json

import msgspec

from ringkit.base.errors import RingkitError
from ringkit.model.objects import dig
from ringkit.proposals.change import Change

VERSION = 1

# tag: class, in the module that the tag names
_KINDS = {
    "add-service": "AddService",
    "promote": "Promote",
    "release": "Release",
    "retire": "Retire",
    "rollback": "Rollback",
    "rollout": "Rollout",
    "route": "Route",
}


def encode(change: Change) -> str:
    """One line of JSON in which no text can spell a marker that skips a build."""
    text = json.dumps({"version": VERSION, **msgspec.to_builtins(change)}, separators=(",", ":"))
    for letters in (" ", "*", "skip", "SKIP", "Skip"):
        text = _escaped(text, letters)
    return text


def _escaped(text: str, letters: str) -> str:
    return text.replace(letters, f"\\u{ord(letters[0]):04x}{letters[1:]}")


def decode(text: str) -> Change:
    remedy = "Upgrade ringkit, or close the pull request and propose it again."
    try:
        data = json.loads(text)
        kind = str(dig(data, "kind"))
        if dig(data, "version") != VERSION or kind not in _KINDS:
            raise RingkitError(
                "A pull request holds a change that this ringkit does not know.", remedy
            )
        name = "workload_rollout.change" if kind == "rollout" else f"changes.{kind}"
        module = importlib.import_module(f"ringkit.{name.replace('-', '_')}")
        del data["version"]
        change: Change = msgspec.convert(data, getattr(module, _KINDS[kind]))
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise RingkitError(f"A pull request's record is damaged: {error}.", remedy) from None
    return change
