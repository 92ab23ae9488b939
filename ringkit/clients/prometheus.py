"""Asks Prometheus, or anything that serves its query API, for the value of a query."""

import base64
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from ringkit.base.errors import RingkitError
from ringkit.base.http import Http


def authorization_for(environ: Mapping[str, str], user: str = "") -> str | None:
    """Basic auth where a user is named, and otherwise the token, if there is one."""
    if user := user or environ.get("RINGKIT_PROMETHEUS_USER", ""):
        if not (password := environ.get("RINGKIT_PROMETHEUS_PASSWORD", "").rstrip("\r\n")):
            raise RingkitError(f"RINGKIT_PROMETHEUS_PASSWORD is not set, for {user}.", "Set it.")
        return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()
    token = environ.get("RINGKIT_PROMETHEUS_TOKEN", "").strip()
    if not re.fullmatch(r"[!-~]*", token):
        raise RingkitError(
            "The token for Prometheus holds a space or a character that no token has.",
            "Give the token alone, without 'Bearer'.",
        )
    return f"Bearer {token}" if token else None


def query(
    url: str,
    promql: str,
    http: Http,
    authorization: str | None = None,
    headers: Mapping[str, str] | None = None,
    at: float | None = None,
) -> list[float]:
    """Every sample of an instant query, NaN included. Empty where no series matches."""
    params = {"query": promql} | ({} if at is None else {"time": str(int(at))})
    reply = http.request(
        "GET", _endpoint(url), authorization=authorization, headers=headers, params=params
    )
    if reply.status in (401, 403):
        what = "the login" if authorization else "a query with no token"
        raise RingkitError(
            f"{url} refused {what} ({reply.status}).",
            "Give a token or password that may run queries.",
        )
    answer = reply.json()
    if isinstance(answer, dict) and answer.get("status") == "error":
        raise RingkitError(
            f"Prometheus could not run '{promql}': {str(answer.get('error'))[:500]}.",
            "Correct the query." if reply.status in (400, 422) else "Run the command again.",
        )
    try:
        if reply.ok:
            return _samples(answer, promql)
    except (KeyError, IndexError, TypeError, ValueError):
        pass
    raise RingkitError(
        f"{url} did not answer as Prometheus does (status {reply.status}).",
        "Give the address that comes before /api/v1/query.",
    )


def _endpoint(url: str) -> str:
    try:
        parts = urlsplit(url)
        extras = "@" in parts.netloc or parts.query or parts.fragment
        usable = parts.scheme in ("http", "https") and bool(parts.hostname) and not extras
    except ValueError:
        usable = False
    if not usable:
        raise RingkitError(
            "The address of Prometheus must be an http or https URL with no login or query in it.",
            "Write it as https://prometheus.example.com, and give any token separately.",
        )
    return url.rstrip("/").removesuffix("/api/v1/query") + "/api/v1/query"


def _samples(answer: Any, promql: str) -> list[float]:
    kind, result = answer["data"]["resultType"], answer["data"]["result"]
    # Thanos and Mimir warn of a store that did not answer. VictoriaMetrics sets a flag.
    warnings = [str(each) for each in answer.get("warnings") or []]
    serious = [each for each in warnings if not each.startswith("PromQL info")]
    if serious or answer.get("isPartial"):
        said = serious[0][:200].rstrip(".") if serious else "the server says so"
        raise RingkitError(f"'{promql}' has only partial data: {said}.", "Run the command again.")
    if kind == "scalar":
        return [float(result[1])]
    if kind == "vector" and not any("histogram" in sample for sample in result):
        return [float(sample["value"][1]) for sample in result]
    shape = {"matrix": "a range of values", "string": "text", "vector": "a histogram"}[kind]
    raise RingkitError(
        f"'{promql}' gives {shape}, not numbers.",
        "Reduce it with a function such as rate, avg_over_time or histogram_quantile.",
    )
