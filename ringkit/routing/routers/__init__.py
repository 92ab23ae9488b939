"""The registry of routers. Each has one file, which holds all that ringkit knows of it."""

import copy
from importlib import import_module
from typing import Any

from ringkit.base.errors import RingkitError, suggest
from ringkit.model.routing import SETTINGS_OF
from ringkit.routing.routers.base import Router

_FILES = "traefik gateway_api ingress_nginx f5_nginx ack emissary istio alb smi"
ALL: list[Router] = [import_module(f"{__name__}.{file}").ROUTER for file in _FILES.split()]

# Those that write routes for rings, and those that can shift a rollout's traffic.
ROUTERS = {router.name: router for router in ALL if router.kinds}
PROVIDERS = {router.name: router.traffic for router in ALL if router.traffic}
BACKEND_PARSERS = {key: parser for router in ALL for key, parser in router.backends.items()}


def starter_settings(type: str) -> dict[str, Any]:
    """The least `router:` mapping that renders with this router."""
    if type not in SETTINGS_OF:
        raise RingkitError(f"There is no router '{type}'.", suggest(type, SETTINGS_OF))
    starter = ROUTERS[type].starter if type in ROUTERS else {}
    return {"type": type, **copy.deepcopy(dict(starter))}
