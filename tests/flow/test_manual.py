"""The manual's commands run, its settings are valid, and its links lead somewhere."""

import re

from ringkit.hld.settings import read_settings
from tests.support.shell import PROJECT, write

PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (PROJECT / page).read_text(), re.M | re.S)


def test_the_tutorial_runs_and_prints_what_it_shows(sh):
    script = "".join(blocks("docs/tutorial.md", "sh"))
    empty = sh.root / "empty"
    empty.mkdir()
    done = sh.run("sh", "-euc", script, cwd=empty)
    shown = blocks("docs/tutorial.md", "text")
    assert shown
    for text in shown:
        assert text in done.stdout
    [warning] = [line for line in done.stderr.splitlines() if "warning" in line]
    assert "cart/canary still serves" in warning


def test_the_example_of_waves_runs_and_prints_what_it_shows(sh):
    first, *rest = blocks("docs/environments.md", "sh")
    settings, migrated = blocks("docs/environments.md", "yaml")
    write(sh.root, {"empty/settings.yaml": settings})
    editing = (
        "sed -i '/^environments:/,$d' hld/ringkit.yaml; cat settings.yaml >> hld/ringkit.yaml\n"
    )
    done = sh.run("sh", "-euc", "".join([first, editing, *rest]), cwd=sh.root / "empty")
    assert [
        text for text in blocks("docs/environments.md", "text") if text not in done.stdout
    ] == []
    assert "warning" not in done.stderr
    assert read_settings(write(sh.root, {"ringkit.yaml": migrated})).default_in("prod") == "main"


def test_the_example_of_hands_off_delivery_is_valid(tmp_path):
    (example,) = blocks("docs/advance.md", "yaml")
    settings = read_settings(write(tmp_path, {"ringkit.yaml": example}))
    assert settings.rule_of("canary").ramp.weights == (5, 25, 50)


def test_the_policy_example_is_valid(tmp_path):
    (example,) = blocks("docs/promotion.md", "yaml")
    assert read_settings(write(tmp_path, {"ringkit.yaml": example})).gates["main"].soak == "1d"


def test_every_link_has_a_target_and_the_readme_lists_every_page():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name} links to {path}"
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text(), re.M)
                slugs = [
                    re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles
                ]
                assert anchor in slugs, f"{page.name} links to {path}#{anchor}"
    assert [
        page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()
    ] == []
