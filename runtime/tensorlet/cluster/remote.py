# SPDX-License-Identifier: Apache-2.0
"""The client's side: a worker as a device."""

from __future__ import annotations

import asyncio
import collections
import contextlib
import socket
import weakref
from collections.abc import MutableMapping, Sequence
from typing import Any

from tensorlet.cluster import heartbeat
from tensorlet.cluster.channel import PROTOCOL_VERSION, Channel, Endpoint, unpack, wait_for
from tensorlet.cluster.payload import dumps
from tensorlet.cluster.service import Held, SilentPeerError, Stored
from tensorlet.core import errors
from tensorlet.core.registry import OpDef
from tensorlet.core.signature import Attrs
from tensorlet.core.tensor import Tensor
from tensorlet.devices.base import Buffer, Device, DeviceTensor, device_of, functions_of, value_of
from tensorlet.extras import needs_extra
from tensorlet.ops.seeds import RANDOM_KEY, seed_for_another_process

with needs_extra("cluster", "A cluster"):
    from distributed import Security
    from distributed.comm.core import Comm, connect
    from distributed.core import ConnectionPool

_MOST_PEER_FAILURES = 3
_LONGEST_CONNECT = 86_400  # Seconds. A busy worker accepts late, and pings find a dead one.

_drawing: MutableMapping[Any, bool] = weakref.WeakKeyDictionary()


class RemoteDevice(Device):
    """Each op is one call, which returns once the op has run. Its results stay on the worker."""

    def __init__(self, channel: Channel, known_ops: Sequence[str]) -> None:
        super().__init__(f"{channel.endpoint.name}/device:CPU:0")
        self.channel = channel
        self._known_ops = frozenset(known_ops)
        self._released: collections.deque[int] = collections.deque()
        self._functions: MutableMapping[Any, Buffer] = weakref.WeakKeyDictionary()

    def run(self, op: OpDef, inputs: Sequence[Tensor], attrs: Attrs) -> Sequence[Tensor]:
        functions = functions_of(op, attrs)
        shipped = {name: self._shipped(function) for name, function in functions.items()}
        seed = seed_for_another_process() if any(map(_draws, functions.values())) else None
        references = [self.reference(tensor) for tensor in inputs]
        stored = self.call_with(inputs, "run", op, references, {**attrs, **shipped}, seed)
        return [self.tensor(each) for each in stored]

    def fetch(self, handle: int) -> Any:
        return self.call("fetch", Held(handle))

    def call(self, method: str, *arguments: Any) -> Any:
        """Calls a method of the worker's `ClientSession`, and tells it which values it may free."""
        released = []
        with contextlib.suppress(IndexError):
            while True:
                released.append(self._released.popleft())
        request = dumps((released, method, arguments), self._known_ops)
        return unpack(wait_for(self.channel.call(request)))

    def call_with(self, inputs: Sequence[Tensor], method: str, *arguments: Any) -> Any:
        """Like `call`, for a request whose inputs the worker may have to get from its peers.

        It cannot tell a busy peer from a dead one. This client can, so it asks again.
        """
        failures = 0
        while True:
            try:
                return self.call(method, *arguments)
            except SilentPeerError:
                homes = {device_of(tensor) for tensor in inputs} - {self}
                peers = [home.channel for home in homes if isinstance(home, RemoteDevice)]
                for peer in peers:
                    wait_for(peer.ping())
                    peer.check()
                failures += not any(peer.is_busy for peer in peers)
                if failures == _MOST_PEER_FAILURES:
                    raise

    def reference(self, tensor: Tensor) -> Any:
        """Returns an input for this worker. One on another worker goes there directly."""
        home = device_of(tensor)
        if not (isinstance(tensor, DeviceTensor) and isinstance(home, RemoteDevice)):
            return value_of(tensor)
        home.channel.check()
        return Held(tensor.buffer.handle, None if home is self else home.channel.endpoint)

    def tensor(self, stored: Stored) -> Tensor:
        key, spec = stored
        return DeviceTensor(self, Buffer(key, self._released.append), spec)

    def _shipped(self, function: Any) -> Held:
        """Returns the worker's copy of a function, which is sent, and so compiled, only once."""
        if function not in self._functions:
            buffer = Buffer(self.call("keep", function), self._released.append)
            self._functions.setdefault(function, buffer)
        return Held(self._functions[function].handle)


def _draws(function: Any) -> bool:
    """Whether a function, or one that it calls, draws random numbers."""
    if function not in _drawing:
        nodes = function.graph_def.nodes
        called = (each for node in nodes for each in node.functions.values())
        _drawing[function] = any(node.op is RANDOM_KEY for node in nodes) or any(
            map(_draws, called)
        )
    return _drawing[function]


class Connection:
    """The connection whose life is a session's: either end learns at once if the other dies."""

    def __init__(
        self, device: RemoteDevice, comm: Comm, pool: ConnectionPool, pulse: socket.socket | None
    ) -> None:
        self.device = device
        self._listener = asyncio.ensure_future(_count_beats(pulse, device.channel))
        self._watcher = asyncio.ensure_future(self._watch(comm, pool))

    @classmethod
    async def open(cls, endpoint: Endpoint, security: Security) -> Connection:
        arguments = security.get_connection_args("client")
        try:
            comm, greeting = await asyncio.wait_for(_attach(endpoint, arguments), endpoint.timeout)
        except (OSError, asyncio.TimeoutError) as error:
            raise errors.UnavailableError(
                f"No worker answered for {endpoint.name} at {endpoint.address} "
                f"within {endpoint.timeout:g} s ({error or 'timed out'}). A worker answers only "
                "its own user, or a client with a certificate from the same authority"
            ) from error
        if greeting["version"] != PROTOCOL_VERSION or greeting["task"] not in (None, endpoint.name):
            comm.abort()
            raise errors.FailedPreconditionError(
                f"{endpoint.address} should be {endpoint.name} with protocol {PROTOCOL_VERSION}, "
                f"but is {greeting['task']} with protocol {greeting['version']}"
            )
        pulse = await _open_heartbeat(endpoint, arguments)
        pool = await ConnectionPool(connection_args=arguments, timeout=_LONGEST_CONNECT)
        return cls(RemoteDevice(Channel(endpoint, pool), greeting["ops"]), comm, pool, pulse)

    async def close(self) -> None:
        self.device.channel.lose("this client has disconnected from it")
        await self._watcher

    async def _watch(self, comm: Comm, pool: ConnectionPool) -> None:
        channel = self.device.channel
        broken = asyncio.ensure_future(_until_closed(comm))
        broken.add_done_callback(lambda _: channel.lose("its connection closed"))
        await asyncio.shield(channel.lost)
        comm.abort()
        self._listener.cancel()
        await broken
        await pool.close()


async def _attach(endpoint: Endpoint, arguments: dict[str, Any]) -> tuple[Comm, dict[str, Any]]:
    comm = await connect(endpoint.address, timeout=endpoint.timeout, **arguments)
    try:
        await comm.write({"op": "tensorlet_attach", "session": endpoint.session})
        greeting = await comm.read()
        if not isinstance(greeting, dict):
            raise OSError("what listens there is no tensorlet worker; is it a Dask scheduler?")
    except BaseException:
        comm.abort()
        raise
    return comm, greeting


async def _until_closed(comm: Comm) -> None:
    with contextlib.suppress(OSError):
        await comm.read()


async def _open_heartbeat(endpoint: Endpoint, arguments: dict[str, Any]) -> socket.socket | None:
    """Returns the socket on which the worker's heartbeats come. Without one, pings must do."""
    with contextlib.suppress(OSError, asyncio.TimeoutError):
        comm = await connect(endpoint.address, timeout=endpoint.timeout, **arguments)
        try:
            await comm.write({"op": "tensorlet_heartbeat"})
            return heartbeat.socket_of(comm)
        finally:
            comm.abort()
    return None


async def _count_beats(pulse: socket.socket | None, channel: Channel) -> None:
    if pulse is not None:
        with pulse, contextlib.suppress(OSError):
            while await asyncio.get_running_loop().sock_recv(pulse, 4096):
                channel.beats += 1
