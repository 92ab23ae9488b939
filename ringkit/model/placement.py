"""The settings that say where rings live: environments, rings' rules and services' namespaces."""

import re
from typing import Annotated

from ringkit.base.errors import RingkitError
from ringkit.model.ids import Environment, RingId
from ringkit.model.names import LONGEST, is_label
from ringkit.model.routing import DNS_NAME, RouterKeys, short_hash
from ringkit.model.section import Section, says


class EnvironmentSettings(Section, frozen=True):
    """An environment with settings of its own."""

    name: Annotated[str, says("Its name. `prod east` stacks two; the first wins.")]
    router: Annotated[
        RouterKeys | None, says("Any keys of `router`. They outrank the top-level ones.")
    ] = None


class RingRule(Section, frozen=True):
    """Where some rings live, and who must approve a change to them."""

    environments: Annotated[
        tuple[str, ...] | None, says("The environments that have it. Left out: all.")
    ] = None
    default: Annotated[bool, says("It starts as the default ring of its environments.")] = False
    approvers: Annotated[
        tuple[str, ...],
        says("One of these must approve a change to it: users, `org/team`, or Azure GUIDs."),
    ] = ()
    preview_host: Annotated[
        str,
        says("A host of its own. `{service}`, `{ring}` and `{environment}` are filled in."),
    ] = ""

    def __post_init__(self) -> None:
        if self.environments == ():
            remedy = "Name one. To give some branches no ring, use 'branches'."
            raise RingkitError("This rule gives the ring no environment.", remedy)
        for name in self.approvers:
            if not re.fullmatch(r"@?\w[-\w.\[\]]*(/[-\w.]*)*", name):
                remedy = "Give a user name, org/team, or on Azure Repos an identity's GUID."
                raise RingkitError(f"'{name}' cannot name an approver.", remedy)
        sample = self.host_of(RingId("a", "b"), "c")
        if self.preview_host and not (re.fullmatch(DNS_NAME, sample) and len(sample) < 190):
            raise RingkitError(
                f"'{self.preview_host}' cannot be a previewHost.",
                "Give a host name in lower case, with no port or path. "
                "It may hold {service}, {ring} and {environment}.",
            )

    def covers(self, folder: str) -> bool:
        named = self.environments
        return named is None or any(Environment.named(each).folder == folder for each in named)

    def host_of(self, ring: RingId, folder: str) -> str:
        """The ring's own host in this environment; "" if it has none."""
        host = self.preview_host.removeprefix("https://")
        for key, text in (("service", ring.service), ("ring", ring.ring), ("environment", folder)):
            host = host.replace(f"{{{key}}}", re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-"))
        return ".".join(
            label if len(label) <= LONGEST else f"{label[: LONGEST - 9]}-{short_hash(label)}"
            for label in host.split(".")
        )


class ServiceSettings(Section, frozen=True):
    """What the platform decides for one service."""

    namespace: Annotated[
        str, says("The namespace of all its rings, whatever their source says.")
    ] = ""

    def __post_init__(self) -> None:
        if self.namespace and not is_label(self.namespace):
            remedy = "Use up to 63 lower-case letters, digits and '-'."
            raise RingkitError(f"'{self.namespace}' cannot name a namespace.", remedy)
