# SPDX-License-Identifier: Apache-2.0
"""Connecting this process to workers."""

from __future__ import annotations

import asyncio
import atexit
import re
import threading
import uuid
from collections.abc import Mapping
from typing import Any

from tensorlet.cluster import service
from tensorlet.cluster.addresses import dask_address
from tensorlet.cluster.channel import Endpoint, wait_for
from tensorlet.cluster.credentials import has_certificate, users_security
from tensorlet.cluster.remote import Connection, RemoteDevice
from tensorlet.cluster.spec import ClusterDef, ClusterSpec, ServerDef, task_name
from tensorlet.core import errors
from tensorlet.devices import registry
from tensorlet.devices.scope import DeviceName, as_spec
from tensorlet.extras import needs_extra

with needs_extra("cluster", "A cluster"):
    from distributed import Client, Security
    from distributed.core import rpc

_connections: dict[str, Connection] = {}
_changing = threading.RLock()


def connect(cluster: Any, *, timeout: float = 15, security: Security | None = None) -> list[str]:
    """Makes a cluster's tasks devices of this process, and returns their names.

    `cluster` is a `ClusterSpec` or what makes one; or a Dask client, cluster or scheduler address,
    whose workers become the job `worker`. A worker that is silent for `timeout` seconds is lost.
    This replaces an earlier connection, but a live task with the same address keeps its tensors.
    """
    if not timeout > 0:
        raise ValueError(f"timeout must be a positive number of seconds, not {timeout!r}")
    security = security or getattr(cluster, "security", None) or Security()
    if isinstance(cluster, ServerDef):
        cluster = cluster.cluster
    if isinstance(cluster, (ClusterSpec, ClusterDef, Mapping)):
        has_own = has_certificate(security, "client")
        addresses = _task_addresses(ClusterSpec(cluster), has_own)
        security = security if has_own else users_security()
    else:
        addresses = _dask_addresses(cluster, security, timeout)
    if not addresses:
        raise errors.InvalidArgumentError(f"{cluster} has no tasks")
    endpoints = [Endpoint(*task, uuid.uuid4().hex, timeout) for task in addresses.items()]
    with _changing:
        _replace_connections(wait_for(_open_all(endpoints, security)))
        return [connection.device.name for connection in _connections.values()]


@atexit.register
def disconnect() -> None:
    """Leaves the cluster. Its workers free this client's tensors, and go on running."""
    with _changing:
        _replace_connections([])


def check_alive(worker_name: DeviceName) -> bool:
    """Whether a task answers, and still holds what this client left there."""
    return wait_for(remote_device(worker_name).channel.ping())


def remote_device(name: DeviceName) -> RemoteDevice:
    device = registry.find(as_spec(name))
    if not isinstance(device, RemoteDevice):
        raise errors.InvalidArgumentError(f"{device.name} is no task of a cluster")
    return device


def _task_addresses(cluster: ClusterSpec, has_own_certificate: bool) -> dict[str, str]:
    return {
        task_name(job, task): dask_address(cluster.task_address(job, task), has_own_certificate)
        for job in cluster.jobs
        for task in cluster.task_indices(job)
    }


def _dask_addresses(cluster: Any, security: Security, timeout: float) -> dict[str, str]:
    if not isinstance(cluster, Client):
        address = getattr(cluster, "scheduler_address", cluster)
        if not isinstance(address, str):
            raise TypeError(f"Expected a ClusterSpec, or a Dask client or cluster: {cluster!r}")
        if address.startswith("tls://") and not has_certificate(security, "client"):
            security = users_security()  # It may be a worker's address, given by mistake.
        wait_for(_require_scheduler(address, security, timeout))
        with Client(address, security=security, timeout=timeout, set_as_default=False) as client:
            return _dask_addresses(client, security, timeout)
    try:
        names = cluster.run(service.install, callback_timeout=timeout)
    except (OSError, asyncio.TimeoutError) as error:
        raise errors.UnavailableError(f"A worker of {cluster} did not answer: {error}") from error
    ordered = sorted(names, key=lambda address: _natural_order(names[address]))
    return {task_name("worker", task): address for task, address in enumerate(ordered)}


async def _require_scheduler(address: str, security: Security, timeout: float) -> None:
    try:
        async with rpc(address, connection_args=security.get_connection_args("client")) as server:
            identity = await asyncio.wait_for(server.identity(), timeout)
    except (OSError, asyncio.TimeoutError) as error:
        raise errors.UnavailableError(f"No Dask scheduler answered at {address}") from error
    if "workers" not in identity:
        raise errors.InvalidArgumentError(
            f"{address} is no Dask scheduler; name workers as {{'worker': [{address!r}]}}"
        )


def _natural_order(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


async def _open_all(endpoints: list[Endpoint], security: Security) -> list[Connection]:
    """All of the connections or, if one fails, no new one."""
    opening = [_open(endpoint, security) for endpoint in endpoints]
    results = await asyncio.gather(*opening, return_exceptions=True)
    connections = [result for result in results if isinstance(result, Connection)]
    for result in results:
        if isinstance(result, BaseException):
            await asyncio.gather(
                *(
                    connection.close()
                    for connection in connections
                    if connection not in _connections.values()
                )
            )
            raise result
    return connections


async def _open(endpoint: Endpoint, security: Security) -> Connection:
    if endpoint.name in _connections:
        channel = _connections[endpoint.name].device.channel
        if channel.endpoint.address == endpoint.address and await channel.ping():
            channel.endpoint = channel.endpoint._replace(timeout=endpoint.timeout)
            return _connections[endpoint.name]
    return await Connection.open(endpoint, security)


def _replace_connections(connections: list[Connection]) -> None:
    for connection in _connections.values():
        registry.remove(connection.device)
        if connection not in connections:
            wait_for(connection.close())
    _connections.clear()
    for connection in connections:
        registry.add(connection.device)
        _connections[connection.device.channel.endpoint.name] = connection
