"""Installs programs from conda-forge. The only importer of py-rattler, the `tools` extra."""

import asyncio
import hashlib
import importlib.util
from pathlib import Path

from ringkit.base import limits
from ringkit.base.errors import RingkitError

HELM = "kubernetes-helm==4.2.0"


def available() -> bool:
    return importlib.util.find_spec("rattler") is not None


def folder(spec: str, cache: Path) -> Path:
    name = spec.partition("=")[0]
    return cache / "tools" / f"{name}-{hashlib.sha256(spec.encode()).hexdigest()[:10]}"


def install(spec: str, cache: Path) -> Path:
    """Install one pinned package, unless it is there, and return its `bin` folder."""
    import fcntl

    prefix = folder(spec, cache)
    ready = prefix / ".ready"
    prefix.mkdir(parents=True, exist_ok=True)
    with (prefix.parent / f"{prefix.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not ready.exists():
            try:
                asyncio.run(asyncio.wait_for(_install(spec, prefix), limits.COMMAND_SECONDS))
            except Exception as error:  # rattler's errors share no base class
                raise RingkitError(
                    f"Could not install {spec} from conda-forge: {error}",
                    "Check the network, or install the program yourself and put it on PATH.",
                ) from error
            ready.touch()
    return prefix / "bin"


async def _install(spec: str, prefix: Path) -> None:
    import rattler

    records = await rattler.solve(
        ["conda-forge"], [spec], virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, prefix, show_progress=False)
