# SPDX-License-Identifier: Apache-2.0
import shutil

import pytest

from support.sync import FILES, World


@pytest.fixture(scope="session")
def exported_once(tmp_path_factory, isolated_environment):
    """A snapshot, for reading only, of both repositories and the cache after a first export."""
    world = World.create(tmp_path_factory.mktemp("sync") / "live")
    world.develop(FILES, "Add the demo")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WHEELGATE_CACHE_DIR", str(world.root / "cache"))
        world.export()
    world.branch_off()
    return world.copy(world.root.with_name("snapshot"))


@pytest.fixture
def world(exported_once, monkeypatch):
    # Restored to where it was made, since the cache knows a repository by its address.
    live = exported_once.root.with_name("live")
    shutil.rmtree(live)
    monkeypatch.setenv("WHEELGATE_CACHE_DIR", str(live / "cache"))
    return exported_once.copy(live)


@pytest.fixture
def new_world(tmp_path):
    return World.create(tmp_path / "world")
