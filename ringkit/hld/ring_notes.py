"""What the HLD remembers about a ring besides its entry.

It is a file, not a commit trailer, so that it survives a squash merge and a shallow checkout.
"""

from pathlib import Path
from typing import Literal

import msgspec

from ringkit import yamlio
from ringkit.base.files import write_whole
from ringkit.hld.decode import decode
from ringkit.model.builds import Build

FOLDER = ".ringkit/rings"


class Override(msgspec.Struct, frozen=True):
    build: str  # Build.identity
    reason: str


class Ledger(msgspec.Struct, frozen=True, omit_defaults=True, rename="camel"):
    version: Literal[1]
    rolled_back: tuple[Build, ...] = ()  # these do not come back by themselves
    override: Override | None = None
    retired: str = ""  # the entry's place in the manifests, until it is no longer published


EMPTY = Ledger(1)


def read_ledger(root: Path, ring: str) -> Ledger:
    """`ring` is service/ring."""
    name = f"{FOLDER}/{ring}.json"
    return decode(yamlio.load(root / name, name), Ledger) if (root / name).exists() else EMPTY


def write_ledger(root: Path, ring: str, ledger: Ledger) -> None:
    path = root / f"{FOLDER}/{ring}.json"
    if ledger == EMPTY:
        path.unlink(missing_ok=True)
    else:
        write_whole(path, msgspec.json.format(msgspec.json.encode(ledger)) + b"\n")


def retired_rings(root: Path) -> dict[str, str]:
    """Each retired ring, with the place that its entry had in the manifests."""
    rings = (f"{path.parent.name}/{path.stem}" for path in (root / FOLDER).glob("*/*.json"))
    return {ring: origin for ring in rings if (origin := read_ledger(root, ring).retired)}
