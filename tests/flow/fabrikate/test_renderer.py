"""One Renderer serves several copies of an HLD, and every type of component has a builder."""

from ringkit.hld.components import TYPES
from ringkit.hld.settings import read_settings
from ringkit.model.ids import COMMON
from ringkit.render.builders import BUILDERS
from ringkit.render.renderer import Job, Renderer
from ringkit.runtime import running
from tests.support.kit import chart, listing, local_chart
from tests.support.shell import write


def test_every_type_that_renders_has_a_builder():
    assert {"component", *BUILDERS} == set(TYPES)


def test_each_root_is_installed_once_and_rendered_from_its_own_files(sh):
    hooks = {"before-install": ["echo ran >> installs"]}
    files = {"component.yaml": listing(local_chart("app"), hooks=hooks)}
    base = write(sh.root / "base", files | chart("chart", "old"))
    head = write(sh.root / "head", files | chart("chart", "new"))
    with running(sh.env) as rt:
        renderer = Renderer(rt)
        jobs = [Job(root, read_settings(root), COMMON) for root in (base, head, base)]
        rendered = [next(renderer.render(job).manifests()) for job in jobs]
    assert [each.data["data"]["mark"] for each in rendered] == ["old", "new", "old"]
    assert [(root / "installs").read_text() for root in (base, head)] == ["ran\n", "ran\n"]
    assert len(renderer.templated) == 2
