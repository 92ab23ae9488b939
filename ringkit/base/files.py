"""Writing files whole, and finding the ones that ringkit ships."""

import os
import re
import shutil
from pathlib import Path

_DRAFT = re.compile(r"\.(.+)\.[0-9a-f]{8}\.tmp")


def write_whole(path: Path, content: bytes) -> None:
    """Replace the file in one step, so that a kill or a full disk leaves the old one."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    for other in path.parent.iterdir():
        if (abandoned := _DRAFT.fullmatch(other.name)) and abandoned[1] == path.name:
            other.unlink(missing_ok=True)  # left by a run that was killed
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        draft.write_bytes(content)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def shipped(name: str) -> Path:
    """`charts`, `hld-template` or `pipelines`: inside the wheel, or at the top of a checkout."""
    package = Path(__file__).resolve().parent.parent
    packed = package / "_data" / name
    return packed if packed.exists() else package.parent / name
