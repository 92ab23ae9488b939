"""A service joins the HLD. It has no ring until its first release."""

from ringkit import yamlio
from ringkit.base.errors import RingkitError
from ringkit.base.files import write_whole
from ringkit.base.markdown import code
from ringkit.changes import entries
from ringkit.hld.components import component_file
from ringkit.proposals.change import Change, Description
from ringkit.workspace.workspace import Site

# Fabrikate and ringkit use these folders themselves.
_RESERVED = ("config", "components", "generated", "sync", "ring-routes")


class AddService(Change, frozen=True, tag="add-service"):
    service: str

    @property
    def topic(self) -> str:
        return f"add/{self.service}"

    def edit(self, site: Site) -> None:
        hld, name = site.hld(), self.service
        if hld.component.entry(name):
            hld.service(name)
            return
        if (hld.component.type, hld.component.method) == ("component", "git"):
            raise hld.component.error(
                "This HLD only points at another.", f"Use --hld {hld.component.source}.", "source"
            )
        folder = hld.folder / name
        if name in _RESERVED or (folder.disk.exists() and not component_file(folder)):
            raise RingkitError(f"The HLD's folder {name}/ has another use.", "Choose another name.")
        if not component_file(folder):
            component = {"name": name, "type": "component", "subcomponents": []}
            write_whole((folder / "component.yaml").disk, yamlio.dump(component).encode())
            write_whole((folder / "config/common.yaml").disk, b"subcomponents: {}\n")
        entry = {"name": name, "type": "component", "source": name}
        entries.add_entry(site, hld.folder, hld.component, entry)

    def describe(self, site: Site) -> Description:
        body = f"{code(self.service)} gets a folder. Nothing is deployed until its first release."
        return Description(f"Add the service {self.service}", body)
