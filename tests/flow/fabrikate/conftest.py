import pytest

from tests.fabrikate.kit import Kit


@pytest.fixture
def kit(sh):
    return Kit(sh)
