"""Records a ring's name and tag on its own branch, without starting another release."""

import json
import logging

from ringkit import yamlio
from ringkit.base.errors import RingkitError
from ringkit.git.repo import unreachable
from ringkit.hld.config import config_file
from ringkit.hld.paths import Folder, LocalTree
from ringkit.steps.source_repo import Push, RingFolder
from ringkit.workspace.workspace import Site

log = logging.getLogger(__name__)


def _trailer(branch: str) -> str:
    return f"Ringkit-Recorded: {json.dumps(branch)}"


def is_own(message: str, branch: str) -> bool:
    """The skip marker ends the chain on most runners; this ends it on any."""
    return message.startswith("Record ring ") and message.rstrip().endswith(_trailer(branch))


def record(site: Site, url: str, folder: RingFolder, push: Push, ring: str, tag: str) -> bool:
    git, ref = site.renderer.sources.git, f"refs/heads/{push.branch}"
    repo = git.create(site.rt.folder("branch"))
    repo.fetch(url, f"+{ref}:refs/tip", depth=1)
    if repo.commit_of("refs/tip") != push.commit:
        log.info("The branch has moved on, so nothing is recorded in it.")
        return False
    repo.run("read-tree", push.commit)
    repo.run("checkout", "-q", push.commit, "--", folder.path)
    file = config_file(Folder(LocalTree(repo.path), folder.path), "common")
    if file.disk.resolve() != repo.path / file.path:
        raise RingkitError("This file is behind a link.", "Make it a plain file.", file=file.path)
    editor = yamlio.Editor(file.disk, file.path)
    editor.set((*folder.keys, "ringName"), ring)
    editor.set((*folder.keys, "image", "tag"), tag)
    if not editor.save():
        return False
    repo.run("add", "--force", "--", file.path)
    message = f"Record ring {ring} at {tag} [skip ci]\n\n{_trailer(push.branch)}\n"
    commit = repo.commit_tree(repo.run("write-tree"), [push.commit], message)
    done = repo.try_push(url, {ref: (commit, None)})
    tip = commit if done.ok else git.remote(url).refs.get(ref)
    if tip == push.commit:
        raise unreachable(url, done)
    return tip == commit
