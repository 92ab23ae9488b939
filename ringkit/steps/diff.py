"""The rendered change against what is published."""

import logging

from ringkit.base.errors import Outage
from ringkit.git.repo import NoAccess
from ringkit.hld.ring_notes import damaged_notes
from ringkit.render.fetch.fetcher import Gone
from ringkit.review.summary import Review, review
from ringkit.workspace.hld import LocalHld

log = logging.getLogger(__name__)


def diff(hld: LocalHld) -> Review:
    manifests = hld.published
    renderings = hld.renderings()
    for service, error in hld.failures.items():
        if not isinstance(error, Outage | NoAccess | Gone) and service not in damaged_notes(
            hld.root
        ):
            raise error
        log.warning("%s would stay as it is published. %s", service, error)
    published = [manifests.replaced_by(each) for each in renderings]
    sides = list(zip(published, renderings, strict=True))
    return review(hld.rt, sides, published, hld.settings.router, hld.history_of)
