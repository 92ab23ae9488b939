"""Keeps secrets out of whatever is printed, stored or handed to a hook."""

import base64
import re
from collections.abc import Iterable, Mapping
from typing import Any

_SECRET_NAME = re.compile(
    r"TOKEN|SECRET|PASSW|CREDENTIAL|AUTHORIZATION|(^|_)(PAT|KEY|APIKEY|JWT)($|_)", re.IGNORECASE
)
# The variables that ringkit itself reads a credential from.
_OWN_NAME = re.compile(
    r"RINGKIT_(TOKEN(_.+)?|\w+_(TOKEN|PASSWORD))|(GH|GITHUB|GITLAB|GITEA)_TOKEN"
    r"|SYSTEM_ACCESSTOKEN|AZURE_DEVOPS_EXT_PAT|CI_REGISTRY_PASSWORD"
)
_FORGE_NAME = re.compile(
    r"RINGKIT_TOKEN(_.+)?|(GH|GH_ENTERPRISE|GITHUB|GITLAB|GITEA|CI_JOB|ACTIONS_\w+)_TOKEN"
    r"|SYSTEM_ACCESSTOKEN|AZURE_DEVOPS_EXT_PAT"
)
_GIT_ACCESS = re.compile(r"GIT_CONFIG_\w+|GIT_ASKPASS|SSH_AUTH_SOCK|CI_REPOSITORY_URL")
_URL_LOGIN = re.compile(r"(?<=://)[^/\s@]*:[^/\s@]+(?=@)")
_HEADER = re.compile(r"(?i)(authorization: *(?:basic|bearer|token) +)[\w+/=.~-]+")
# Masking anything shorter would garble ordinary words.
_SHORTEST = 8


def without_forge_tokens(environ: Mapping[str, str], more: Iterable[str] = ()) -> dict[str, str]:
    """The variables that do not give access to a repository. `more` names further tokens."""
    names = {*filter(_FORGE_NAME.fullmatch, environ), *more}
    tokens = Secrets({f"RINGKIT_TOKEN_{n}": environ.get(name, "") for n, name in enumerate(names)})
    return {
        name: value
        for name, value in environ.items()
        if not (name in names or _GIT_ACCESS.fullmatch(name) or tokens.credential_in(value))
    }


def is_secret_name(variable: str) -> bool:
    return bool(_SECRET_NAME.search(variable)) and not variable.startswith("GIT_CONFIG_KEY_")


class Secrets:
    """The secrets in one run's variables.

    Logs hide every value whose variable looks secret. Results and stored text hide only the
    credentials that ringkit uses, since SONAR_PROJECT_KEY may well hold a service's name.
    """

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = environ
        self._own = self._spellings(filter(_OWN_NAME.fullmatch, environ))
        self._suspected = self._spellings(filter(is_secret_name, environ))

    def _spellings(self, variables: Iterable[str]) -> dict[str, str]:
        """Each value, also as Basic auth carries it, with its variable's name."""
        found = {}
        for name in variables:
            if len(value := self._environ.get(name, "").strip()) >= _SHORTEST:
                found[value] = name
                for user in ("", ":", "x-access-token:", "oauth2:"):
                    login = f"{user}{value}".encode(errors="replace")
                    found[base64.b64encode(login).decode()] = name
        return found

    def add(self, variables: Iterable[str]) -> None:
        """Count these variables among ringkit's own, because an HLD names them."""
        self._own = self._own | self._spellings(variables)

    def credential_in(self, text: str) -> str | None:
        """The variable of one of ringkit's own credentials, if the text holds it."""
        return next((name for value, name in self._own.items() if value in text), None)

    def any_in(self, text: str) -> bool:
        return any(value in text for value in (*self._own, *self._suspected))

    def masked_for_logs(self, text: str) -> str:
        return _masked(text, {*self._own, *self._suspected})

    def masked(self, data: Any) -> Any:
        """Text, or plain data, without ringkit's own credentials."""
        if isinstance(data, dict):
            return {key: self.masked(value) for key, value in data.items()}
        if isinstance(data, list | tuple):
            return [self.masked(value) for value in data]
        return _masked(data, self._own) if isinstance(data, str) else data


def _masked(text: str, secrets: Iterable[str]) -> str:
    text = text.encode(errors="replace").decode()
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, "***")
    return _HEADER.sub(r"\1***", _URL_LOGIN.sub("***", text))
