"""The view for a job summary, a wiki or a comment."""

from ringkit.base.markdown import code, table
from ringkit.status.model import Status
from ringkit.status.rows import (
    HISTORY_COLUMNS,
    NO_RINGS,
    RING_COLUMNS,
    by_environment,
    history_rows,
    lines,
    tally,
)


def view(status: Status) -> str:
    parts = []
    for name, rings in by_environment(status).items():
        rows = [
            [
                *_coded(ring.service, ring.ring),
                line.state if line.state == "published" else f"**{line.state}**",
                *_coded(line.image, line.commit),
                line.age,
                f"pull request {code(line.pr.id)}" if line.pr else _coded(line.audience)[0],
            ]
            for ring in rings
            for line in lines(ring, status)
        ]
        if rows:
            parts += [f"### {code(name)}: {tally(rings, status)}"]
            parts += [table(RING_COLUMNS, rows)]
    if status.history:
        rows = [_coded(*row) for row in history_rows(status)]
        parts += ["### Builds, newest first", table(HISTORY_COLUMNS, rows)]
    return "\n\n".join([*(parts or [NO_RINGS]), *(f"> {code(n)}" for n in status.notes)])


def _coded(*cells: str) -> list[str]:
    return [cell and code(cell) for cell in cells]
