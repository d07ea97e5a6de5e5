# SPDX-License-Identifier: Apache-2.0
"""The versions that a lock file pins, as its own tool exports them, and whether it is stale."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock
from packaging.utils import canonicalize_name
from uv import find_uv_bin

from wheelgate.config.project import Project
from wheelgate.config.settings import Settings
from wheelgate.config.workspace import Workspace
from wheelgate.dist.wheel import Wheel
from wheelgate.errors import UsageError
from wheelgate.host import interpreters, process
from wheelgate.host.cache import project_cache
from wheelgate.host.interpreters import Interpreter
from wheelgate.host.process import Completed
from wheelgate_ci.testing import lock_files, poetry, pylock, requirements
from wheelgate_ci.testing.dependencies import Dependencies
from wheelgate_ci.testing.environment_cache import tool_environment
from wheelgate_ci.testing.local_projects import locations
from wheelgate_ci.testing.required_uv import required_uv
from wheelgate_ci.testing.settings import RESOLUTION

_SECONDS = 600
# These choose what uv does with a project, and which project.
_STEERING = """
    UV_FROZEN UV_LOCKED UV_NO_SOURCES UV_NO_DEV UV_NO_GROUP UV_PROJECT UV_WORKING_DIR VIRTUAL_ENV
""".split()  # noqa: SIM905
_INDEXES = ["UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS"]


@dataclass(frozen=True)
class Lock:
    #: The file's name.
    name: str
    #: Lines of a constraints file, with markers and hashes.
    pins: tuple[str, ...] = ()
    #: How it differs from what the project declares, if it does.
    stale: str = ""
    #: Why that could not be told.
    unverified: str = ""


def read(
    project: Project, interpreter: Interpreter, wheel: Wheel | None, needed: Dependencies
) -> Lock:
    """The project's lock file, for a cell that installs `wheel` and `needed` with `interpreter`."""
    file = lock_files.committed(project) or next(iter(lock_files.present(project)), None)
    if not file:
        raise UsageError(
            f"{RESOLUTION.key} is locked, but there is no {', '.join(lock_files.NAMES)}",
            hint="commit a lock file, or choose another resolution",
        )
    if file.name == "pylock.toml":
        pins = pylock.pins(file, interpreter, needed)
        return Lock(file.name, pins, pylock.unmet(pins, wheel, interpreter, locations(project)))
    owner = Project.at(file.parent)
    if file.name == "uv.lock":
        return _from_uv(owner, interpreter, needed)
    return _from_poetry(owner)


def locked_version(settings: Settings, name: str) -> str | None:
    """The version of a distribution that the lock file has for the Python that runs wheelgate."""
    if settings[RESOLUTION] != "locked":
        return None
    interpreter = interpreters.current()
    for line in read(settings.project, interpreter, None, Dependencies()).pins:
        pin = requirements.parse(line)
        if pin and requirements.name_of(line) == name and (not pin.marker or pin.marker.evaluate()):
            return next((each.version for each in pin.specifier), None)
    return None


def _pins(export: Completed, root: Path) -> tuple[str, ...]:
    """Projects in folders are left out. They are built as they are now."""
    lines = requirements.expand(requirements.split(export.text), root, root)
    return tuple(line for line in lines if not requirements.local_project(line, root))


def _from_poetry(project: Project) -> Lock:
    """Poetry takes seconds to install and to start, so its answer is kept until a file changes."""
    inputs = b"".join(
        (project.root / name).read_bytes() for name in ("pyproject.toml", "poetry.lock")
    )
    key, kept = hashlib.sha256(inputs).hexdigest(), project_cache(project) / "poetry-export.json"
    kept.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{kept}.lock"):
        earlier = json.loads(kept.read_bytes()).get(key) if kept.is_file() else None
        if earlier:
            return Lock(**{**earlier, "pins": tuple(earlier["pins"])})
        done = poetry.export(project)
        if poetry.is_stale(done):
            lock = Lock("poetry.lock", stale="pyproject.toml has changed since `poetry lock`")
        else:
            lock = Lock("poetry.lock", _pins(done.require("poetry export"), project.root))
        unfinished = kept.with_suffix(".tmp")
        unfinished.write_text(json.dumps({key: asdict(lock)}), "utf-8")
        unfinished.replace(kept)
    return lock


def _from_uv(project: Project, interpreter: Interpreter, needed: Dependencies) -> Lock:
    env: dict[str, str | None] = dict.fromkeys(_STEERING)
    with _uv_for(project) as program:

        def uv(*words: str, env: dict[str, str | None] = env) -> Completed:
            argv = [program, *words, "--color", "never", "--no-python-downloads"]
            argv += ["--python", str(interpreter.executable)]
            return process.run(
                argv, cwd=project.root, env=env, step=f"uv {words[0]}", timeout=_SECONDS
            )

        options = ["--frozen", "--all-packages", "--no-emit-workspace", "--no-annotate"]
        export = uv("export", *options, *_uv_selection(project, needed)).require("uv export")
        # uv takes a lock for stale when it is given another index, such as this machine's mirror.
        check = uv("lock", "--check", "--offline", env={**env, **dict.fromkeys(_INDEXES)})
        if not check.ok:
            check = uv("lock", "--check")
    pins = (*_explicit_indexes(project), *_pins(export, project.root))
    if "needs to be updated" in check.output:
        return Lock("uv.lock", pins, stale="`uv lock` would change it")
    return Lock("uv.lock", pins, unverified="" if check.ok else check.failure("uv lock --check", 4))


def _explicit_indexes(project: Project) -> Iterator[str]:
    """Indexes that serve only the packages that name them, which an export does not record."""
    for index in project.table("tool.uv").get("index", []):
        if index.get("explicit") and (url := index.get("url")):
            option = "--find-links" if index.get("format") == "flat" else "--extra-index-url"
            yield f"{option} {url if '://' in url else (project.root / url).resolve().as_uri()}"


def _uv_selection(root: Project, needed: Dependencies) -> Iterator[str]:
    """Every group and extra, but for those that uv was told conflict, and that are not needed."""
    yield from ("--all-groups", "--all-extras")
    workspace = Workspace.at(root)
    for member in [root, *(workspace.members if workspace else ())]:
        for conflict in member.table("tool.uv").get("conflicts", []):
            for item in conflict:
                for kind, wanted in (("group", needed.groups), ("extra", needed.extras)):
                    if kind in item and canonicalize_name(item[kind]) not in map(
                        canonicalize_name, wanted
                    ):
                        yield f"--no-{kind}={item[kind]}"


@contextmanager
def _uv_for(project: Project) -> Iterator[str]:
    """Our own uv, unless the project requires another version."""
    required = required_uv(project)
    if version("uv") in required:
        yield find_uv_bin()
    else:
        with tool_environment(project, "uv", f"uv{required}") as tools:
            yield str(tools.scripts / "uv")
