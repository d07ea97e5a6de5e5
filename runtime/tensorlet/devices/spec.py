# SPDX-License-Identifier: Apache-2.0
"""Device names, such as `/job:worker/replica:0/task:1/device:CPU:0`."""

from __future__ import annotations

import dataclasses
import re
from typing import Any

_BUILT_IN_TYPES = ("cpu", "gpu", "xla_cpu")
_PART = re.compile(
    r"job:(?P<job>[^:\s]+)"
    r"|replica:(?P<replica>\d+|\*)"
    r"|task:(?P<task>\d+|\*)"
    r"|(?:device:|(?=(?i:cpu|gpu|xla_cpu)\b))(?P<device_type>\w+)(?::(?P<device_index>\d+|\*))?",
    re.ASCII,
)
_NUMBERS = ("replica", "task", "device_index")


@dataclasses.dataclass(frozen=True)
class DeviceSpec:
    """A device's name, of which any part may be left open."""

    job: str | None = None
    replica: int | None = None
    task: int | None = None
    device_type: str | None = None
    device_index: int | None = None

    def __post_init__(self) -> None:
        if self.device_type and self.device_type.lower() in _BUILT_IN_TYPES:
            object.__setattr__(self, "device_type", self.device_type.upper())
        for name in _NUMBERS:
            if getattr(self, name) is not None:
                object.__setattr__(self, name, int(getattr(self, name)))

    @classmethod
    def from_string(cls, spec: str) -> DeviceSpec:
        fields: dict[str, Any] = {}
        for part in filter(None, spec.split("/")):
            match = _PART.fullmatch(part)
            if match is None:
                raise ValueError(
                    f"Unknown attribute {part!r} in the device name {spec!r}; a whole name is "
                    "/job:NAME/replica:N/task:N/device:TYPE:N"
                )
            if match["device_type"] and "device_type" in fields:
                raise ValueError(f"Multiple device types are not allowed in {spec!r}")
            given = match.groupdict().items()
            fields.update((name, value) for name, value in given if value not in (None, "*"))
        return cls(**fields)

    def parse_from_string(self, spec: str) -> DeviceSpec:
        return self.from_string(spec)

    def to_string(self) -> str:
        parts = {"job": self.job, "replica": self.replica, "task": self.task}
        if self.device_type is not None:
            index = "*" if self.device_index is None else self.device_index
            parts["device"] = f"{self.device_type}:{index}"
        return "".join(f"/{name}:{value}" for name, value in parts.items() if value is not None)

    def replace(self, **kwargs: Any) -> DeviceSpec:
        return dataclasses.replace(self, **kwargs)

    def make_merged_spec(self, dev: DeviceSpec) -> DeviceSpec:
        """This name, with the parts that `dev` gives in place of its own."""
        return self.replace(**{name: part for name, part in vars(dev).items() if part is not None})

    def __str__(self) -> str:
        return self.to_string()
