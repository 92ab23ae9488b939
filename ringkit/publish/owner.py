"""Tells whether an environment was published by this HLD or by another."""

from collections.abc import Mapping

from ringkit.forges import address
from ringkit.git.repo import Repo, is_commit
from ringkit.git.urls import local_path
from ringkit.publish.record import Owner, Record


def owner_at(origin: str, folder: str, environ: Mapping[str, str]) -> Owner:
    """The same for every spelling of the address."""
    if path := local_path(origin):
        return Owner(str(path.resolve()).removesuffix("/.git"), folder)
    if not (home := address.repository(origin, environ)):
        return Owner(origin.rstrip("/").removesuffix(".git"), folder)
    parts = [home.host, *home.parts]
    if (organisation := address.azure_organisation(home)) and "_git" in home.parts[:-1]:
        before, name = home.parts[: home.parts.index("_git")], home.parts[-1]
        # An address may leave out a project that is named as its repository.
        named = [
            each
            for each in before[home.host == address.AZURE_HOST :]
            if each != "DefaultCollection"
        ]
        parts = [address.AZURE_HOST, organisation, *(named or [name]), "_git", name]
    return Owner("/".join(parts).lower(), folder)


def is_anothers(record: Record, owner: Owner | None, repo: Repo | None) -> bool:
    """A checkout with no origin has no name, so it must have the commit that was published."""
    if record.owner is None or owner is not None:
        return record.owner not in (None, owner)
    commits = (each.commit for each in (record.hld, *record.services.values()) if each)
    return not (repo and any(is_commit(each) and repo.commit_of(each) for each in commits))
