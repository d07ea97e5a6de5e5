# SPDX-License-Identifier: Apache-2.0
"""Calls to one worker over Dask's RPC, each of which ends soon after the worker does."""

from __future__ import annotations

import asyncio
import functools
import threading
from collections.abc import Coroutine
from typing import Any, NamedTuple, TypeVar

from tensorlet.cluster.heartbeat import INTERVAL
from tensorlet.cluster.payload import Payload, loads
from tensorlet.core import errors
from tensorlet.extras import needs_extra

with needs_extra("cluster", "A cluster"):
    from distributed.core import ConnectionPool

_T = TypeVar("_T")

PROTOCOL_VERSION = 2
_PING_AFTER = 1.0  # Seconds without a reply, after which a call checks on its worker.
_BROKEN = (OSError, asyncio.TimeoutError, RuntimeError)  # The last is that of a closed pool.


class Endpoint(NamedTuple):
    """A client's session on a worker."""

    name: str
    address: str
    session: str
    timeout: float


class Channel:
    """Lives on one event loop. Once lost it stays lost, as its last call may have run or not."""

    def __init__(self, endpoint: Endpoint, pool: ConnectionPool) -> None:
        self.endpoint = endpoint
        self._rpc = pool(endpoint.address)
        self.lost: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self.beats = 0
        """How many heartbeats have come. Only a client's channel gets any."""
        self.is_busy = False
        """Whether the latest ping found the worker alive, but unable to answer."""

    async def call(self, request: Payload) -> Payload:
        """Waits for as long as the worker takes, provided that it shows signs of life."""
        self.check()
        reply = asyncio.ensure_future(
            self._rpc.tensorlet_call(session=self.endpoint.session, request=request)
        )
        watchdog = asyncio.ensure_future(self._watch())
        try:
            await asyncio.wait([reply, self.lost], return_when=asyncio.FIRST_COMPLETED)
            if reply.done():
                payload: Payload = reply.result()
                return payload
        except _BROKEN as error:
            self.lose(f"its connection broke ({error})")
        finally:
            watchdog.cancel()
            reply.cancel()
        raise self._unavailable()

    async def ping(self) -> bool:
        """Whether the worker is alive, and as far as is known still holds this session."""
        if self.lost.done():
            return False
        answer = asyncio.ensure_future(self._rpc.tensorlet_ping(session=self.endpoint.session))
        try:
            self.is_busy = await self._outlasts(answer)
            if not self.is_busy and not self.lost.done() and not answer.result():
                self.lose("it has restarted")
        except _BROKEN:
            self.lose(f"it did not answer for {self.endpoint.timeout:g} s")
        finally:
            answer.cancel()
        return not self.lost.done()

    async def _outlasts(self, answer: asyncio.Future[Any]) -> bool:
        """Waits for an answer. Returns true if none came in time, but heartbeats still do."""
        # Time is counted in waits, since this process may itself be too busy to listen.
        waited = silent = 0.0
        while silent < self.endpoint.timeout:
            beats, ends = self.beats, [answer, self.lost]
            done, _ = await asyncio.wait(ends, timeout=INTERVAL, return_when="FIRST_COMPLETED")
            if done:
                return False
            waited, silent = waited + INTERVAL, silent + INTERVAL if beats == self.beats else 0
            if not silent and waited >= self.endpoint.timeout:
                return True
        raise asyncio.TimeoutError

    def lose(self, reason: str) -> None:
        if not self.lost.done():
            self.lost.set_result(reason)

    def check(self) -> None:
        if self.lost.done():
            raise self._unavailable()

    async def _watch(self) -> None:
        await asyncio.sleep(_PING_AFTER)
        while await self.ping():
            await asyncio.sleep(_PING_AFTER)

    def _unavailable(self) -> errors.UnavailableError:
        return unavailable(self.endpoint.name, self.endpoint.address, self.lost.result())


def unavailable(name: str, address: str, reason: str) -> errors.UnavailableError:
    return errors.UnavailableError(
        f"{name} at {address} is unavailable: {reason}. Its tensors and variables are gone; "
        "connect again and restore them from a checkpoint"
    )


def unpack(reply: Payload) -> Any:
    """Returns a call's result, or its error raised here."""
    result, error = loads(reply)
    if error is not None:
        raise error
    return result


def wait_for(coroutine: Coroutine[Any, Any, _T]) -> _T:
    """Runs a coroutine on this process's networking thread."""
    with _starting:
        loop = _background_loop()
    future = asyncio.run_coroutine_threadsafe(coroutine, loop)
    try:
        return future.result()
    finally:
        future.cancel()  # For Ctrl-C.


_starting = threading.Lock()


@functools.cache
def _background_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="tensorlet-cluster", daemon=True).start()
    return loop
