import pytest

from ringkit.base.errors import UsageError
from ringkit.model.builds import Build
from ringkit.model.images import ImageRef
from ringkit.model.names import checked_repository
from ringkit.workload_rollout.images import same_repository

DIGEST = "sha256:" + "a" * 64


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("cart", ("cart", "", "")),
        ("shop/cart:1.9", ("shop/cart", "1.9", "")),
        ("lab:5000/cart", ("lab:5000/cart", "", "")),
        ("[::1]:5000/cart:2", ("[::1]:5000/cart", "2", "")),
        (f"cart@{DIGEST}", ("cart", "", DIGEST)),
        (f"lab:5000/cart:2@{DIGEST}", ("lab:5000/cart", "2", DIGEST)),
        ("", ("", "", "")),
        (":<nil>", ("", "<nil>", "")),
    ],
)
def test_any_text_splits_and_joins_again(text, parts):
    assert ImageRef.parse(text) == ImageRef(*parts)
    assert str(ImageRef(*parts)) == text


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("nginx:1", "docker.io/library/nginx", True),
        ("index.docker.io/shop/cart", f"shop/cart@{DIGEST}", True),
        ("registry.hub.docker.com/shop/cart", "shop/cart", True),
        ("Lab.test:443/cart", "lab.test/cart", True),
        ("lab.test:5000/cart", "lab.test/cart", False),
        ("lab.test/cart", "cart", False),
        ("shop/cart-proxy", "shop/cart", False),
    ],
)
def test_two_names_of_one_repository(one, other, same):
    assert same_repository(one, other) is same


@pytest.mark.parametrize("text", ["cart", "a_b/c__d/e--f", "Lab.test:5000/cart", "[::1]:5000/cart"])
def test_valid_repositories(text):
    assert checked_repository(text) == text


@pytest.mark.parametrize("text", ["", "Cart", "cart:1", "https://lab.test/a", "a/../b", "./cart"])
def test_invalid_repositories(text):
    with pytest.raises(UsageError, match="not an image repository"):
        checked_repository(text)


@pytest.mark.parametrize(
    ("image", "runs"),
    [
        ("lab:5000/shop/cart:2", True),
        (f"shop/cart:1@{DIGEST}", True),
        ("shop/cart:2@sha256:other", False),
        ("workshop/cart:2", False),
        ("shop/cart", False),
    ],
)
def test_whether_a_container_runs_a_build(image, runs):
    assert Build(repository="shop/cart", tag="2", digest=DIGEST).runs_as(image) is runs
