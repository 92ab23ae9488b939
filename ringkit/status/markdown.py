"""The view for a job summary, a wiki or a comment."""

from ringkit.base.markdown import code, table
from ringkit.status.chain import chain_table
from ringkit.status.model import Status
from ringkit.status.rows import (
    ADDRESS_COLUMNS,
    ATTENTION_COLUMNS,
    HISTORY_COLUMNS,
    NO_RINGS,
    address_rows,
    attention_rows,
    by_environment,
    columns,
    commit,
    health_cell,
    history_rows,
    image,
    lines,
    tally,
)


def view(status: Status) -> str:
    parts = []
    if chained := [_coded(*row) for row in chain_table(status)]:
        parts += ["### How far the newest build has come", table(chained[0], chained[1:])]
    for name, rings in by_environment(status).items():
        rows = [
            [
                *_coded(ring.service, ring.ring),
                line.state if line.state == "published" else f"**{line.state}**",
                *health_cell(ring, line.state, status),
                *_coded(line.image, line.commit),
                line.age,
                f"pull request {code(line.pr.id)}" if line.pr else _coded(line.audience)[0],
            ]
            for ring in rings
            for line in lines(ring, status)
        ]
        rows += [
            [
                *_coded(ring.service, ring.ring),
                "**rolled back**",
                *health_cell(ring, "", status),
                *_coded(image(b), commit(b)),
                "",
                "",
            ]
            for ring in rings
            for b in ring.rolled_back
        ]
        if rows:
            parts += [f"### {code(name)}: {tally(rings, status)}"]
            parts += [table(columns(status), rows)]
    if attention := [_coded(*row) for row in attention_rows(status)]:
        parts += ["### Not running, or waiting", table(ATTENTION_COLUMNS, attention)]
    if addresses := [_coded(*row) for row in address_rows(status)]:
        parts += ["### Addresses", table(ADDRESS_COLUMNS, addresses)]
    if status.history:
        rows = [_coded(*row) for row in history_rows(status)]
        parts += ["### Builds, newest first", table(HISTORY_COLUMNS, rows)]
    return "\n\n".join([*(parts or [NO_RINGS]), *(f"> {code(n)}" for n in status.notes)])


def _coded(*cells: str) -> list[str]:
    return [cell and code(cell) for cell in cells]
