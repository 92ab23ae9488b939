import pytest

from ringkit import yamlio
from ringkit.setup.reconcilers import sync_files
from tests.support.cluster import documents, eventually
from tests.support.programs import program
from tests.support.shell import write


def objects(reconciler, url="https://git.example.test/team/manifests", environment="prod-east"):
    files = sync_files(reconciler, manifests_url=url, branch="live", environments=[environment])
    (text,) = files.values()
    return text, [document.data for document in yamlio.parse_all(text, "sync")]


@pytest.mark.parametrize(
    ("given", "written"),
    [
        ("git@example.test:team/m.git", "ssh://git@example.test/team/m.git"),
        ("ssh://git@example.test:2222/m", "ssh://git@example.test:2222/m"),
        ("https://team@example.test/team/_git/m", "https://example.test/team/_git/m"),
    ],
)
def test_flux_gets_a_url_of_a_form_that_it_takes(given, written):
    _, (source, _) = objects("flux", given)
    assert source["spec"]["url"] == written
    assert ("secretRef" in source["spec"]) == written.startswith("ssh")


@pytest.mark.parametrize("url", ["/srv/m.git", "../m.git", "file:///srv/m.git", "C:\\m.git"])
def test_a_local_repository_is_said_to_be_out_of_reach(url):
    text, _ = objects("argocd", url)
    assert "no cluster can reach" in text
    assert url not in text


def test_environments_that_differ_only_in_what_a_name_cannot_hold_keep_apart():
    names = {objects("argocd", environment=e)[1][0]["metadata"]["name"] for e in ("a_b", "a-b")}
    assert len(names) == 2


def test_argo_cd_reads_subfolders_and_ignores_only_marked_objects():
    _, (application,) = objects("argocd")
    spec = application["spec"]
    assert spec["source"]["directory"] == {"recurse": True}
    assert (spec["source"]["path"], spec["source"]["targetRevision"]) == ("prod-east", "live")
    assert "RespectIgnoreDifferences=true" in spec["syncPolicy"]["syncOptions"]
    paths = [path for rule in spec["ignoreDifferences"] for path in rule["jqPathExpressions"]]
    assert len(paths) == 4
    assert all('== "IfNotPresent")' in path for path in paths)


def test_flux_gives_a_namespace_only_to_objects_that_lack_one(sh):
    _, (_, kustomization) = objects("flux")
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


@pytest.mark.xdist_group("cluster")
def test_what_init_writes_passes_fluxs_own_crds(sh, cluster):
    exported = cluster.run(program("flux"), "install", "--export").stdout
    wanted = ("flux-system", "gitrepositories.source.", "kustomizations.kustomize.")
    cluster.apply(
        [
            each.data
            for each in yamlio.parse_all(exported, "flux")
            if each.data["kind"] in ("Namespace", "CustomResourceDefinition")
            and each.data["metadata"]["name"].startswith(wanted)
        ]
    )
    sh.ringkit("init", "hld", "--manifests", "git@example.test:team/manifests.git")
    written = documents(sh.root / "hld/sync/flux-prod.yaml")
    accepted = eventually(lambda: cluster.dry_run(written), 20)
    assert [each["kind"] for each in accepted] == ["GitRepository", "Kustomization"]
