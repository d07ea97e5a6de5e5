# SPDX-License-Identifier: Apache-2.0
"""A worker that listens at its task's address."""

from __future__ import annotations

import threading
from collections.abc import Mapping

from tensorlet.cluster import service
from tensorlet.cluster.addresses import dask_address
from tensorlet.cluster.channel import wait_for
from tensorlet.cluster.credentials import has_certificate, users_security
from tensorlet.cluster.spec import ClusterDef, ClusterSpec, ServerDef, Tasks, task_name
from tensorlet.core import errors
from tensorlet.extras import needs_extra

with needs_extra("cluster", "A worker"):
    import distributed.core
    from distributed import Security

__all__ = ["Security", "Server"]

# TensorFlow's definitions say "grpc"; whichever is named, a task is served over Dask's TLS.
_PROTOCOLS = ("", "grpc", "tcp", "tls")


class Server:
    """Serves one task of a cluster from a thread of this process, until `stop`.

    The job and the task may be left out where the cluster has only one. Without `security` or TLS
    settings in Dask's configuration, it listens only on loopback, and only for this user.
    """

    def __init__(
        self,
        server_or_cluster_def: ServerDef | ClusterDef | ClusterSpec | Mapping[str, Tasks],
        job_name: str | None = None,
        task_index: int | None = None,
        protocol: str | None = None,
        *,
        security: Security | None = None,
    ) -> None:
        self.server_def = _definition(server_or_cluster_def, job_name, task_index, protocol)
        job, task = self.server_def.job_name, self.server_def.task_index
        self.task = task_name(job, task)
        security = security or Security()
        has_own = has_certificate(security, "worker")
        address = dask_address(
            ClusterSpec(self.server_def.cluster).task_address(job, task), has_own
        )
        security = security if has_own else users_security()
        self._stopped = threading.Event()
        self._server = wait_for(self._listen(address, security))
        self.target: str = self._server.listen_address

    def join(self) -> None:
        """Waits until the server is stopped."""
        self._stopped.wait()

    def stop(self) -> None:
        wait_for(self._close())
        self._stopped.set()

    async def _listen(self, address: str, security: Security) -> distributed.core.Server:
        # Placement is explicit, so a bare server does: there is nothing to schedule.
        arguments = security.get_connection_args("worker")
        server = distributed.core.Server({}, connection_args=arguments, needs_workdir=False)
        service.install(server, self.task)
        try:
            await server.listen(address, **security.get_listen_args("worker"))
        except OSError as error:
            await server.close()
            raise errors.UnavailableError(f"Cannot listen at {address}: {error}") from error
        await server
        return server

    async def _close(self) -> None:
        await self._server.close()


def _definition(
    given: ServerDef | ClusterDef | ClusterSpec | Mapping[str, Tasks],
    job: str | None,
    task: int | None,
    protocol: str | None,
) -> ServerDef:
    if isinstance(given, ServerDef):
        job = job or given.job_name
        task = given.task_index if task is None else task
        protocol = protocol or given.protocol
        given = given.cluster
    cluster = ClusterSpec(given)
    if not job:
        if len(cluster.jobs) != 1:
            raise ValueError(f"Say which job to serve: the cluster has {cluster.jobs}")
        [job] = cluster.jobs
    if task is None:
        if cluster.num_tasks(job) != 1:
            raise ValueError(f"Say which task to serve: {job!r} has {cluster.task_indices(job)}")
        [task] = cluster.task_indices(job)
    if (protocol or "") not in _PROTOCOLS:
        raise ValueError(f"The protocol {protocol!r} is not one of {', '.join(_PROTOCOLS[1:])}")
    return ServerDef(cluster.as_cluster_def(), job, task, protocol or "")
