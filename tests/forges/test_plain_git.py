from concurrent.futures import ThreadPoolExecutor

import pytest

from ringkit.forges import MergeRefused
from tests.support.shell import write

pytestmark = pytest.mark.parametrize("bed", ["git"], indirect=True)


@pytest.mark.parametrize("how", ["merge", "squash", "rebase"])
def test_a_merge_by_plain_git_is_seen_and_stays(bed, how):
    pull, head = bed.propose("ring", {"README": "ring\n"})
    bed.git("checkout", "-q", "main")
    bed.sh.commit(bed.work, {"other": "1\n"})
    assert bed.forge.get(pull.id).state == "open"
    commands = {"merge": ["merge"], "squash": ["merge", "--squash"], "rebase": ["cherry-pick"]}
    bed.git(*commands[how], head)
    bed.sh.commit(bed.work, message="In other words")
    bed.sh.commit(bed.work, {"README": "later\n"})
    assert (bed.forge.get(pull.id).state, bed.forge.open_pulls()) == ("merged", [])


def test_the_same_edit_elsewhere_in_the_file_is_not_a_merge(bed):
    rings = "a:\n  tag: {}\n" + "#\n" * 9 + "b:\n  tag: {}\n"
    bed.start = bed.sh.commit(bed.work, {"rings": rings.format(1, 1)})
    pull, _ = bed.propose("ring", {"rings": rings.format(2, 1)})
    bed.git("checkout", "-q", "main")
    bed.sh.commit(bed.work, {"rings": rings.format(1, 2)})
    assert bed.forge.open_pulls() == [pull]


@pytest.mark.parametrize(("method", "commits"), [("squash", 3), ("rebase", 4), ("merge", 5)])
def test_each_method_keeps_a_persons_commit(bed, method, commits):
    pull, _ = bed.propose("ring")
    head = bed.sh.commit(bed.work, {"mine": "1\n"}, push=False)
    bed.git("push", "-q", "origin", "HEAD:ringkit/ring")
    bed.git("checkout", "-q", "main")
    bed.sh.commit(bed.work, {"other": "1\n"})
    assert bed.forge.get(pull.id) == pull
    bed.connect(merge_method=method).merge(pull, head)
    assert bed.merged_files() == ["README", "mine", "other", "ring"]
    assert bed.git("rev-list", "--count", "origin/main") == str(commits)


def test_twenty_mergers_all_land(bed):
    proposals = [bed.propose(f"ring{number}") for number in range(20)]
    with ThreadPoolExecutor(20) as pool:
        list(pool.map(lambda proposal: bed.connect().merge(*proposal), proposals))
    assert (len(bed.merged_files()), bed.branches()) == (21, ["main"])


def test_a_rejection_is_retried_only_if_the_base_moved(bed):
    pull, head = bed.propose("ring")
    other = bed.push("other")
    script = (
        "#!/bin/sh\necho x >> tries\nunset GIT_QUARANTINE_PATH\n"
        f"git update-ref refs/heads/main {other}\necho Frozen until Monday\nexit 1\n"
    )
    remote = write(bed.url, {"hooks/pre-receive": script})
    (remote / "hooks/pre-receive").chmod(0o755)
    with pytest.raises(MergeRefused, match="Frozen until Monday"):
        bed.forge.merge(pull, head)
    assert (remote / "tries").read_text() == "x\nx\n"
    assert "ringkit/ring" in bed.branches()


def test_the_last_merged_is_found_by_its_topic(bed):
    for topic, title in [("cart/a", "First"), ("cart/a", "Second"), ("cart/ab", "Another")]:
        quoted = "Ringkit-Topic: cart/quoted"
        message = f"{title}\n\n{quoted}\n\nRingkit-Topic: {topic}"
        bed.sh.commit(bed.work, {"file": title}, message)
    found = bed.forge.last_merged("ringkit/cart/a", "main")
    assert (found.id, found.title, found.body) == ("cart/a", "Second", quoted)
    assert (found.state, found.base) == ("merged", "main")
    assert bed.forge.last_merged("ringkit/cart/quoted", "main") is None
    assert bed.forge.last_merged("ringkit/cart/a", "absent") is None
