# SPDX-License-Identifier: Apache-2.0
"""Requests that end: a time limit on each, and a bound on how often one is made again."""

from __future__ import annotations

import base64
import html
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import requests
from requests.adapters import HTTPAdapter
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from wheelgate.errors import Refusal
from wheelgate.host import console, joblog, redaction

T = TypeVar("T")

_LONGEST_PAUSE = 60.0
_SHORTEST_SECRET = 8
_REPLY_CHARACTERS = 600


class Transient(Exception):
    """A failure that may pass. `pause` is how long the server asked us to wait."""

    def __init__(self, cause: str, pause: float = 0.0) -> None:
        super().__init__(cause)
        self.pause = pause


def sleep(seconds: float) -> None:
    time.sleep(seconds)


@dataclass(frozen=True)
class Patience:
    attempts: int
    #: Seconds of silence after which a connection counts as broken.
    timeout: float
    #: Seconds that the index may take to show a file.
    lag: float

    def retry(self, what: str, attempt: Callable[[], T], *, rule: str) -> T:
        """The result of `attempt`, which is made again after each failure that may pass."""
        made = 0
        while True:
            made += 1
            try:
                return attempt()
            except requests.RequestException as error:
                failure = _classify(what, error, rule)
            except Transient as error:
                failure = error
            joblog.record(what, ok=False, output=str(failure))
            if made >= self.attempts or failure.pause > _LONGEST_PAUSE:
                asked = f"; the server asks for {failure.pause:.0f} s of rest" * (failure.pause > 0)
                raise Refusal(
                    f"{what} failed after {made} of {self.attempts} attempts: {failure}{asked}",
                    hint="run the same command again when the index is back",
                    rule=rule,
                )
            pause = max(failure.pause, min(2.0 ** (made - 1), _LONGEST_PAUSE))
            console.say(f"{what}: {failure}; trying again in {pause:.0f} s")
            sleep(pause)

    def limit(self, session: requests.Session) -> requests.Session:
        """Give the session our time limit, and take away any retries of its own."""
        for scheme in ("http://", "https://"):
            session.mount(scheme, _Adapter(self.timeout))
        return session


def _classify(what: str, error: requests.RequestException, rule: str) -> Transient:
    cause: BaseException = error
    while deeper := cause.__cause__ or cause.__context__:
        cause = deeper
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        hint = "if the index has its own certificate authority, name its file in TWINE_CERT"
        raise Refusal(f"{what} failed: {cause}", hint=hint, rule=rule)
    if isinstance(error, ValueError):
        raise Refusal(f"{what} failed: {error}", rule=rule)
    return Transient(f"the connection broke ({cause})")


class _Adapter(HTTPAdapter):
    def __init__(self, timeout: float) -> None:
        super().__init__()
        self._timeout = timeout

    def send(self, request: requests.PreparedRequest, *args: Any, **options: Any) -> Any:
        # Here we see every credential that leaves, even a token minted a moment ago.
        for secret in _secrets(request):
            conceal(secret)
        return super().send(request, *args, **{**options, "timeout": self._timeout})


def conceal(secret: str | None) -> None:
    # Masking `a` or `test` everywhere would garble the output. `describe` masks the short ones.
    if secret and len(secret) >= _SHORTEST_SECRET:
        redaction.conceal(secret)


def _secrets(request: requests.PreparedRequest) -> list[str]:
    scheme, _, encoded = str(request.headers.get("Authorization", "")).partition(" ")
    if scheme != "Basic":
        return []
    password = base64.b64decode(encoded).decode("latin-1").partition(":")[2]
    return [encoded, password] if password else [encoded]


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


def raise_if_transient(response: requests.Response) -> None:
    if response.status_code == 429 or response.status_code >= 500:
        pause = 0.0
        with suppress(InvalidHeader):
            pause = Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
        raise Transient(describe(response), pause)
