"""Which containers run an image, and the edits that give them a new tag."""

import re

from ringkit.model.objects import Manifest, dig
from ringkit.rollouts.edits import Edit
from ringkit.rollouts.reading import KeyPath, walk
from ringkit.rollouts.subject import refusal


def repository(image: str) -> str:
    """The image without its tag and digest, as written."""
    return re.sub(r":[^:/]*$", "", image.partition("@")[0])


def same_repository(one: str, other: str) -> bool:
    hub = r"^((index\.|registry-1\.)?docker\.io/)?(library/)?"
    return re.sub(hub, "", repository(one)) == re.sub(hub, "", repository(other))


def containers(workload: Manifest) -> list[tuple[KeyPath, str]]:
    return [
        (path, str(image))
        for key in ("containers", "initContainers")
        for path, image in walk(workload.data, "spec", "template", "spec", key, "*", "image")
    ]


def chosen(workload: Manifest, image: str) -> str:
    """The image to roll out. Where none is named, the pods must run only one."""
    run = sorted({repository(each) for _, each in containers(workload)})
    if image and any(same_repository(image, each) for each in run):
        return image
    if not image and len(run) == 1:
        return run[0]
    if not dig(workload.data, "spec", "template"):
        raise refusal(workload, "has no pod template.", "Give it one.")
    raise refusal(
        workload,
        f"has no container with the image {image}." if image else "runs several images.",
        f"Set a8r.io/rollouts.image-repo.name, or --image, to one of: {', '.join(run)}.",
    )


def retagging(workload: Manifest, image: str, tag: str) -> tuple[Edit, ...]:
    """A digest goes too, since it would outrank the tag."""
    return tuple(
        Edit(workload.id, path, f"{repository(old)}:{tag}")
        for path, old in containers(workload)
        if same_repository(old, image) and old.partition("@")[0] != f"{repository(old)}:{tag}"
    )
