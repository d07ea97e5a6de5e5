# SPDX-License-Identifier: Apache-2.0
import pytest

from support.repos import write
from wheelgate.dist.artifacts import Artifacts
from wheelgate.errors import UsageError


def test_a_folder_gives_its_own_wheels_and_sdists_once(tmp_path):
    write(
        tmp_path, dict.fromkeys(["b.whl", "a.whl", "a.tar.gz", "._a.whl", "old/c.whl", "a.txt"], "")
    )
    found = Artifacts.find([tmp_path, tmp_path / "b.whl"])
    assert [path.name for path in found.wheels] == ["a.whl", "b.whl"]
    assert found.sdists == (tmp_path / "a.tar.gz",)


@pytest.mark.parametrize(
    ("name", "cause"), [("absent", "does not exist"), ("a.txt", "not a folder")]
)
def test_anything_else_is_a_usage_error(tmp_path, name, cause):
    write(tmp_path, {"a.txt": ""})
    with pytest.raises(UsageError, match=cause):
        Artifacts.find([tmp_path / name])
