from pathlib import Path

import pytest

from ringkit.git import urls
from ringkit.git.urls import GitUrl


@pytest.mark.parametrize(
    ("address", "parts"),
    [
        ("https://me:pw@a.test:8443/o/r@v1", ("https", "me:pw@", "a.test", ":8443", "/o/r@v1")),
        ("ssh://git@[::1]:22/r", ("ssh", "git@", "[::1]", ":22", "/r")),
        ("git@a.test:o/r.git", ("ssh", "git@", "a.test", "", "/o/r.git")),
        ("a.test:/srv/r", ("ssh", "", "a.test", "", "/srv/r")),
    ],
)
def test_remote_addresses(address, parts):
    assert (urls.parse(address), urls.local_path(address)) == (GitUrl(*parts), None)


@pytest.mark.parametrize(
    ("address", "path"),
    [("../r", "../r"), ("./a:b", "a:b"), ("C:\\r", "C:\\r"), ("file:///a%20b", "/a b")],
)
def test_local_addresses(address, path):
    assert urls.local_path(address) == Path(path)
