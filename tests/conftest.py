# SPDX-License-Identifier: Apache-2.0
"""Every test runs apart from the user's settings and caches, and reaches loopback alone."""

import ipaddress
import os
import sys

import pytest
from hypothesis import HealthCheck, settings

from support.wheelhouse import Wheelhouse

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

USER_VARIABLES = ("WHEELGATE_", "GITHUB_", "GH_", "ACTIONS_", "GIT_", "PIP_", "UV_", "TWINE_")
OUR_OWN_RUN = ("FORCE_COLOR", "NO_COLOR", "PYTEST_DISABLE_PLUGIN_AUTOLOAD")


def refuse_other_hosts(event, args):
    if event == "socket.getaddrinfo":
        host = args[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(args[1], tuple):
        host = args[1][0]
    else:
        return
    try:
        allowed = host in (None, "localhost") or ipaddress.ip_address(host).is_loopback
    except ValueError:
        allowed = False
    if not allowed:
        raise PermissionError(f"tests may reach loopback only, not {host}")


sys.addaudithook(refuse_other_hosts)


@pytest.fixture(scope="session", autouse=True)
def isolated_environment(tmp_path_factory):
    home = tmp_path_factory.mktemp("user")
    empty_index = tmp_path_factory.mktemp("index").as_uri()
    (home / "gitconfig").write_text(
        "[user]\nname = Test\nemail = test@example.org\n[init]\ndefaultBranch = main\n"
        # Upkeep that thousands of short-lived repositories do not need.
        "[core]\nfsync = none\n[maintenance]\nauto = false\n[receive]\nautoGc = false\n"
    )
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(USER_VARIABLES) or name in OUR_OWN_RUN:
                patch.delenv(name)
        variables = {
            "WHEELGATE_CACHE_DIR": home / "wheelgate",
            "WHEELGATE_WHEEL_FETCH": "false",
            "GIT_CONFIG_GLOBAL": home / "gitconfig",
            "GIT_CONFIG_NOSYSTEM": 1,
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_DISABLE_PIP_VERSION_CHECK": 1,
            "PIP_INDEX_URL": empty_index,
            "UV_CACHE_DIR": home / "uv",
            "UV_DEFAULT_INDEX": empty_index,
            "UV_NO_CONFIG": 1,
            "UV_PYTHON_DOWNLOADS": "never",
            "XDG_CONFIG_HOME": home / "config",
        }
        for name, value in variables.items():
            patch.setenv(name, str(value))
        yield


@pytest.fixture(scope="session")
def wheelhouse(tmp_path_factory, isolated_environment):
    """A folder that pip and uv install from. `wheelhouse.add("flit_core")` stocks it."""
    house = Wheelhouse(tmp_path_factory.mktemp("wheelhouse"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PIP_FIND_LINKS", str(house.path))
        patch.setenv("UV_FIND_LINKS", str(house.path))
        yield house
