"""What all changes to an HLD's rings have in common."""

from ringkit.model.builds import Build
from ringkit.proposals.change import Change


class HldChange(Change, frozen=True):
    @property
    def rings(self) -> tuple[str, ...]:
        """The rings that it is about, as service/ring."""
        return tuple(self.builds)

    @property
    def builds(self) -> dict[str, Build]:
        """The rings that it gives another build."""
        return {}
