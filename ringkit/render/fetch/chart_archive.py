"""Reads the version and the digest of a packed chart."""

import io
import tarfile
import zlib
from typing import NamedTuple

from ringkit import yamlio
from ringkit.base import limits
from ringkit.base.errors import RingkitError
from ringkit.render.fetch.tree import too_large
from ringkit.render.rendering import digest, fingerprint


class PackedChart(NamedTuple):
    version: str
    digest: str  # of its files alone, because packing the same files again gives other bytes


def describe_chart(archive: bytes, name: str) -> PackedChart:
    digests, version, size = {}, "", 0
    try:
        with tarfile.open(fileobj=io.BytesIO(archive)) as members:
            for member in members:
                if (size := size + member.size) > limits.DOWNLOAD_BYTES:
                    raise too_large(f"The chart '{name}'")
                if member.isfile() and (file := members.extractfile(member)):
                    path, content = member.name.partition("/")[2], file.read()
                    digests[path] = digest(content)
                    if path == "Chart.yaml":
                        text = yamlio.decode(content, member.name)
                        version = yamlio.parse(text, member.name).raw("version") or ""
    except (tarfile.TarError, OSError, EOFError, zlib.error):
        version = ""
    if not version:
        raise RingkitError(
            f"The archive of the chart '{name}' is damaged, or has no version.",
            "Package and publish the chart again.",
        )
    return PackedChart(version, fingerprint(digests))
