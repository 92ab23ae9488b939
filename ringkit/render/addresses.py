"""Says how to reach each ring: by its own host, or else by a request that the router gives it."""

import shlex
from collections.abc import Collection
from urllib.parse import urlencode

from ringkit.model.ids import RingId
from ringkit.model.results import Address
from ringkit.model.routing import Match, Ring, RouterSettings, RouteTable
from ringkit.model.settings import Settings
from ringkit.render.previews import previews_of
from ringkit.render.rendering import Rendering
from ringkit.render.rings import rings_of
from ringkit.routing.table import tables

_ANY_HOST = "INGRESS"  # stands for the ingress's address, where no host is set


def addresses_of(
    rendering: Rendering, settings: Settings, only: Collection[RingId] | None = None
) -> dict[RingId, Address]:
    """A ring that only a weight or a regex reaches has none."""
    folder, router = rendering.folder, settings.router_in(rendering.folder)
    rings = rings_of(rendering, None if only is None else {each.service for each in only})
    ids, every = {ring: id for id, ring in rings.items()}, tables(rings.values(), router)
    hosts = previews_of(every, rendering.outputs, settings, folder).hosts
    found = {}
    for table, ring in ((each, ring) for each in every for ring in each.rings):
        id, scheme, url, curl = ids[ring], _scheme(router), None, None
        if ring in hosts:
            secure = settings.rule_of(id.ring).preview_host.startswith("https://")
            url = f"{'https' if secure else scheme}://{hosts[ring]}{table.path}"
        else:
            curl = _curl(
                table, ring, f"{scheme}://{next(iter(table.hosts), _ANY_HOST)}{table.path}"
            )
        if (url or curl) and (only is None or id in only):
            found[id] = Address(folder, id.service, id.ring, url, curl)
    return found


def plain_url(rendering: Rendering, settings: Settings, ring: RingId) -> str:
    """The ring's own URL, or else its service's. Empty where no host is set."""
    if (address := addresses_of(rendering, settings, [ring]).get(ring)) and address.url:
        return address.url
    router = settings.router_in(rendering.folder)
    own = tables([rings_of(rendering, [ring.service])[ring]], router)
    return next(
        (f"{_scheme(router)}://{host}{each.path}" for each in own for host in each.hosts), ""
    )


def _scheme(router: RouterSettings) -> str:
    secure = router.tls_secret or router.cert_resolver or router.entry_points == ("websecure",)
    return "https" if secure else "http"


def _curl(table: RouteTable, ring: Ring, url: str) -> str | None:
    if ring is table.default:
        return shlex.join(["curl", url])
    rules = (rule for rule in table.rules if rule.ring is ring and ring.match_percent)
    match = next((each for rule in rules for each in rule.conditions if not each.regex), None)
    return shlex.join(["curl", *_meeting(match, url)]) if match else None


def _meeting(match: Match, url: str) -> list[str]:
    if match.source == "query":
        return [f"{url}?{urlencode({match.name: match.value})}"]
    if match.source == "cookie":
        return ["-b", f"{match.name}={match.value}", url]
    return ["-H", f"{match.name}: {match.value}", url]
