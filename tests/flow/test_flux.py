"""What the real flux builds from the Kustomization that `init` writes."""

from ringkit import yamlio
from ringkit.setup.reconcilers import sync_files
from tests.support.programs import program
from tests.support.shell import write


def test_flux_gives_a_namespace_only_to_objects_that_lack_one(sh):
    url = "https://git.example.test/team/manifests"
    files = sync_files("flux", manifests_url=url, branch="live", environments=["prod-east"])
    [text] = files.values()
    _, kustomization = (document.data for document in yamlio.parse_all(text, "sync"))
    head = "apiVersion: v1\nkind: {}\nmetadata: {{name: {}}}\n".format
    write(
        sh.root,
        {
            "sync.yaml": yamlio.dump(kustomization),
            "prod-east/cart/a.yaml": head("Service", "a"),
            "prod-east/cart/b.yaml": head("Service", "b, namespace: shop"),
            "prod-east/c.yaml": head("Namespace", "c"),
        },
    )
    built = sh.run(
        *(program("flux"), "build", "kustomization", "ringkit-prod-east", "--dry-run"),
        *("--path", "prod-east", "--kustomization-file", "sync.yaml"),
    ).stdout
    found = [document.data["metadata"] for document in yamlio.parse_all(built, "built")]
    assert {each["name"]: each.get("namespace") for each in found} == {
        "a": "default",
        "b": "shop",
        "c": None,
    }
