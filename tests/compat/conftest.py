import pytest

from tests.compat.stored import HERE, RELEASES, Shop
from tests.support.shell import Shell


@pytest.fixture(scope="session", params=RELEASES)
def release(request):
    return request.param


@pytest.fixture
def shop(sh, release):
    return Shop(sh).restore(HERE / release)


@pytest.fixture(scope="session")
def shared_shop(tmp_path_factory, release):
    """For tests that push nothing."""
    shop = Shop(Shell(tmp_path_factory.mktemp("shop"))).restore(HERE / release)
    refs = shop.refs()
    yield shop
    assert shop.refs() == refs
