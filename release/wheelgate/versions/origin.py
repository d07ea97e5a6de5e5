# SPDX-License-Identifier: Apache-2.0
"""Whether a project's version comes from git, read without running any of its code."""

from __future__ import annotations

import re

from packaging.utils import canonicalize_name

from wheelgate.config.project import Project

_GIT_PLUGINS = {
    "dunamai",
    "flit-scm",
    "hatch-vcs",
    "pbr",
    "poetry-dynamic-versioning",
    "setuptools-git-versioning",
    "uv-dynamic-versioning",
    "versioneer",
    "versioningit",
}
_GIT_IN_SETUP = re.compile(r"use_scm_version|versioneer\.get_version|setuptools_git_versioning")


def version_comes_from_git(project: Project) -> bool:
    if "version" in project.table("project"):
        return False
    for tool, sources in (("hatch", ("vcs", "versioningit")), ("pdm", ("scm",))):
        table = project.table(f"tool.{tool}.version")
        if table.get("source") in sources:
            return True
        if "path" in table:
            return False
    setup = project.root / "setup.py"
    if setup.is_file() and _GIT_IN_SETUP.search(setup.read_text("utf-8-sig", "replace")):
        return True
    requires = _build_requirements(project)
    # setuptools-scm is also used just to list files, beside a version from elsewhere.
    scm_gives_version = "setuptools_scm" in project.table("tool") or (
        "version" in project.table("project").get("dynamic", ())
        and "version" not in project.table("tool.setuptools.dynamic")
    )
    return bool(requires & _GIT_PLUGINS) or ("setuptools-scm" in requires and scm_gives_version)


def _build_requirements(project: Project) -> set[str]:
    listed = project.table("build-system").get("requires")
    names = (re.match(r"[\w.-]+", str(each)) for each in listed) if isinstance(listed, list) else ()
    return {canonicalize_name(name[0]) for name in names if name}
