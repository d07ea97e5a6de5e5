# SPDX-License-Identifier: Apache-2.0
"""What a project's metadata and files say that it supports."""

from __future__ import annotations

import re

from wheelgate.config import targets
from wheelgate.config.project import Project
from wheelgate_ci.init.existing import pythons

_NATIVE_BACKENDS = re.compile(r"maturin|mesonpy|scikit_build|py_build_cmake")
_NATIVE_REQUIREMENTS = re.compile(r"cython|pybind11|nanobind|setuptools.rust|scikit.build", re.I)
_EXTENSIONS = re.compile(r"ext.modules|cffi_modules|rust_extensions")


def can_be_tested(python: str) -> bool:
    """Whether it has been released, and is not too old for a cell."""
    return pythons.version(python) in targets.RELEASED_PYTHONS


def has_native_code(project: Project) -> bool:
    system, setup = project.table("build-system"), project.root / "setup.py"
    script = setup.read_text("utf-8-sig", "replace") if setup.is_file() else ""
    return bool(
        project.table("tool.cibuildwheel")
        or _NATIVE_BACKENDS.match(str(system.get("build-backend")))
        or _NATIVE_REQUIREMENTS.search(str(system.get("requires")))
        or _EXTENSIONS.search(script + str(project.table("tool.setuptools")))
    )
