"""Escapes text for Markdown, so that it cannot become a link, a mention or HTML."""

import re


def _fence(text: str, shortest: int) -> str:
    longest = max((len(run) for run in re.findall(r"`+", text)), default=0)
    return "`" * max(shortest, longest + 1)


def code(text: str) -> str:
    """A code span on one line. Nothing in it is a link, a mention or HTML."""
    text = " ".join(text.split()) or " "
    fence = _fence(text, 1)
    pad = " " if "`" in text else ""
    return f"{fence}{pad}{text}{pad}{fence}"


def block(text: str, language: str = "") -> str:
    fence = _fence(text, 3)
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def table(header: list[str], rows: list[list[str]]) -> str:
    """The cells are Markdown already; only their bars are escaped here."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(
        "| " + " | ".join(re.sub(r"(\\*)\|", r"\1\1\\|", cell) for cell in line) + " |"
        for line in lines
    )
