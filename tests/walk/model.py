"""A simple model of an HLD's rings, read from git with none of ringkit's rules."""

import re
from typing import NamedTuple

from ringkit import yamlio

SERVICES = ("cart", "pay")


class State(NamedTuple):
    tag: str
    group: str
    weight: int
    rest: str  # everything else that the HLD says about the ring


def rings_at(sh, repository, commit):
    """(service, ring) to its State."""
    rings = {}
    for service in SERVICES:
        text = sh.git(repository, "show", f"{commit}:{service}/config/common.yaml")
        for name, block in (yamlio.parse(text, "config").data["subcomponents"] or {}).items():
            values = block["config"]
            state = State(
                values["image"]["tag"], values["group"], values.get("weight", 0), str(block)
            )
            rings[service, name.removeprefix(f"{service}-")] = state
    return rings


def tags_in(files):
    """(service, ring) to the image tag in these published files."""
    found = (re.fullmatch(r"(\w+)/\1-(\w+)/\1\.yaml", path) for path in files)
    return {
        match.groups(): re.search(r"example\.test/\w+:([\w-]+)", files[match[0]].decode())[1]
        for match in found
        if match
    }


def audience(rings):
    """The rings whose builds reach the users of their service's gated ring, `main`."""

    def crowded(service):
        return sum(s.weight for (of, name), s in rings.items() if of == service != name) > 50

    return {
        (service, name): state
        for (service, name), state in rings.items()
        if name == "main" or state.group == "*" or (state.weight and crowded(service))
    }


def past(history, ring):
    """The builds that the ring could go back to, and those that were backed out of it."""
    line, gone = [], set()
    for rings in history:
        if ring not in rings:
            line, gone = [], set()
        elif (tag := rings[ring].tag) in line:
            gone |= set(line[line.index(tag) + 1 :])
            del line[line.index(tag) + 1 :]
        else:
            line.append(tag)
    return [tag for tag in line[:-1] if tag not in gone], gone
