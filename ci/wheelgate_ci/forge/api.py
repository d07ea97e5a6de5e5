# SPDX-License-Identifier: Apache-2.0
"""JSON over HTTP as both forges speak it: a token, pages and rate limits."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from time import time
from typing import Any

import requests

from wheelgate.errors import Refusal
from wheelgate.net import http
from wheelgate.net.retry import RequestFailed, RetryPolicy, Transient

_TIMEOUT_SECONDS = 60
# GitHub's limits are hourly, and it asks for a minute's pause when it names no time.
_RETRIES = RetryPolicy(longest_pause=3660)
_USUAL_WAIT_SECONDS = 60
_HINTS = {
    403: "give the token write access to pull requests and statuses, and read access to "
    "contents, checks and actions",
    404: "check the API address and the repository's name, and that the token can see it",
}


class Rejected(Refusal):
    """The forge turned down one request. Others may still succeed."""

    default_rule = "forge"

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message, hint=_HINTS.get(status, ""))
        self.status = status


class Unavailable(Refusal):
    """No further request is worth making."""

    default_rule = "forge"


class Api:
    def __init__(self, url: str, token: str, page_size: Mapping[str, int]) -> None:
        self.url = url
        self._token = token
        self._page_size = page_size
        self._session = http.with_timeout(requests.Session(), _TIMEOUT_SECONDS)
        self._session.headers.update({"Accept": "application/json", "User-Agent": "wheelgate"})
        # A plain header would lose to an entry in ~/.netrc.
        self._session.auth = self._authorize

    def call(self, method: str, path: str, **body: object) -> Any:
        return self._json(self._request(method, path, body=body or None))

    def pages(self, path: str, key: str | None = None, **query: str) -> Iterator[Any]:
        """Every item of a list. `key` names the list where each page is an object."""
        seen = 0
        # Links are counted, not followed: the token goes to no address but the one given.
        for page in itertools.count(1):
            reply = self._request("GET", path, query={**query, **self._page_size, "page": page})
            items = (self._json(reply)[key] if key else self._json(reply)) or []
            yield from items
            seen += len(items)
            # Some of Gitea's lists give a total and no links.
            more = "next" in reply.links or seen < _number(reply, "X-Total-Count", 0)
            if not (items and more):
                return

    def _authorize(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def _request(
        self, method: str, path: str, query: Mapping[str, Any] | None = None, body: Any = None
    ) -> requests.Response:
        try:
            reply = _RETRIES.run(
                f"{method} {self.url}{path}",
                lambda: self._send(method, path, query, body),
                rule="forge",
                idempotent=method == "GET",
            )
        except RequestFailed as failure:
            # A server error concerns one request. A rate limit or a dead connection concerns all.
            if failure.last is None or failure.last.response is None:
                raise Unavailable(failure.message, hint=failure.hint) from None
            reply = failure.last.response
        if reply.status_code == 401:
            raise Unavailable(f"{self.url} does not accept the token", hint="renew GITHUB_TOKEN")
        if reply.status_code >= 300:
            message = f"{method} {self.url}{path} answered {reply.status_code}: {_reason(reply)}"
            raise Rejected(message, reply.status_code)
        return reply

    def _send(
        self, method: str, path: str, query: Mapping[str, Any] | None, body: Any
    ) -> requests.Response:
        """Make one attempt. Raises Transient if another is worth making."""
        reply = self._session.request(method, self.url + path, params=query, json=body)
        pause = _rate_limit_pause(reply)
        if pause is not None:
            raise Transient("the server limits our requests", pause)
        # A write that met a server error may have been made, so only reads are repeated.
        if reply.status_code >= 500 and method == "GET":
            raise Transient(f"it answered {reply.status_code}", response=reply)
        # A 301 turns a write into a read, which would look like success.
        if reply.request.method != method:
            message = f"{self.url}{path} has moved to {reply.url}"
            raise Unavailable(message, hint="use the new address or repository name")
        return reply

    def _json(self, reply: requests.Response) -> Any:
        try:
            return reply.json() if reply.content else None
        except ValueError:
            raise Unavailable(
                f"{self.url} does not answer in JSON",
                hint="the API's address ends in /api/v3 on GitHub Enterprise, /api/v1 on Gitea",
            ) from None


def _rate_limit_pause(reply: requests.Response) -> float | None:
    """The seconds that a rate limit asks us to wait; None if the reply is not one."""
    if reply.status_code not in (403, 429):
        return None
    if "Retry-After" in reply.headers:
        return _number(reply, "Retry-After", _USUAL_WAIT_SECONDS)
    if reply.headers.get("X-RateLimit-Remaining") == "0":
        now = time()
        return max(_number(reply, "X-RateLimit-Reset", now + _USUAL_WAIT_SECONDS) - now, 0) + 1
    if reply.status_code == 429 or "rate limit" in reply.text.lower():
        return _USUAL_WAIT_SECONDS
    return None


def _number(reply: requests.Response, header: str, default: float) -> float:
    value = reply.headers.get(header, "")
    return int(value) if value.isdecimal() else default


def _reason(reply: requests.Response) -> str:
    try:
        return str(reply.json()["message"])
    except (ValueError, KeyError, TypeError):
        return reply.reason
