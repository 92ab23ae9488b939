"""The view for a job summary, a wiki or a comment."""

from ringkit.base.markdown import code, table
from ringkit.status import rows as lines
from ringkit.status.model import Status


def view(status: Status) -> str:
    parts = []
    for name, rings in lines.by_environment(status).items():
        rows = [
            [
                *_coded(ring.service, ring.ring),
                line.state if line.state == "published" else f"**{line.state}**",
                *_coded(line.image, line.commit),
                line.age,
                f"pull request {code(line.pr.id)}" if line.pr else _coded(line.audience)[0],
            ]
            for ring in rings
            for line in lines.lines(ring, status)
        ]
        if rows:
            parts += [f"### {code(name)}: {lines.tally(rings, status)}"]
            parts += [table(lines.RING_COLUMNS, rows)]
    if status.history:
        rows = [_coded(*row) for row in lines.history_rows(status)]
        parts += ["### Builds, newest first", table(lines.HISTORY_COLUMNS, rows)]
    return "\n\n".join([*(parts or [lines.NO_RINGS]), *(f"> {code(n)}" for n in status.notes)])


def _coded(*cells: str) -> list[str]:
    return [cell and code(cell) for cell in cells]
