"""The base of every group of settings. The JSON Schema is made from their descriptions."""

from msgspec import Meta, Struct


class Section(Struct, frozen=True, forbid_unknown_fields=True, rename="camel"):
    pass


def says(description: str) -> Meta:
    return Meta(description=description)
