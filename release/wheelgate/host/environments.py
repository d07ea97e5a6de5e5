# SPDX-License-Identifier: Apache-2.0
"""Clean virtual environments, made and filled by uv."""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name
from uv import find_uv_bin

from wheelgate.config.project import Project
from wheelgate.host import process
from wheelgate.host.indexes import index_variables
from wheelgate.host.process import Argument, Completed

# Each of these would let the caller's set-up stand in for something that a wheel lacks.
_LEAKS = """
    PYTHONPATH PYTHONHOME PYTHONSTARTUP PYTHONINSPECT PYTHONOPTIMIZE PYTHONWARNINGS VIRTUAL_ENV
    CONDA_PREFIX UV_OVERRIDE UV_EXCLUDE UV_NO_DEPS UV_PYTHON UV_SYSTEM_PYTHON UV_PROJECT
    UV_WORKING_DIR UV_VENV_SEED UV_REQUIRE_HASHES
""".split()  # noqa: SIM905
# `index_variables` gives their values under other names.
_TRANSLATED = ["UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS"]


def uv_variables(project: Project | None = None) -> dict[str, str | None]:
    """The `env` for any tool that runs uv: the user's indexes, and none of the caller's paths."""
    variables = {**dict.fromkeys([*_LEAKS, *_TRANSLATED]), **index_variables(project)}
    for name in ("UV_CONFIG_FILE", "UV_CACHE_DIR"):
        if os.environ.get(name):
            variables[name] = os.path.abspath(os.environ[name])
    return variables


@contextmanager
def outside_any_project() -> Iterator[Path]:
    """A working folder in which uv reads the user's settings, but no project's `[tool.uv]`."""
    with tempfile.TemporaryDirectory(prefix="wheelgate-") as folder:
        # uv takes a project's settings from the nearest file above its working folder.
        Path(folder, "uv.toml").touch()
        yield Path(folder)


@dataclass(frozen=True)
class Environment:
    """A virtual environment at `root`. Only its indexes are taken from `project`."""

    root: Path
    project: Project | None = None

    @classmethod
    def create(
        cls, root: Path, python: Argument = sys.executable, project: Project | None = None
    ) -> Environment:
        """Make an empty one, without pip or setuptools. A failure is a Refusal."""
        environment = cls(root.absolute(), project)
        options = ["--no-project", "--no-python-downloads", "--python", python]
        done = environment.uv("venv", *options, environment.root, step="make an environment")
        done.require(f"making an environment with {os.fspath(python)}")
        return environment

    @property
    def scripts(self) -> Path:
        return self.root / ("Scripts" if sys.platform == "win32" else "bin")

    @property
    def python(self) -> Path:
        return self.scripts / ("python.exe" if sys.platform == "win32" else "python")

    @property
    def site_packages(self) -> Path:
        pattern = "Lib/site-packages" if sys.platform == "win32" else "lib/*/site-packages"
        return next(self.root.glob(pattern))

    def versions(self) -> dict[str, str]:
        """The version of each distribution that is installed, by its normalised name."""
        folders = (each.stem.rpartition("-") for each in self.site_packages.glob("*.dist-info"))
        return dict(sorted((canonicalize_name(name), version) for name, _, version in folders))

    @property
    def variables(self) -> dict[str, str | None]:
        """The `env` for a program that runs as if this environment were activated."""
        path = os.pathsep.join([str(self.scripts), os.environ.get("PATH", os.defpath)])
        return {**uv_variables(self.project), "VIRTUAL_ENV": str(self.root), "PATH": path}

    def install(
        self, *arguments: Argument, step: str = "install", timeout: float | None = None
    ) -> Completed:
        """Run `uv pip install`. Paths among the arguments must be absolute."""
        options = ["--python", str(self.python), "--no-sources"]
        return self.uv("pip", "install", *options, *arguments, step=step, timeout=timeout)

    def uv(
        self, *arguments: Argument, step: str | None = None, timeout: float | None = None
    ) -> Completed:
        argv = [find_uv_bin(), "--color", "never", *arguments]
        env = uv_variables(self.project)
        with outside_any_project() as folder:
            return process.run(argv, cwd=folder, env=env, step=step, timeout=timeout)
