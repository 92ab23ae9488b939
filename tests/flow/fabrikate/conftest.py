import pytest

from tests.support.kit import Kit


@pytest.fixture
def kit(sh):
    return Kit(sh)
