import pytest

from tests.support.standins import STAND_INS


@pytest.fixture(params=[*STAND_INS, pytest.param("gitea", marks=pytest.mark.xdist_group("gitea"))])
def server(request, sh):
    """Each hosted forge in turn."""
    if request.param == "gitea":
        running = request.getfixturevalue("gitea")
        sh.env |= running.env | running.git_env()
        yield running
    else:
        with STAND_INS[request.param](sh.root / "server") as running:
            sh.env |= running.env | running.git_env()
            yield running
