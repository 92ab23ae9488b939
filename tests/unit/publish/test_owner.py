import pytest

from ringkit.publish.owner import owner_at

SPELLINGS = [
    [
        "https://github.com/Acme/hld",
        "https://github.com/acme/hld.git/",
        "git@github.com:acme/hld.git",
        "ssh://git@ssh.github.com:443/acme/hld",
    ],
    ["https://github.com/acme/hld2"],
    ["https://git.example.test:3000/acme/hld.git", "ssh://git@git.example.test:2222/acme/hld.git"],
    [
        "https://dev.azure.com/acme/shop/_git/hld",
        "https://acme.visualstudio.com/DefaultCollection/shop/_git/hld",
        "git@ssh.dev.azure.com:v3/acme/shop/hld",
    ],
    ["https://dev.azure.com/acme/_git/hld", "https://acme.visualstudio.com/hld/_git/hld"],
    ["/srv/git/hld.git", "file:///srv/git/hld.git"],
]


@pytest.mark.parametrize("same", SPELLINGS)
def test_every_spelling_of_an_address_names_one_hld_and_no_other(same):
    [owner] = {owner_at(url, ".", {}) for url in same}
    others = (url for group in SPELLINGS if group is not same for url in group)
    assert owner not in {owner_at(url, ".", {}) for url in others}
    assert owner != owner_at(same[0], "other-folder", {})
