"""A build: one source commit and the image that was made from it."""

from msgspec.structs import replace

from ringkit.model.images import ImageRef
from ringkit.model.results import Value


class Build(Value, frozen=True):
    commit: str = ""  # empty for a ring that follows its branch unpinned
    repository: str = ""
    tag: str = ""
    digest: str = ""
    branch: str = ""
    build_id: str = ""
    date: str = ""  # the commit's date, so that the same build always writes the same bytes

    @property
    def image(self) -> str:
        return str(ImageRef(self.repository, self.tag, self.digest))

    @property
    def identity(self) -> str:
        """Equal for two builds exactly when they run the same thing."""
        return f"{self.commit or '-'} {self.image or '-'}"

    def in_place_of(self, current: "Build") -> "Build":
        """This build, with the ring's current image repository if it names none of its own."""
        return replace(self, repository=self.repository or current.repository)

    def runs_as(self, image: str) -> bool:
        """Whether a container's image is this build's. A chart may add a registry in front."""
        run = ImageRef.parse(image)
        if self.repository and not f"/{run.repository}".endswith(f"/{self.repository}"):
            return False
        # The container runtime ignores the tag when there is a digest.
        return run.digest == self.digest if run.digest else run.tag == self.tag
