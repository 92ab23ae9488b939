"""Renderings made from data, for tests of the rules that judge them."""

from ringkit import yamlio
from ringkit.hld.layout import origin_of
from ringkit.judge.effects import effects_of
from ringkit.model.builds import Build
from ringkit.model.ids import RingId
from ringkit.render.rendering import Output, Rendering


def thing(kind, name, api="v1", **fields):
    return {"apiVersion": api, "kind": kind, "metadata": {"name": name}, **fields}


def ring(name, tag="1", group=None, labels=None, extra=(), **routing):
    """The objects of one of cart's rings. Its group is its name, unless another is given."""
    own = {"service": "cart", "version": "v1", "branch": name}
    pod = {
        "metadata": {"labels": labels or own},
        "spec": {"containers": [{"image": f"cart:{tag}"}]},
    }
    routing = own | {"group": {"name": group or name}} | routing
    objects = [
        thing("Deployment", f"cart-v1-{name}", "apps/v1", spec={"template": pod}),
        thing("Ring", f"cart-v1-{name}", "rings.microsoft.com/v1alpha1", spec={"routing": routing}),
    ]
    return RingId("cart", name), Build(f"commit-{tag}", "cart", tag), [*objects, *extra]


def rendering(*rings, folder="prod", others=()):
    """`others` are objects of the service that belong to no ring."""
    files = {origin_of(id): objects for id, _, objects in rings}
    files |= {"cart/shared": list(others)} if others else {}
    outputs = (
        Output(f"{folder}/{origin}.yaml", yamlio.dump_all(objects), "cart", origin)
        for origin, objects in files.items()
    )
    builds = {id: build for id, build, _ in rings}
    return Rendering(folder, {each.path: each for each in outputs}, builds=builds)


def effects(before, after):
    return effects_of(before, after, ["cart"])
