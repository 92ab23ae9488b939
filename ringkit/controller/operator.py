"""Runs the controller: kopf watches the cluster, and each change it sees asks for a pass."""

import asyncio
import contextlib
import logging
import ssl
from collections.abc import Callable
from typing import Any

import kopf

from ringkit.base.errors import RingkitError
from ringkit.clients.kubernetes import Kubernetes, connect
from ringkit.controller.reconcile import ENDPOINT_SLICE, MANAGER, RING, Reconciler
from ringkit.model.objects import dig
from ringkit.model.routing import RouterSettings
from ringkit.routing.routers.base import SERVICE
from ringkit.runtime import Runtime

log = logging.getLogger(__name__)

RESYNC_SECONDS = 30.0
# Long enough that the Rings of one commit mostly land in one pass.
SETTLE_SECONDS = 0.2


def run(
    rt: Runtime, load: Callable[[], RouterSettings], namespace: str | None, health_port: int | None
) -> bool:
    """Reconcile until SIGTERM or Ctrl-C. Says whether anything was written."""
    ours = logging.getLogger("ringkit")
    for name in ("kopf", "asyncio"):
        theirs = logging.getLogger(name)
        theirs.handlers, theirs.propagate = ours.handlers, False
        theirs.setLevel(max(ours.level, logging.WARNING))
    return asyncio.run(_run(rt, load, namespace, health_port))


async def _run(
    rt: Runtime, load: Callable[[], RouterSettings], namespace: str | None, health_port: int | None
) -> bool:
    settings = load()
    async with connect(rt.environ, rt.scratch, MANAGER) as cluster:
        reconciler = Reconciler(cluster, settings, namespace)
        # One pass before kopf starts, so that a missing CRD or permission gives a clear error.
        await reconciler.reconcile()
        log.info("Watching Rings in %s for %s", namespace or "all namespaces", settings.type)
        asked, stop = asyncio.Event(), asyncio.Event()
        asked.set()
        passes = asyncio.create_task(_keep_reconciling(reconciler, load, asked))
        passes.add_done_callback(lambda _: stop.set())
        try:
            await kopf.operator(
                registry=_watches(reconciler, asked),
                settings=_quiet_settings(),
                standalone=True,
                clusterwide=namespace is None,
                namespaces=[namespace] if namespace else [],
                liveness_endpoint=f"http://0.0.0.0:{health_port}/healthz" if health_port else None,
                stop_flag=stop,
            )
        finally:
            passes.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await passes
    return reconciler.changed


async def _keep_reconciling(
    reconciler: Reconciler, load: Callable[[], RouterSettings], asked: asyncio.Event
) -> None:
    wait = RESYNC_SECONDS
    while True:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(asked.wait(), wait)
        await asyncio.sleep(SETTLE_SECONDS)
        asked.clear()
        _reload(reconciler, load)
        try:
            errors = await reconciler.reconcile()
        except RingkitError as error:
            errors = [error]
        for message in dict.fromkeys(map(str, errors)):
            log.warning("Will try again: %s", message)
        retry = 1.0 if wait == RESYNC_SECONDS else min(2 * wait, RESYNC_SECONDS / 2)
        wait = retry if errors else RESYNC_SECONDS


def _reload(reconciler: Reconciler, load: Callable[[], RouterSettings]) -> None:
    """Kubernetes updates a mounted ConfigMap in place, and restarts nothing."""
    try:
        settings = load()
    except RingkitError as error:
        log.warning("Keeping the earlier settings: %s", error)
        return
    if settings.type != reconciler.settings.type:
        raise RingkitError(
            f"The router is now {settings.type}, which has other objects to watch.",
            "Start the controller again; Kubernetes does so by itself.",
        )
    reconciler.settings = settings


def _watches(reconciler: Reconciler, asked: asyncio.Event) -> kopf.OperatorRegistry:
    """Event handlers only: kopf then keeps no state on the objects, and adds no finalizer."""
    registry = kopf.OperatorRegistry()

    async def sign_in(**_: Any) -> kopf.ConnectionInfo:
        return await _login(reconciler.api)

    async def notice(body: kopf.Body, param: Any = None, **_: Any) -> None:
        metadata = dict(body["metadata"])
        service = dig(metadata, "labels", "kubernetes.io/service-name") or metadata["name"]
        of_a_ring = (metadata.get("namespace"), service) in reconciler.ring_ids
        if of_a_ring or param not in (SERVICE, ENDPOINT_SLICE):
            asked.set()

    kopf.on.login(registry=registry)(sign_in)
    for kind in (RING, ENDPOINT_SLICE, *reconciler.kinds.values()):
        group, _, version = kind.api_version.rpartition("/")
        kopf.on.event(group, version, kind.plural, id=kind.plural, param=kind, registry=registry)(
            notice
        )
    return registry


async def _login(cluster: Kubernetes) -> kopf.ConnectionInfo:
    """The client's credentials, for kopf's watches. kopf asks again when they expire."""
    await cluster.renew_credentials()
    found = cluster.credentials
    tls = await found.ssl_context()  # type: ignore[no-untyped-call]
    return kopf.ConnectionInfo(
        server=found.server,
        token=found.token and found.token.strip(),
        ca_path=found.server_ca_file,
        certificate_path=found.client_cert_file,
        private_key_path=found.client_key_file,
        insecure=isinstance(tls, ssl.SSLContext) and tls.verify_mode == ssl.CERT_NONE,
        proxy_url=found.proxy,
    )


def _quiet_settings() -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    settings.posting.enabled = False  # the reconciler posts its own events
    settings.scanning.disabled = True  # it would need to read every CRD and namespace
    return settings
