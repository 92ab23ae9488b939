"""Which containers run an image, and the edits that give them a new tag."""

from ringkit.model.edits import Edit
from ringkit.model.images import ImageRef
from ringkit.model.objects import KeyPath, Manifest, dig, walk
from ringkit.model.workload import refusal


def same_repository(one: str, other: str) -> bool:
    return ImageRef.parse(one).location == ImageRef.parse(other).location


def with_tag(image: str, tag: str) -> str:
    """The image with this tag. Its digest is dropped, since a digest overrides the tag."""
    return str(ImageRef(ImageRef.parse(image).repository, tag))


def containers(workload: Manifest) -> list[tuple[KeyPath, str]]:
    return [
        (path, str(image))
        for key in ("containers", "initContainers")
        for path, image in walk(workload.data, "spec", "template", "spec", key, "*", "image")
    ]


def chosen(workload: Manifest, image: str) -> str:
    """The image to roll out. Where none is named, the pods must run only one."""
    run = sorted({ImageRef.parse(each).repository for _, each in containers(workload)})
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
    """The edits that give the tag to each container of this image that lacks it."""
    return tuple(
        Edit(workload.id, path, with_tag(old, tag))
        for path, old in containers(workload)
        if same_repository(old, image) and ImageRef.parse(old).tag != tag
    )
