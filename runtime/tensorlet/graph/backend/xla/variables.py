# SPDX-License-Identifier: Apache-2.0
"""Lends variables' values to XLA. They stay on the device until numpy asks for one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tensorlet.core.xla import Unsupported, jax, jnp
from tensorlet.graph.backend.xla.library import onto
from tensorlet.ops.storage import Storage, is_only_reference


class Lent:
    """Holds the locks of a call's variables. `places` numbers the variable of each handle."""

    def __init__(self, handles: Sequence[Any]) -> None:
        self.storages: list[Storage] = list(dict.fromkeys(handles))
        numbers = {storage: index for index, storage in enumerate(self.storages)}
        self.places = tuple(map(numbers.__getitem__, handles))
        if not all(type(storage) is Storage for storage in self.storages):
            raise Unsupported("it uses an iterator")
        self._held: list[Storage] = []

    def __enter__(self) -> Lent:
        try:
            for storage in sorted(self.storages, key=id):  # One order, so no two calls deadlock.
                storage.lock.acquire()
                self._held.append(storage)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_exception: object) -> None:
        while self._held:
            self._held.pop().lock.release()

    def move_to(self, device: Any) -> list[tuple[int, ...]]:
        """Makes sure that each value is on the device, and returns their shapes."""
        for storage in self.storages:
            if storage.on_device is None or storage.on_device.device is not device:
                if storage.array.dtype.kind == "O":
                    raise Unsupported("XLA has no strings")
                storage.on_device = onto(device, storage.array)
        return [storage.on_device.shape for storage in self.storages]

    def to_overwrite(self, index: int) -> Any:
        """Returns a value that XLA may overwrite: a copy, if a tensor that was read holds it."""
        storage = self.storages[index]
        held = [storage.on_device]
        if is_only_reference(held, besides=1):
            return held[0]
        with jax.enable_x64(True):
            return jnp.copy(held[0])
