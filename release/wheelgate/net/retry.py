# SPDX-License-Identifier: Apache-2.0
"""Repeats a request after a failure that may pass, such as a broken connection or a 503."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

import requests
from urllib3.exceptions import ConnectTimeoutError, InvalidHeader
from urllib3.util import Retry

from wheelgate.errors import Refusal
from wheelgate.host import console, joblog
from wheelgate.net.http import describe

T = TypeVar("T")

_LONGEST_BACKOFF = 60.0


class Transient(Exception):
    """A failure that may pass. `pause` is the number of seconds that the server asked for."""

    def __init__(
        self, cause: str, pause: float = 0.0, response: requests.Response | None = None
    ) -> None:
        super().__init__(cause)
        self.pause = pause
        self.response = response


class RequestFailed(Refusal):
    """A request will not be made again. `last` is its last failure, if that could have passed."""

    def __init__(
        self, message: str, *, rule: str, hint: str = "", last: Transient | None = None
    ) -> None:
        super().__init__(message, hint=hint, rule=rule)
        self.last = last


def sleep(seconds: float) -> None:
    time.sleep(seconds)


@dataclass(frozen=True)
class RetryPolicy:
    """Waits 1, 2, 4... seconds between attempts, or as long as the server asks."""

    attempts: int = 5
    #: If a server asks for a longer pause than this, we give up at once.
    longest_pause: float = 60.0

    def run(self, what: str, attempt: Callable[[], T], *, rule: str, idempotent: bool = True) -> T:
        """Call `attempt` until it raises neither Transient nor an error of the connection.

        A request that is not `idempotent` may have taken effect before its connection broke, so it
        is repeated only if no connection was made, or if `attempt` itself raises Transient.
        """
        made = 0
        while True:
            made += 1
            try:
                return attempt()
            except requests.RequestException as error:
                failure = _as_transient(what, error, rule, idempotent)
            except Transient as error:
                failure = error
            joblog.record(what, ok=False, output=str(failure))
            if made >= self.attempts or failure.pause > self.longest_pause:
                message = f"{what} failed after {made} of {self.attempts} attempts: {failure}"
                if failure.pause:
                    message += f"; the server asks for {failure.pause:.0f} s of rest"
                hint = "run the same command again when the server is back"
                raise RequestFailed(message, hint=hint, rule=rule, last=failure)
            pause = failure.pause or min(2.0 ** (made - 1), _LONGEST_BACKOFF)
            console.say(f"{what}: {failure}; trying again in {pause:.0f} s")
            sleep(pause)


def raise_if_transient(response: requests.Response) -> None:
    """Raise Transient for 429 and 5xx, with the pause that `Retry-After` asks for."""
    if response.status_code == 429 or response.status_code >= 500:
        pause = 0.0
        with suppress(InvalidHeader):
            pause = Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
        raise Transient(describe(response), pause, response)


def _as_transient(
    what: str, error: requests.RequestException, rule: str, idempotent: bool
) -> Transient:
    """Raises RequestFailed for an error that another attempt would not mend."""
    causes = list(_causes(error))
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        hint = (
            "if the server has its own certificate authority, name its file in REQUESTS_CA_BUNDLE "
            "or, for an index, in TWINE_CERT"
        )
        raise RequestFailed(f"{what} failed: {causes[-1]}", hint=hint, rule=rule)
    if isinstance(error, ValueError):
        raise RequestFailed(f"{what} failed: {error}", rule=rule)
    # urllib3 derives its errors for a refused connection and an unknown host from this one.
    never_sent = any(isinstance(cause, ConnectTimeoutError) for cause in causes)
    if not idempotent and not never_sent:
        message = f"{what} may or may not have taken effect: the connection broke ({causes[-1]})"
        raise RequestFailed(message, hint="run the same command again", rule=rule)
    return Transient(f"the connection broke ({causes[-1]})")


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__
