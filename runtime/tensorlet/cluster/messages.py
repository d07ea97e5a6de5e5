# SPDX-License-Identifier: Apache-2.0
"""Sending a tensor from one task to another under a name."""

from __future__ import annotations

import time
from typing import Any

from tensorlet.cluster.channel import wait_for
from tensorlet.cluster.client import remote_device
from tensorlet.cluster.remote import RemoteDevice
from tensorlet.core import errors
from tensorlet.core.context import executing_eagerly, scoped
from tensorlet.core.convert import as_tensor
from tensorlet.core.tensor import Tensor
from tensorlet.devices import registry
from tensorlet.devices.scope import DeviceName, as_spec

_CHECK_SENDER_EVERY = 1.0


def send(tensor: Any, tensor_name: str, recv_device: DeviceName) -> None:
    """Copies a tensor from its device to a task, where it waits for `recv`."""
    _require_eager("send")
    with scoped(device=None):
        value = as_tensor(tensor)
    receiver = remote_device(recv_device)
    receiver.call_with([value], "deliver", (value.device, tensor_name), receiver.reference(value))


def recv(
    tensor_name: str, send_device: DeviceName, recv_device: DeviceName, timeout: float | None = None
) -> Tensor:
    """Returns the oldest tensor of that name from that sender, on the receiving task.

    It waits `timeout` seconds, by default the connection's, for another thread to send it.
    """
    _require_eager("recv")
    sender, receiver = registry.find(as_spec(send_device)), remote_device(recv_device)
    patience = receiver.channel.endpoint.timeout if timeout is None else timeout
    deadline = time.monotonic() + patience
    while True:
        wait = min(_CHECK_SENDER_EVERY, max(0, deadline - time.monotonic()))
        stored = receiver.call("receive", (sender.name, tensor_name), wait)
        if stored is not None:
            return receiver.tensor(stored)
        if isinstance(sender, RemoteDevice) and not wait_for(sender.channel.ping()):
            sender.channel.check()
        if time.monotonic() >= deadline:
            raise errors.DeadlineExceededError(
                f"{sender.name} sent no {tensor_name!r} to {receiver.name} within {patience:g} s"
            )


def _require_eager(name: str) -> None:
    if not executing_eagerly():
        raise errors.UnimplementedError(
            f"{name} cannot be traced; in a function, use tf.identity in a device scope"
        )
