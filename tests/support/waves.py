"""An HLD with three environments, and ways to read what each has."""

from tests.support.world import image_of

ENVIRONMENTS = ("staging", "prod-eu", "prod-us")
INIT = tuple(word for name in ENVIRONMENTS for word in ("--env", name))
# The rules that `init` writes for them.
RINGS = {name: {"environments": [name], "default": True} for name in ENVIRONMENTS} | {
    "*": {"environments": ["staging"]}
}


def running(world, environment, service="cart"):
    """Each published ring's image tag, after a `*` for the default ring."""
    objects, found = world.published(environment), {}
    for key, each in objects.items():
        if key.startswith(f"Ring/{service}-"):
            routing = each["spec"]["routing"]
            tag = image_of(objects[key.replace("Ring", "Deployment")]).rpartition(":")[2]
            found[routing["branch"]] = "*" * (routing["group"]["name"] == "*") + tag
    return found


def everywhere(world, service="cart"):
    world.publish()
    return [running(world, each, service) for each in ENVIRONMENTS]


def promote(world, origin, *args, **options):
    return world.sh.json("promote", "cart", "--from", origin, *args, **options)
