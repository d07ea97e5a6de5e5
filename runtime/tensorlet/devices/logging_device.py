# SPDX-License-Identifier: Apache-2.0
"""An example of a custom device."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tensorlet.core.dispatch import run_kernel
from tensorlet.core.registry import OpDef
from tensorlet.core.signature import Attrs
from tensorlet.core.spec import Spec
from tensorlet.devices.custom import CustomDevice


class LoggingDevice(CustomDevice[Any]):
    """Computes as the CPU does, and gives `log` a line for each op and copy."""

    def __init__(self, log: Callable[[str], object] = print) -> None:
        self._log = log

    def copy_in(self, value: Any) -> Any:
        self._log(f"copy in {Spec.of(value)}")
        return value

    def copy_out(self, handle: Any) -> Any:
        self._log(f"copy out {Spec.of(handle)}")
        return handle

    def execute(self, op: OpDef, inputs: Sequence[Any], attrs: Attrs) -> Sequence[Any]:
        self._log(f"{op.name}({', '.join(str(Spec.of(value)) for value in inputs)})")
        return run_kernel(op, inputs, attrs)

    def delete(self, handle: Any) -> None:
        """A handle is the value itself, which Python frees."""
