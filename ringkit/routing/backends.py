"""Finds the Services that a route object leads to, whoever wrote it."""

import re
from typing import Any

from ringkit.model.objects import Manifest, dig
from ringkit.routing.routers import BACKEND_PARSERS

Target = tuple[str | None, str, int | str | None]


def backends_of(data: Any) -> list[Target]:
    """(namespace, Service, port's number or name). The namespace defaults to the object's own."""
    parser = BACKEND_PARSERS.get(Manifest(data, "").id[:2])
    targets: dict[Target, None] = {}
    for ref in parser(data) if parser else ():
        if ref.kind == "Service" and ref.certain and ref.name and isinstance(ref.name, str):
            namespace = ref.namespace or dig(data, "metadata", "namespace")
            port = ref.port if isinstance(ref.port, int | str) else None
            if isinstance(port, str) and re.fullmatch(r"[0-9]{1,5}", port):
                port = int(port)
            targets[str(namespace) if namespace else None, ref.name, port] = None
    return list(targets)
