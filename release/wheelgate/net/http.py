# SPDX-License-Identifier: Apache-2.0
"""HTTP sessions that have a time limit, and whose credentials never show in our output."""

from __future__ import annotations

import base64
import html
import re
from typing import Any
from urllib.parse import unquote, urlsplit

import requests
from requests.adapters import HTTPAdapter

from wheelgate.host import redaction

_SHORTEST_SECRET = 8
_REPLY_CHARACTERS = 600


def with_timeout(session: requests.Session, seconds: float) -> requests.Session:
    """Make a connection that is silent for `seconds` count as broken.

    This also removes any retries of the session's own, so that only a RetryPolicy repeats requests.
    """
    for scheme in ("http://", "https://"):
        session.mount(scheme, _Adapter(seconds))
    return session


class _Adapter(HTTPAdapter):
    def __init__(self, timeout: float) -> None:
        super().__init__()
        self._timeout = timeout

    def send(self, request: requests.PreparedRequest, *args: Any, **options: Any) -> Any:
        # Here we see every credential that leaves, even a token minted a moment ago.
        for secret in _secrets(request):
            conceal(secret)
        return super().send(request, *args, **{**options, "timeout": self._timeout})


def split_credentials(url: str) -> tuple[str, tuple[str, str] | None]:
    """An address without its login, and the user name and password if it had one."""
    parts = urlsplit(url)
    plain = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    login = (unquote(parts.username), unquote(parts.password or "")) if parts.username else None
    return plain, login


def conceal(secret: str | None) -> None:
    """Mask a password in all output, unless it is so short that it would match ordinary words."""
    if secret and len(secret) >= _SHORTEST_SECRET:
        redaction.conceal(secret)


def _secrets(request: requests.PreparedRequest) -> list[str]:
    scheme, _, token = str(request.headers.get("Authorization", "")).partition(" ")
    password = ""
    if scheme == "Basic":
        password = base64.b64decode(token).decode("latin-1").partition(":")[2]
    return [secret for secret in (token, password) if secret]


def describe(response: requests.Response) -> str:
    """The status and what the server said, in one line, without markup or echoed credentials."""
    text = re.sub(
        r"(?is)<(style|script|head)\b.*?</\1>|</?[a-z!][^<>]*>", " ", response.text[:65536]
    )
    reason, said = response.reason or "", redaction.redact(html.unescape(text))
    line = " ".join((said if reason in said else f"{reason}: {said}").split()).rstrip(":")
    for secret in _secrets(response.request):
        line = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", line)
    status = str(response.status_code)
    return f"{status} {line.removeprefix(status).lstrip(': ')}"[:_REPLY_CHARACTERS]
