"""No runner: a person's terminal, or a CI system that ringkit does not know."""

from collections.abc import Mapping

from ringkit.base.errors import RingkitError
from ringkit.ci.runner import BuildInfo, Level, append, output_name


class NoRunner:
    name = "local"

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = environ

    def build(self) -> BuildInfo:
        return BuildInfo()

    def output(self, name: str, value: str) -> None:
        """Add a line to the dotenv file that RINGKIT_OUTPUT names, if it names one."""
        if not (path := self._environ.get("RINGKIT_OUTPUT")):
            return
        if "\n" in value or "\r" in value:
            raise RingkitError(
                f"The output {name} has several lines, which a dotenv file cannot hold.",
                "Unset RINGKIT_OUTPUT and read the result from --json.",
            )
        append(path, f"{output_name(name).replace('-', '_')}={value}\n", "RINGKIT_OUTPUT")

    def summary(self, markdown: str) -> None:
        """Does nothing, since there is no page for a summary."""

    def annotate(
        self, level: Level, message: str, file: str | None = None, line: int | None = None
    ) -> None:
        """Does nothing, since the problem is already in the log."""
