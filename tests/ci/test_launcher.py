# SPDX-License-Identifier: Apache-2.0
"""`ci/nox` on a Python that has neither ensurepip nor pip, as Debian ships it."""

import runpy

import pytest

pytestmark = pytest.mark.slow


def test_it_says_what_to_install(pytestconfig, tmp_path):
    launcher = runpy.run_path(str(pytestconfig.rootpath / "ci/nox"))["main"].__globals__
    launcher.update(HOME=tmp_path / "home", find_spec=lambda module: None)
    with pytest.raises(SystemExit, match="install python3-venv"):
        launcher["make_environment"]()
