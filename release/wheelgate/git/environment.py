# SPDX-License-Identifier: Apache-2.0
"""Which `GIT_*` variables a child process gets.

Each function returns overrides for the process runner's `env`, in which None removes a variable.
"""

from __future__ import annotations

import os

_LOCATION_VARIABLES = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
]


def without_repository() -> dict[str, str | None]:
    """Make git find its repository from the working directory.

    A git hook that starts wheelgate has these variables set for the hook's own repository.
    """
    return dict.fromkeys(_LOCATION_VARIABLES)


def without_git_variables() -> dict[str, str | None]:
    """Remove every `GIT_*` variable, but for the one that says where git itself is installed."""
    names = (name for name in os.environ if name.startswith("GIT_") and name != "GIT_EXEC_PATH")
    return dict.fromkeys(names)


def without_configuration() -> dict[str, str | None]:
    """Make git ignore the user's and the system's settings, hooks, attributes and filters."""
    return {
        **without_git_variables(),
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_ATTR_NOSYSTEM": "1",
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": "core.attributesFile",
        "GIT_CONFIG_VALUE_0": os.devnull,
    }
