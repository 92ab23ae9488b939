"""The image tag for this build."""

from ringkit.model.names import image_tag, ring_name
from ringkit.model.results import Value
from ringkit.runtime import Runtime
from ringkit.steps import source_repo


class Tag(Value, frozen=True):
    tag: str
    image: str
    service: str
    ring: str
    branch: str
    commit: str
    build_id: str


def tag(
    rt: Runtime,
    *,
    service: str | None,
    branch: str | None,
    commit: str | None,
    build_id: str | None,
) -> Tag:
    repo = source_repo.checkout(rt)
    push = source_repo.push_of(rt, repo, branch, commit, build_id)
    return tag_of(source_repo.ring_folder(repo, service), push)


def tag_of(folder: source_repo.RingFolder, push: source_repo.Push) -> Tag:
    ring = ring_name(folder.service, folder.version, push.branch)
    text = image_tag(folder.service, ring, push.build_id)
    return Tag(text, folder.image, folder.service, ring, push.branch, push.commit, push.build_id)
