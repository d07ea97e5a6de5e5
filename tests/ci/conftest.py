# SPDX-License-Identifier: Apache-2.0
import pytest

from support.cells import Demo


@pytest.fixture(scope="session")
def demo(tmp_path_factory, wheelhouse):
    wheelhouse.add("pytest-xdist", "flit_core")
    return Demo(tmp_path_factory.mktemp("cells with a space"))


@pytest.fixture(scope="session")
def plain_demo(tmp_path_factory):
    """Has no test dependencies, so its cells are quick."""
    return Demo(tmp_path_factory.mktemp("plain"), test_group=[])
