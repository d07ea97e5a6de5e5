# SPDX-License-Identifier: Apache-2.0
"""The settings of `wheelgate build`."""

from __future__ import annotations

from wheelgate.config import values
from wheelgate.config.settings import Setting
from wheelgate.dist.settings import NIGHTLY_NAME

__all__ = ["BUILDER", "ENVIRONMENT", "INCLUDE", "NIGHTLY_NAME", "RUNNERS", "TIMEOUT"]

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
INCLUDE: Setting[tuple[str, ...]] = Setting(
    "build.include",
    values.list_of(values.text),
    (),
    "git-ignored files that the build needs, as patterns in the syntax of .gitignore",
)
ENVIRONMENT: Setting[dict[str, str]] = Setting(
    "build.environment", values.variables, {}, "variables to set wherever the project is built"
)
TIMEOUT = Setting(
    "build.timeout", values.seconds, 6 * 3600.0, "seconds after which a build step is stopped"
)
