# SPDX-License-Identifier: Apache-2.0

import pytest

from support.gate import verify
from support.repos import write
from support.trials import THIS
from support.wheels import make_wheel


@pytest.fixture
def gate(tmp_path):
    """Makes a wheel in a project, and runs the whole gate on it with this Python alone."""

    def run(files=None, *args, settings="", **options):
        make_wheel(tmp_path / "dist", files, **{"python": f">={THIS}", **options})
        pyproject = f'[project]\nname = "demo"\n[tool.wheelgate.wheel]\n{settings}'
        write(tmp_path, {"pyproject.toml": pyproject})
        return verify("--python", THIS, *args, cwd=tmp_path)

    return run
