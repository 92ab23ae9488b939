import math
import time
from contextlib import nullcontext

import pytest

from ringkit.base.errors import RingkitError
from ringkit.base.http import Http
from ringkit.clients import prometheus
from tests.support.prometheus import running_prometheus
from tests.support.registry import free_address
from tests.support.stand_in import stand_in

METRICS = 'errors{ring="canary"} 0.25\nerrors{ring="main"} 0\n'


@pytest.fixture(scope="module")
def url():
    with (
        stand_in(lambda request: (200, {}, METRICS)) as target,
        running_prometheus(target.host) as address,
    ):
        yield address


def test_scalars_vectors_and_nothing(url):
    assert prometheus.query(url, "1 + 1", Http()) == [2]
    assert prometheus.query(f"{url}/", "vector(1) / 0", Http()) == [math.inf]
    assert prometheus.query(url, 'no_such_series{a="b&c"}', Http()) == []
    [sample] = prometheus.query(url, "vector(0) / 0", Http())
    assert math.isnan(sample)


def test_every_series_is_given(url):
    deadline = time.monotonic() + 60
    while not prometheus.query(url, "errors", Http()) and time.monotonic() < deadline:
        time.sleep(0.2)
    assert prometheus.query(url, "sort(errors)", Http()) == [0, 0.25]


@pytest.mark.parametrize(
    ("suffix", "promql", "message"),
    [
        ("", "rate(", "could not run 'rate\\(': .*parse error"),
        ("", "errors[1m]", "gives a range of values"),
        ("", '"a"', "gives text"),
        ("/elsewhere", "1", "answered 404 with something other than JSON"),
        ("?a=b", "1", "no login or query"),
    ],
)
def test_errors(url, suffix, promql, message):
    with pytest.raises(RingkitError, match=message):
        prometheus.query(url + suffix, promql, Http())


def test_the_token_travels_only_in_its_header():
    def login(token):
        return prometheus.authorization_for({"RINGKIT_PROMETHEUS_TOKEN": token})

    def answer(request):
        if request.authorization != "Bearer right":
            return 401, {}, "no"
        return 200, {}, {"data": {"resultType": "scalar", "result": [0, "3"]}}

    with stand_in(answer) as server:
        assert prometheus.query(f"http://{server.host}", "3", Http(), login("right\n")) == [3]
        for token in ("planted", "plan\nted"):
            with pytest.raises(RingkitError, match="token") as caught:
                prometheus.query(f"http://{server.host}", "3", Http(), login(token))
            assert "plan" not in str(caught.value)
    assert [request.query for request in server.requests] == [{"query": "3"}] * 2


@pytest.mark.parametrize(
    ("more", "is_partial"),
    [
        ({"warnings": ["No StoreAPIs matched for this query"]}, True),
        ({"isPartial": True}, True),
        ({"warnings": ["PromQL info: metric might not be a counter"], "isPartial": False}, False),
    ],
)
def test_partial_data_is_no_answer(more, is_partial):
    body = {"data": {"resultType": "scalar", "result": [0, "3"]}, **more}
    refusal = pytest.raises(RingkitError, match="partial") if is_partial else nullcontext()
    with stand_in(lambda request: (200, {}, body)) as server, refusal:
        assert prometheus.query(f"http://{server.host}", "3", Http()) == [3]


def test_another_kind_of_server_or_none():
    with (
        stand_in(lambda request: (200, {}, {"data": []})) as server,
        pytest.raises(RingkitError, match="did not answer as Prometheus does"),
    ):
        prometheus.query(f"http://{server.host}", "1", Http())
    with pytest.raises(RingkitError, match="refused"):
        prometheus.query(f"http://{free_address()}", "1", Http())
