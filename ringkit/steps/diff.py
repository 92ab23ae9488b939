"""The rendered change against what is published."""

from ringkit.git.history import History
from ringkit.hld.layout import Layout
from ringkit.review.summary import Review, review
from ringkit.steps.checkout import Checkout


def diff(checkout: Checkout) -> Review:
    store, rt = checkout.published, checkout.rt
    renderings = [checkout.render(stack) for stack in checkout.stacks]
    pairs = [(store.replaced_by(rendering), rendering) for rendering in renderings]
    hld, sources = Layout(checkout.root), checkout.renderer.sources

    def history_of(name: str, ring: str) -> History:
        service = hld.service(name)
        url = service.ring(ring).entry.source
        return sources.once(
            ("history", url), lambda: History(sources.git, rt.folder("history"), url)
        )

    router = checkout.settings.router
    return review(
        rt,
        rings=pairs,
        objects=pairs,
        against="what is published",
        router=router,
        history_of=history_of,
    )
