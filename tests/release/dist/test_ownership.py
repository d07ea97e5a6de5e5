# SPDX-License-Identifier: Apache-2.0
"""Which files are a project's own."""

import pytest

from support.repos import write
from wheelgate.config.project import Project
from wheelgate.dist.ownership import Owner, declared_name


@pytest.mark.parametrize(
    ("filename", "is_own"),
    [
        ("my_demo-1.0-py3-none-any.whl", True),
        ("My.Demo-1.0.tar.gz", True),
        ("my-demo-1.0.tar.gz", True),
        ("my_demo-malformed.whl", True),
        ("my_demo_edge-1.1.dev20260131-py3-none-any.whl", True),
        ("my_demo_nightly-1.1.dev20260131.tar.gz", True),
        ("my_demo_nightly-1.1-py3-none-any.whl", False),
        ("my_demo_edge-1.1.dev3.tar.gz", False),
        ("my-demo-plugin-1.0.tar.gz", False),
    ],
)
def test_a_file_is_the_projects_by_its_name_or_as_a_nightly(filename, is_own):
    assert Owner("my-demo", "{name}-edge").owns(filename) is is_own
    assert Owner("").owns(filename)


@pytest.mark.parametrize(
    ("files", "name"),
    [
        ({"pyproject.toml": '[project]\nname = "demo"\n'}, "demo"),
        ({"pyproject.toml": '[tool.poetry]\nname = "demo"\n'}, "demo"),
        ({"setup.cfg": "\ufeff[metadata]\r\nname = demo\r\n"}, "demo"),
        ({"setup.py": "setup(name=compute())\n"}, ""),
    ],
)
def test_the_name_is_read_without_running_code(tmp_path, files, name):
    assert declared_name(Project.at(write(tmp_path, files))) == name
