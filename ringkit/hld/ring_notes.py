"""What the HLD remembers about a ring besides its entry.

The notes are files, not commit trailers, so that they survive a squash and a shallow checkout.
"""

from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from ringkit import yamlio
from ringkit.base.files import write_whole
from ringkit.hld.decode import decode
from ringkit.model.builds import Build
from ringkit.model.ids import RingId

FOLDER = ".ringkit/rings"


class Override(msgspec.Struct, frozen=True, omit_defaults=True):
    build: str  # Build.identity
    reason: str
    routed: bool = False  # it was given to `route`, for a gated ring's audience; from version 2


class RingNotes(msgspec.Struct, frozen=True, omit_defaults=True, rename="camel"):
    version: Literal[1, 2]
    rolled_back: tuple[Build, ...] = ()  # these do not come back by themselves
    override: Override | None = None
    retired: str = ""  # the origin of the ring's files, until they are no longer published


def read_notes(root: Path, ring: RingId) -> RingNotes:
    name = f"{FOLDER}/{ring}.json"
    exists = (root / name).exists()
    return decode(yamlio.load(root / name, name), RingNotes) if exists else RingNotes(1)


def write_notes(root: Path, ring: RingId, notes: RingNotes) -> None:
    path = root / f"{FOLDER}/{ring}.json"
    # The lowest version that can say it, so that an older ringkit reads all that it can.
    notes = replace(notes, version=2 if notes.override and notes.override.routed else 1)
    if notes == RingNotes(1):
        path.unlink(missing_ok=True)
    else:
        write_whole(path, msgspec.json.format(msgspec.json.encode(notes)) + b"\n")


def retired_rings(root: Path) -> dict[RingId, str]:
    """Each retired ring, with the origin that its files had."""
    rings = (RingId(path.parent.name, path.stem) for path in (root / FOLDER).glob("*/*.json"))
    return {ring: origin for ring in rings if (origin := read_notes(root, ring).retired)}
