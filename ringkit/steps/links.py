"""Shows each newly published preview's address on its source commit."""

import logging
from collections.abc import Iterator

from ringkit.base.errors import RingkitError
from ringkit.forges import Forge, address, credentials, forge_for
from ringkit.model.ids import RingId
from ringkit.model.pulls import ForgeSettings
from ringkit.render.addresses import addresses_of
from ringkit.render.rendering import ROUTES, Rendering
from ringkit.workspace.hld import LocalHld

log = logging.getLogger(__name__)


def post_links(hld: LocalHld, before: Rendering, after: Rendering) -> None:
    """The publish is done by now, so a status that cannot be written is only reported."""
    refused = set()
    for ring, url in _new_previews(hld, before, after):
        source, commit = hld.layout().ring(ring).entry.source, after.builds[ring].commit
        try:
            if commit and source not in refused and (forge := _forge_of(hld, source)):
                name, text = f"ringkit/{after.folder}/{ring}", "It is published. Open the preview."
                forge.link(commit, name, text, url)
        except RingkitError as error:
            refused.add(source)
            log.info("The address of %s is not shown on its commit: %s", ring, error)


def _new_previews(
    hld: LocalHld, before: Rendering, after: Rendering
) -> Iterator[tuple[RingId, str]]:
    if not any(rule.preview_host for rule in hld.settings.rings.values()):
        return
    routes = "".join(each.text for each in before.outputs.values() if each.origin == ROUTES)
    for ring, each in addresses_of(after, hld.settings).items():
        if (
            each.url
            and ring in after.builds
            and ring in hld.layout().readable_rings([ring.service])
        ):
            is_routed = each.url.split("/")[2] in routes
            if not is_routed or before.builds.get(ring) != after.builds[ring]:
                yield ring, each.url


def _forge_of(hld: LocalHld, source: str) -> Forge | None:
    """None where no token is meant for the source's host. The HLD's own is never sent elsewhere."""
    rt, environ = hld.rt, dict(hld.rt.environ)
    home, there = (address.repository(each, environ) for each in (hld.origin, source))
    if not (there and (credential := credentials.credential_sent(environ, home, there))):
        return None
    settings = hld.settings.forge
    if not home or home.origin != there.origin or "_git" in there.parts:
        settings = ForgeSettings()
        environ = {k: v for k, v in environ.items() if not k.startswith("RINGKIT_FORGE")}
    environ["RINGKIT_TOKEN"] = credential.token
    return forge_for(
        source, git=rt.git, environ=environ, scratch=rt.scratch, settings=settings, http=rt.http
    )
