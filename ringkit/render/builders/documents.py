"""The changes that ringkit makes to the documents that a builder renders."""

import copy
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from ringkit import yamlio
from ringkit.model.objects import Finding, dig
from ringkit.model.routing import RouterSettings
from ringkit.render.rendering import Output
from ringkit.routing.ring_resource import is_ring, valid_form

# Kinds with no namespace, besides those whose name starts with Cluster.
_CLUSTER_WIDE = re.compile(
    r"Cluster\w+|Namespace|CustomResourceDefinition|PersistentVolume|APIService"
    r"|(Storage|Priority|Ingress|Gateway|Runtime)Class"
    r"|(Validating|Mutating)(WebhookConfiguration|AdmissionPolicy(Binding)?)"
)


def joined(documents: Iterable[str]) -> str:
    return "".join(f"---\n{text}" for text in documents)


def amended(
    output: Output, router: RouterSettings, namespace: str = "", forced: str = ""
) -> Output:
    """Put Rings in their valid form and set namespaces. Other documents keep their text.

    `namespace` is for the objects that name none. `forced` is for all that can have one.
    """
    changed = [_new_data(each, router, namespace, forced) for each in output.documents]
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


def _new_data(
    document: yamlio.Document, router: RouterSettings, namespace: str, forced: str
) -> Any:
    """None if the document needs no change."""
    data = None
    if router.type != "none" and is_ring(document.data):
        data = valid_form(document.data, document.raw)
    if forced:
        moved = _moved(data or document.data, forced)
        return data if moved == (data or document.data) else moved
    metadata = dig(data or document.data, "metadata")
    if namespace and isinstance(metadata, dict) and metadata.get("namespace") is None:
        data = copy.copy(data or document.data)
        data["metadata"] = metadata | {"namespace": namespace}
    return data


def _moved(data: Any, namespace: str) -> Any:
    kind = str(dig(data, "kind"))
    if kind.endswith("List") and isinstance(data.get("items"), list):
        return data | {"items": [_moved(item, namespace) for item in data["items"]]}
    if _CLUSTER_WIDE.fullmatch(kind) or not isinstance(dig(data, "metadata"), dict):
        return data
    return data | {"metadata": data["metadata"] | {"namespace": namespace}}
