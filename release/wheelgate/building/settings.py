# SPDX-License-Identifier: Apache-2.0
"""The settings of `wheelgate build`."""

from __future__ import annotations

import re

from wheelgate.config import values
from wheelgate.config.settings import Setting


def _nightly_name(value: object) -> str:
    name = values.text(value)
    if not re.fullmatch(r"[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?", name.replace("{name}", "x")):
        raise ValueError(f"expected a distribution name such as {{name}}-nightly, not {value!r}")
    return name


BUILDER = Setting(
    "build.builder",
    values.choice("build", "cibuildwheel"),
    "build",
    "what builds the wheels: build, or cibuildwheel for native code",
)
RUNNERS = Setting(
    "build.runners",
    values.list_of(values.text),
    ("ubuntu-24.04", "ubuntu-24.04-arm", "macos-latest", "windows-latest"),
    "the runners on which workflows run cibuildwheel",
)
NIGHTLY_NAME = Setting(
    "build.nightly-name",
    _nightly_name,
    "{name}",
    "the distribution name of nightlies, such as {name}-nightly; by default the project's own",
)
TIMEOUT = Setting(
    "build.timeout", values.seconds, 6 * 3600.0, "seconds after which a build step is stopped"
)
