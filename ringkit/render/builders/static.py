"""Takes manifests as they are, from a folder, a file or a URL."""

from ringkit import yamlio
from ringkit.base.errors import RingkitError
from ringkit.hld.paths import Folder
from ringkit.render.builders.builder import Builder, Inputs, Leaf
from ringkit.render.builders.documents import amended, joined
from ringkit.render.rendering import Output, Reference, References, digest


class StaticBuilder(Builder[str]):
    takes_values = False
    cached = False  # Reading the inputs is nearly all of the work.
    prefers_local = True

    def fetch(self, leaf: Leaf) -> None:
        if url := _url(leaf):
            self.sources.download(url)

    def inputs(self, leaf: Leaf) -> Inputs[str]:
        references: References
        if url := _url(leaf):
            content = self.sources.download(url)
            references = {Reference("http", url): digest(content)}
            texts = {url: yamlio.decode(content, url)}
        else:
            folder, references = self.content(leaf)
            texts = {file.shown: yamlio.read_text(file.disk, file.shown) for file in _files(folder)}
        documents = (each for name, text in texts.items() for each in yamlio.parse_all(text, name))
        text = joined(map(_as_yaml, documents))
        return Inputs(digest(text.encode()), references, text)

    def render(self, leaf: Leaf, inputs: Inputs[str]) -> Output:
        return amended(leaf.output(inputs.material, inputs.fingerprint), leaf.settings.router)


def _url(leaf: Leaf) -> str:
    """The address to download, or "" if the files are on disk."""
    entry = leaf.node.component
    return entry.source if entry.method == "http" and not leaf.node.content else ""


def _as_yaml(document: yamlio.Document) -> str:
    # JSON may hold tabs and escapes that YAML readers refuse.
    is_json = document.text.lstrip().startswith("{") and not document.duplicates
    return yamlio.dump(document.data) if is_json else document.text


def _files(folder: Folder) -> list[Folder]:
    if folder.disk.is_file():
        return [folder]
    if not folder.disk.is_dir():
        raise RingkitError(f"There is no folder {folder.shown}.", "Correct the component's path.")
    files = [folder / name for name in folder.names()]
    for file in files:
        if file.disk.is_dir():
            raise RingkitError(
                f"{file.shown} is a folder, and a static component holds only files.",
                "Move its files up, or make it a component of its own.",
            )
    return files
