"""Asks Prometheus, or anything that serves its query API, for the value of a query now."""

import logging
import re
from typing import Any
from urllib.parse import urlsplit

from ringkit.base.errors import RingkitError
from ringkit.base.http import Http

log = logging.getLogger(__name__)


def query(url: str, promql: str, http: Http, *, token: str | None = None) -> list[float]:
    """Every sample of an instant query, NaN included. Empty where no series matches."""
    endpoint = _endpoint(url)
    token = (token or "").strip()
    if not re.fullmatch(r"[!-~]*", token):
        raise RingkitError(
            "The token for Prometheus holds a space or a character that no token has.",
            "Give the token alone, without 'Bearer'.",
        )
    reply = http.request(
        "GET",
        endpoint,
        authorization=f"Bearer {token}" if token else None,
        params={"query": promql},
    )
    if reply.status in (401, 403):
        raise RingkitError(
            f"{url} refused {'the token' if token else 'a query with no token'} ({reply.status}).",
            "Give a token that may run queries.",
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
    for warning in answer.get("warnings") or []:
        log.warning("Prometheus: %s", warning)
    if kind == "scalar":
        return [float(result[1])]
    if kind == "vector" and not any("histogram" in sample for sample in result):
        return [float(sample["value"][1]) for sample in result]
    shape = {"matrix": "a range of values", "string": "text", "vector": "a histogram"}[kind]
    raise RingkitError(
        f"'{promql}' gives {shape}, not numbers.",
        "Reduce it with a function such as rate, avg_over_time or histogram_quantile.",
    )
