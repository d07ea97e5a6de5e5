# SPDX-License-Identifier: Apache-2.0
"""Calls a project's build backend through `build`, in an environment of its own."""

from __future__ import annotations

import codecs
import os
import re
import shlex
import shutil
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Literal

from build import BuildBackendException, BuildException, ProjectBuilder
from packaging.version import Version

from wheelgate.building import sdists, workspace
from wheelgate.building.ignored import IgnoredFiles
from wheelgate.building.settings import ENVIRONMENT
from wheelgate.building.workspace import scratch_folder
from wheelgate.config.project import Project
from wheelgate.config.settings import Settings
from wheelgate.dist.identity import identify
from wheelgate.dist.metadata import Metadata
from wheelgate.errors import Refusal
from wheelgate.git.environment import without_repository
from wheelgate.git.runner import Git
from wheelgate.host import console, process
from wheelgate.host.environments import Environment
from wheelgate.host.process import Argument
from wheelgate.host.variables import SECRET
from wheelgate.versions.origin import version_comes_from_git

__all__ = ["Backend", "epoch_of", "given_epoch", "scratch_folder", "without_backend_warnings"]

Kind = Literal["sdist", "wheel"]

# Early in 1980, before which a zip file cannot count in any time zone.
_EARLIEST_EPOCH = 315_619_200
_UPLOAD_VARIABLE = re.compile(r"TWINE_|UV_PUBLISH_|ACTIONS_ID_TOKEN_|WHEELGATE_INDEX_")
_HINTS = {
    "sdist": "`wheelgate log --job build --failed` has the whole output",
    "wheel": "the wheel is built from the sdist, so check that the sdist holds every file it needs",
}


def given_epoch() -> int | None:
    """SOURCE_DATE_EPOCH, where the user has set it."""
    text = os.environ.get("SOURCE_DATE_EPOCH", "").strip()
    if text and not (text.isdecimal() and int(text) < 2**32):
        raise Refusal(f"SOURCE_DATE_EPOCH must be a number of seconds since 1970, not {text!r}")
    return int(text) if text else None


@dataclass(frozen=True)
class Backend:
    """Builds with `python`. `project` gives the indexes, and the tree that `sdist` builds."""

    project: Project
    python: Argument = sys.executable
    timeout: float | None = None
    #: One to build in again and again, with its bytecode kept. By default each build gets its own.
    environment: Environment | None = None
    #: Whether to hide every variable that looks like a secret, for a build that publishing starts.
    without_secrets: bool = False

    @cached_property
    def ignored(self) -> IgnoredFiles:
        return IgnoredFiles.of(self.project)

    @cached_property
    def variables(self) -> dict[str, str | None]:
        """`build.environment`, and the removal of credentials, for whatever runs the backend."""
        hidden = [
            name
            for name in os.environ
            if _UPLOAD_VARIABLE.match(name) or (self.without_secrets and SECRET.search(name))
        ]
        return {**dict.fromkeys(hidden), **Settings(self.project)[ENVIRONMENT]}

    def sdist(self, out: Path, leave_out: Iterable[Path] = ()) -> Path:
        """Build the project's sdist, from a copy without the folders in `leave_out`."""
        git = Git(self.project.require().root)
        versioned = git.has_commits
        if versioned and version_comes_from_git(self.project):
            git.require_history("the project's version comes from git, so it would be wrong")
        epoch = given_epoch()
        if epoch is None and versioned:
            epoch = int(git.text("rev-list", "-1", "--timestamp", "HEAD").split()[0])
        epoch = max(epoch or 0, _EARLIEST_EPOCH)
        with scratch_folder() as scratch, console.progress("building the sdist"):
            source = workspace.copy_project(self.ignored, scratch / "tree", [scratch, *leave_out])
            built = self._build("sdist", source, scratch, epoch)
            out.mkdir(parents=True, exist_ok=True)
            # Most backends let the clock, the user's name or the umask into the archive.
            return sdists.pack(sdists.unpack(built, scratch / "sdist"), out / built.name, epoch)

    def wheel(self, sdist: Path, out: Path) -> Path:
        """Build a wheel from `sdist` alone."""
        with scratch_folder() as scratch, console.progress(f"building a wheel from {sdist.name}"):
            source = sdists.unpack(sdist, scratch / "tree")
            built = self._build("wheel", source, scratch, epoch_of(source))
            out.mkdir(parents=True, exist_ok=True)
            return Path(shutil.move(built, out / built.name))

    def version(self) -> Version | None:
        """The version that a build would have, asked of the backend without compiling anything."""
        with (
            scratch_folder() as scratch,
            console.progress("asking the backend for the version"),
            without_backend_warnings(),
        ):
            source = workspace.copy_project(self.ignored, scratch / "tree", [scratch])
            with self._builder("sdist", source, scratch, _EARLIEST_EPOCH) as (builder, install):
                install(builder.build_system_requires)
                install(builder.get_requires_for_build("wheel"))
                if prepared := builder.prepare("wheel", scratch / "built"):
                    return Metadata("METADATA", Path(prepared, "METADATA").read_bytes()).version
                install(builder.get_requires_for_build("sdist"))
                identity = identify(Path(builder.build("sdist", scratch / "built")).name)
                return identity.version if identity else None

    def _build(self, kind: Kind, source: Path, scratch: Path, epoch: int) -> Path:
        # Asking a backend what it requires takes as long as a small build. A kept environment
        # that has made such a build is tried as it is, and brought up to date only if that fails.
        equipped = self.environment and self.environment.root / f"has-built-{kind}"
        if equipped and equipped.exists():
            with suppress(Refusal), self._builder(kind, source, scratch, epoch) as (builder, _):
                return Path(builder.build(kind, scratch / "built"))
        with self._builder(kind, source, scratch, epoch) as (builder, install):
            install(builder.build_system_requires)
            install(builder.get_requires_for_build(kind))
            built = Path(builder.build(kind, scratch / "built"))
        if equipped:
            equipped.touch()
        return built

    @contextmanager
    def _builder(
        self, kind: Kind, source: Path, scratch: Path, epoch: int
    ) -> Iterator[tuple[ProjectBuilder, Callable[[set[str]], None]]]:
        """The backend, and a function that installs its requirements.

        Any failure of the backend inside the `with` block becomes a Refusal.
        """
        _refuse_byte_order_mark(source / "pyproject.toml")
        environment = self.environment or Environment.create(
            scratch / "environment", self.python, self.project
        )
        variables = {**environment.variables, **self.variables}
        variables.update(_reproducible(scratch, epoch, {**os.environ, **self.variables}))
        if self.environment:
            bytecode = str(environment.root / "bytecode")
            variables.update(PYTHONDONTWRITEBYTECODE=None, PYTHONPYCACHEPREFIX=bytecode)

        def run_hook(
            cmd: Sequence[str],
            cwd: str | None = None,
            extra_environ: Mapping[str, str] | None = None,
        ) -> None:
            env = {**variables, **(extra_environ or {})}
            done = process.run(cmd, cwd=source, env=env, step=cmd[2], timeout=self.timeout)
            done.require(f"building the {kind}", hint=_HINTS[kind], rule="build")

        try:
            builder = ProjectBuilder(source, str(environment.python), run_hook)
            yield builder, partial(self._install, environment)
        except BuildBackendException as error:
            if isinstance(error.exception, Refusal):
                raise error.exception from None
            cause = getattr(error.exception, "traceback", "").strip().rpartition("\n")[2]
            raise Refusal(f"cannot build the {kind}: {error} {cause}", rule="build") from None
        except BuildException as error:
            raise Refusal(f"cannot build the {kind}: {error}", rule="build") from None

    def _install(self, environment: Environment, requirements: set[str]) -> None:
        if requirements:
            step = "install the build requirements"
            done = environment.install("--", *sorted(requirements), step=step, timeout=self.timeout)
            hint = "check build-system.requires, and that your index can be reached"
            done.require("installing the build requirements", hint=hint, rule="build")


@contextmanager
def without_backend_warnings() -> Iterator[None]:
    """`build` shows the backend's warnings, so a step that asks it again need not repeat them."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def epoch_of(unpacked_sdist: Path) -> int:
    """The time for a wheel. It is the sdist's, so every runner agrees on it without git."""
    times = (int(path.lstat().st_mtime) for path in unpacked_sdist.iterdir() if path.is_file())
    return max(_EARLIEST_EPOCH, max(times, default=0))


def _reproducible(
    scratch: Path, epoch: int, given: Mapping[str, str | None]
) -> dict[str, str | None]:
    # CPPFLAGS adds to a compiler's options, where CFLAGS would replace Python's own.
    hide_scratch = shlex.quote(f"-fdebug-prefix-map={scratch}=.")
    preprocessor = f"{given.get('CPPFLAGS') or ''} {hide_scratch}".strip()
    return {
        "SOURCE_DATE_EPOCH": str(epoch),
        "PYTHONHASHSEED": "0",
        "PYTHONDONTWRITEBYTECODE": "1",
        **({} if sys.platform == "win32" else {"CPPFLAGS": preprocessor}),
        # A git hook that calls wheelgate sets these, and they would lead back to the real tree.
        **without_repository(),
    }


def _refuse_byte_order_mark(pyproject: Path) -> None:
    if pyproject.is_file() and pyproject.read_bytes().startswith(codecs.BOM_UTF8):
        raise Refusal(
            "pyproject.toml starts with a byte order mark, which pip and backends cannot read",
            hint="save it as UTF-8 without a BOM",
            rule="build",
        )
