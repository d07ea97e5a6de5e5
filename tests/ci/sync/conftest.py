# SPDX-License-Identifier: Apache-2.0
import pytest

from support.sync import FILES, World


@pytest.fixture(scope="session")
def exported_once(tmp_path_factory, isolated_environment):
    world = World.create(tmp_path_factory.mktemp("sync"))
    world.develop(FILES, "Add the demo")
    world.export()
    world.branch_off()
    return world


@pytest.fixture
def world(exported_once, tmp_path):
    """After a first export, and with nothing in the cache: the trailers are all there is."""
    return exported_once.copy(tmp_path / "world")


@pytest.fixture
def new_world(tmp_path):
    return World.create(tmp_path)
