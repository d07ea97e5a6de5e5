# SPDX-License-Identifier: Apache-2.0
"""The worker's side: handlers, on a Dask server, that hold values and run ops on them."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import pickle
import traceback
import weakref
from collections.abc import MutableMapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from tensorlet.cluster import heartbeat
from tensorlet.cluster.channel import PROTOCOL_VERSION, Channel, Endpoint, unavailable, unpack
from tensorlet.cluster.payload import Payload, dumps, loads
from tensorlet.core import errors
from tensorlet.core.dispatch import run_kernel
from tensorlet.core.dtypes import OF_VALUE
from tensorlet.core.registry import OpDef, list_ops
from tensorlet.core.signature import Attrs
from tensorlet.core.spec import Spec
from tensorlet.extras import needs_extra
from tensorlet.ops.seeds import seeded

with needs_extra("cluster", "A worker"):
    from distributed.comm.core import Comm
    from distributed.core import ConnectionPool, Server, Status


class Held(NamedTuple):
    """In a request, stands for a value that the worker holds, or that its `peer` does."""

    key: int
    peer: Endpoint | None = None


class SilentPeerError(errors.UnavailableError):
    """Another worker did not hand over an input, so the request was not carried out."""


Stored = tuple[int, Spec]
Mailbox = tuple[str, str]  # The sender's device, and the tensor's name.


def install(dask_worker: Server, task: str | None = None) -> str:
    """Makes a Dask worker or a bare server take tensorlet's calls, and returns its name."""
    if "tensorlet_call" not in dask_worker.handlers:
        service = _Service(dask_worker, task)
        dask_worker.handlers.update(
            tensorlet_attach=service.attach,
            tensorlet_call=service.call,
            tensorlet_heartbeat=service.heartbeat,
            tensorlet_ping=service.ping,
        )
    return str(getattr(dask_worker, "name", task))


class _Service:
    def __init__(self, server: Server, task: str | None) -> None:
        self._server = server
        self._task = task
        self._sessions: dict[str, ClientSession] = {}
        # Kernels run off the event loop, which must stay free to answer pings.
        self._threads = ThreadPoolExecutor(thread_name_prefix="tensorlet-kernel")

    async def attach(self, comm: Comm, session: str) -> Status:
        """Keeps a session for as long as this connection is open: a dead client leaks nothing."""
        self._sessions[session] = ClientSession(self._server.rpc, self._threads)
        ops = [op.name for op in list_ops()]
        try:
            with contextlib.suppress(OSError):
                await comm.write({"version": PROTOCOL_VERSION, "task": self._task, "ops": ops})
                await comm.read()
        finally:
            del self._sessions[session]
        return Status.dont_reply

    def heartbeat(self, comm: Comm) -> Status:
        """Gives this connection away to a process that shows that the worker is alive."""
        if connection := heartbeat.socket_of(comm):
            heartbeat.start_sender(connection)
        comm.abort()
        return Status.dont_reply

    def ping(self, session: str) -> bool:
        return session in self._sessions

    async def call(self, session: str, request: Payload) -> Payload:
        try:
            if session not in self._sessions:
                name = self._task or "The worker"
                raise unavailable(name, self._server.address, "it has restarted")
            return dumps((await self._sessions[session].answer(request), None))
        except Exception as error:
            return dumps((None, _portable(error)))


class ClientSession:
    """One client's values on this worker. Requests name its public coroutines."""

    def __init__(self, pool: ConnectionPool, threads: ThreadPoolExecutor) -> None:
        self._pool = pool
        self._threads = threads
        self._values: dict[int, Any] = {}
        self._keys = itertools.count()
        # A mailbox lasts while it holds a message or somebody waits on it.
        self._mailboxes: MutableMapping[Mailbox, asyncio.Queue[Any]] = weakref.WeakValueDictionary()
        self._filled: set[asyncio.Queue[Any]] = set()

    async def answer(self, request: Payload) -> Any:
        released, method, arguments = loads(request)
        for key in released:
            self._values.pop(key, None)
        return await getattr(self, method)(*arguments)

    async def run(
        self, op: OpDef, inputs: Sequence[Any], attrs: Attrs, seed: int | None
    ) -> list[Stored]:
        values = [await self.fetch(each) for each in inputs]
        attrs = {name: await self.fetch(attr) for name, attr in attrs.items()}
        loop = asyncio.get_running_loop()
        outputs = await loop.run_in_executor(self._threads, _compute, op, values, attrs, seed)
        return [await self._store(output) for output in outputs]

    async def keep(self, value: Any) -> int:
        key = next(self._keys)
        self._values[key] = value
        return key

    async def fetch(self, value: Any) -> Any:
        if not isinstance(value, Held):
            return value
        if value.peer is None:
            return self._values[value.key]
        request = dumps(([], "fetch", [Held(value.key)]))
        try:
            reply = await Channel(value.peer, self._pool).call(request)
        except errors.UnavailableError as error:
            raise SilentPeerError(error.message) from None
        return unpack(reply)

    async def deliver(self, mailbox: Mailbox, value: Any) -> None:
        content = await self.fetch(value)
        queue = self._mailboxes.setdefault(mailbox, asyncio.Queue())
        queue.put_nowait(content)
        self._filled.add(queue)

    async def receive(self, mailbox: Mailbox, timeout: float) -> Stored | None:
        queue = self._mailboxes.setdefault(mailbox, asyncio.Queue())
        arrival = asyncio.ensure_future(queue.get())
        await asyncio.wait([arrival], timeout=timeout)
        if queue.empty():
            self._filled.discard(queue)
        return None if arrival.cancel() else await self._store(arrival.result())

    async def _store(self, value: Any) -> Stored:
        return await self.keep(value), Spec(OF_VALUE[value.dtype], value.shape)


def _compute(op: OpDef, values: Sequence[Any], attrs: Attrs, seed: int | None) -> Sequence[Any]:
    with seeded(seed):
        return run_kernel(op, values, attrs)


def _portable(error: Exception) -> Exception:
    """Returns the error if the client is sure to unpickle it, and else its description."""
    if isinstance(error, errors.OpError) or type(error).__module__ == "builtins":
        with contextlib.suppress(Exception):
            pickle.loads(pickle.dumps(error))
            return error
    return errors.UnknownError(
        "".join(traceback.format_exception(None, error, error.__traceback__))
    )
