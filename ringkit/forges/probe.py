"""Asks a server which forge it is, and whether a token may push to it."""

from ringkit.base.errors import RingkitError
from ringkit.base.http import Http, NoAnswer
from ringkit.forges import address
from ringkit.forges.address import WebAddress
from ringkit.model.objects import dig
from ringkit.model.pulls import ForgeType


def probe(home: WebAddress, http: Http) -> ForgeType | None:
    """The forge at this address, from one request with no token. None if it is no forge."""

    def unsure(why: str) -> RingkitError:
        return RingkitError(
            f"Could not tell which forge {home.origin} is: {why}",
            "Run the command again, or name it with forge.type in ringkit.yaml or RINGKIT_FORGE.",
        )

    # This path is Gitea's. GitHub and GitLab name themselves in a header of any reply.
    try:
        url = home.at(*home.parts[:-2], "api/v1/version").url
        reply = http.request("GET", url)
    except NoAnswer as error:
        raise unsure(error.cause) from error
    if not (final := address.web(reply.url)) or final.host != home.host:
        raise unsure("it redirects to another host.")
    if "X-GitHub-Request-Id" in reply.headers:
        return "github"
    if "X-Gitlab-Meta" in reply.headers or "_gitlab_session" in reply.headers.get("Set-Cookie", ""):
        return "gitlab"
    if reply.status >= 500 or reply.status in (407, 408, 429):
        raise unsure(f"it answered {reply.status}.")
    version = reply.ok and reply.body.startswith(b'{"version":')
    return "gitea" if version or b"Only signed in user is allowed" in reply.body else None


def gitea_denies_push(repository: WebAddress, authorization: str, http: Http) -> bool:
    """Gitea lets any reader begin a push, for the sake of refs/for/, so only its API can tell."""
    try:
        if probe(repository, http) != "gitea":
            return False
    except RingkitError:  # git has reached the server, so a failed probe is not reported
        return False
    url = repository.at(*repository.parts[:-2], "api/v1/repos", *repository.parts[-2:]).url
    reply = http.request("GET", url, authorization=authorization)
    return reply.ok and dig(reply.json(), "permissions", "push") is False
