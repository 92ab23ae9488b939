"""Keeps secrets out of whatever is printed or handed to a hook."""

import base64
import re
from collections.abc import Mapping

_SECRET_NAME = re.compile(
    r"TOKEN|SECRET|PASSW|CREDENTIAL|AUTHORIZATION|(^|_)(PAT|KEY|APIKEY|JWT)($|_)", re.IGNORECASE
)
_URL_LOGIN = re.compile(r"(?<=://)[^/\s@]*:[^/\s@]+(?=@)")
_HEADER = re.compile(r"(?i)(authorization: *(?:basic|bearer|token) +)[\w+/=.~-]+")
# Masking anything shorter would garble ordinary words.
_SHORTEST = 8


def is_secret_name(variable: str) -> bool:
    return bool(_SECRET_NAME.search(variable)) and not variable.startswith("GIT_CONFIG_KEY_")


def secrets_in(environ: Mapping[str, str]) -> tuple[str, ...]:
    """The values of the secret variables, longest first, each also as Basic auth carries it."""
    found = set()
    for name, value in environ.items():
        value = value.strip()
        if is_secret_name(name) and len(value) >= _SHORTEST:
            found.add(value)
            for user in ("", ":", "x-access-token:", "oauth2:"):
                found.add(base64.b64encode(f"{user}{value}".encode(errors="replace")).decode())
    return tuple(sorted(found, key=len, reverse=True))


def redact(text: str, secrets: tuple[str, ...] = ()) -> str:
    for secret in secrets:
        text = text.replace(secret, "***")
    return _HEADER.sub(r"\1***", _URL_LOGIN.sub("***", text))
