"""The changes that ringkit makes to the documents that a builder renders."""

import copy
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from ringkit import yamlio
from ringkit.model.objects import Finding, dig
from ringkit.model.routing import RouterSettings
from ringkit.render.rendering import Output
from ringkit.routing.ring_resource import is_ring, valid_form


def joined(documents: Iterable[str]) -> str:
    return "".join(f"---\n{text}" for text in documents)


def amended(output: Output, router: RouterSettings, namespace: str = "") -> Output:
    """Put Rings in their valid form and inject the namespace. Other documents keep their text."""
    changed = [_new_data(document, router, namespace) for document in output.documents]
    if not any(changed):
        return replace(output, text=output.text if changed else "", parsed=output.documents)
    pairs = list(zip(output.documents, changed, strict=True))
    text = joined(yamlio.dump(data) if data else document.text for document, data in pairs)
    # Dumping a document drops its duplicate keys, so later checks could not report them.
    lost = [
        Finding(
            "duplicate-key",
            f"{output.origin} renders '{twice.key}' twice in one mapping.",
            "Keep one.",
            output.path,
        )
        for document, data in pairs
        for twice in (document.duplicates if data else ())
    ]
    return replace(output, text=text, parsed=None, findings=tuple(lost))


def _new_data(document: yamlio.Document, router: RouterSettings, namespace: str) -> Any:
    """None if the document needs no change."""
    data = None
    if router.type != "none" and is_ring(document.data):
        data = valid_form(document.data, document.raw)
    metadata = dig(data or document.data, "metadata")
    if namespace and isinstance(metadata, dict) and metadata.get("namespace") is None:
        data = copy.copy(data or document.data)
        data["metadata"] = metadata | {"namespace": namespace}
    return data
