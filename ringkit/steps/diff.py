"""The rendered change against what is published."""

from ringkit.review.summary import Review, review
from ringkit.workspace.hld import LocalHld


def diff(hld: LocalHld) -> Review:
    manifests = hld.published
    renderings = hld.renderings()
    published = [manifests.replaced_by(each) for each in renderings]
    sides = list(zip(published, renderings, strict=True))
    return review(hld.rt, sides, published, hld.settings.router, hld.history_of)
