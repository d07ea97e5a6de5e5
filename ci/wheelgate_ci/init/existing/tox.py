# SPDX-License-Identifier: Apache-2.0
"""A project's tox environments, as `tox config` gives them."""

from __future__ import annotations

import json
import os
import re
import shlex
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from wheelgate.config.project import Project
from wheelgate.errors import Refusal
from wheelgate.host import console, interpreters, process
from wheelgate.host.environments import Environment
from wheelgate_ci.init.existing import pythons
from wheelgate_ci.init.existing.shell import Command

#: In commands and variables, these stand for the project's folder and for a temporary one.
ROOT = "{root}"
SCRATCH = "{scratch}"
#: Stands for the folder of the installed packages.
SITE = "{site}"
#: Stands where the arguments after `--` go.
POSARGS = "{posargs}"

# tox-uv has runners that projects use without asking for it in `requires`.
_REQUIREMENTS = ["tox>=4.51", "tox-uv"]
_KEYS = """
    env_list description runner base_python deps dependency_groups extras package skip_install
    commands_pre commands commands_post set_env change_dir ignore_outcome pip_pre uv_resolution
    platform constraints
""".split()  # noqa: SIM905
_SECONDS = 300


@dataclass(frozen=True)
class ToxEnvironment:
    name: str
    commands: list[Command]
    #: The same commands when tox is given arguments, with POSARGS in their place.
    commands_with_arguments: list[Command] = field(default_factory=list)
    #: Whether a plain `tox` runs it.
    is_listed: bool = True
    description: str = ""
    python: str | None = None
    #: An installer's arguments, as lines of a requirements file.
    deps: list[str] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)
    extras: list[str] = field(default_factory=list)
    #: How the project is installed: `skip`, `editable`, `sdist` or `wheel`.
    package: str = "sdist"
    #: `locked`, `lowest`, `prerelease`, or empty for the newest releases.
    resolution: str = ""
    variables: dict[str, str] = field(default_factory=dict)
    folder: str = ROOT
    may_fail: bool = False
    #: A pattern for the values of `sys.platform` on which it runs.
    platform: str = ""
    #: Why tox could not say what it does.
    error: str = ""

    @property
    def label(self) -> str:
        return label(self.name)


def label(name: str) -> str:
    """An environment's name without the Python: `django52` for `py312-django52`."""
    return "-".join(each for each in name.split("-") if not pythons.is_factor(each))


def settings_file(project: Project) -> Path | None:
    """The file that holds tox's settings, in tox's order of preference."""
    marks = {
        "tox.ini": r"^\[(tox|testenv)\b",
        "setup.cfg": r"^\[tox:tox\]",
        "pyproject.toml": r"^\[tool\.tox\b",
        "tox.toml": r"\S",
    }
    for name, mark in marks.items():
        file = project.root / name
        if file.is_file() and re.search(mark, file.read_text("utf-8-sig", "replace"), re.MULTILINE):
            return file
    return None


def read(project: Project, file: Path) -> list[ToxEnvironment]:
    """Install tox for this one question. If it cannot answer, that is a Refusal."""
    with tempfile.TemporaryDirectory() as folder, console.progress(f"asking tox about {file.name}"):
        scratch = Path(folder).resolve()
        tool = Environment.create(scratch / "tool", _python_for_tox(), project)
        tool.install(*_REQUIREMENTS, step="install tox").require("installing tox")
        plain = _ask(tool, file, scratch, "ALL")
        with_arguments = _ask(tool, file, scratch, "ALL", "--", POSARGS)
        if not plain["tox"]["env_list"]:
            # A plain `tox` then runs `py`, which ALL leaves out if there are others.
            plain["env"] |= _ask(tool, file, scratch, "py")["env"]
    written = file.read_text("utf-8-sig", "replace")
    return environments(plain, with_arguments, written)


def _python_for_tox() -> Path:
    """tox has answered in JSON only since it left Python 3.9 behind."""
    running = interpreters.current()
    if running.version != "3.9":
        return running.executable
    for found in filter(None, (interpreters.find(f"3.{minor}") for minor in range(10, 20))):
        return found.executable
    raise Refusal("tox needs Python 3.10 or later, and none was found")


def _ask(tool: Environment, file: Path, scratch: Path, names: str, *posargs: str) -> Any:
    answer, plugins = scratch / "answer.json", scratch / "plugins.json"
    answer.unlink(missing_ok=True)
    argv: list[process.Argument] = [tool.python, "-I", "-m", "tox", "config", "-e", names, "--core"]
    argv += ["--conf", file, "--workdir", scratch / "work", "--no-provision", plugins]
    argv += ["--hashseed", "notset", "--format", "json", "--output-file", answer, "-k", *_KEYS]
    # `{env:TOKEN}` must not carry a value of this machine into files that will be committed.
    variables = dict.fromkeys(name for name in os.environ if name != "SYSTEMROOT")
    variables |= dict.fromkeys(("HOME", "USERPROFILE"), str(scratch / "work"))

    def ask() -> process.Completed:
        return process.run(
            [*argv, *posargs], step="tox config", cwd=file.parent, env=variables, timeout=_SECONDS
        )

    done = ask()
    if not answer.exists() and plugins.exists():
        required = json.loads(plugins.read_bytes())["requires"]
        tool.install(*required, step="install tox's plug-ins").require("installing tox's plug-ins")
        done = ask()
    # tox also fails if only one value cannot be worked out, and says so in its answer.
    if not answer.exists():
        raise Refusal(done.failure("tox config", lines=5))
    return _without_paths(json.loads(answer.read_bytes()), file.parent, scratch)


def _without_paths(value: Any, root: Path, scratch: Path) -> Any:
    if isinstance(value, dict):
        return {key: _without_paths(each, root, scratch) for key, each in value.items()}
    if isinstance(value, list):
        return [_without_paths(each, root, scratch) for each in value]
    if not isinstance(value, str):
        return value
    work = re.escape(str(scratch / "work"))
    value = re.sub(rf"{work}[/\\][^/\\\s]+[/\\](bin|Scripts)[/\\]", "", value)
    value = re.sub(rf"{work}\S*?site-packages", SITE, value)
    value = re.sub(rf"{work}([/\\][^/\\\s]+[/\\]tmp\b)?", SCRATCH, value)
    # On Windows, a backslash in a path would be lost when a command is split into words.
    return value.replace(str(root), ROOT).replace(os.sep, "/")


def environments(plain: Any, with_arguments: Any, written: str) -> list[ToxEnvironment]:
    """Make sense of tox's two answers. `written` is the text of its settings."""
    listed = plain["tox"]["env_list"] or ["py"]
    return [
        _environment(name, values, with_arguments["env"].get(name, {}), name in listed, written)
        for name, values in plain["env"].items()
        if "commands" in values
    ]


def _environment(
    name: str, values: Mapping[str, Any], other: Mapping[str, Any], is_listed: bool, written: str
) -> ToxEnvironment:
    bases = values["base_python"] if isinstance(values["base_python"], list) else []
    python = next(filter(None, map(pythons.named, [*name.split("-"), *bases])), None)
    for key, value in values.items():
        if isinstance(value, dict) and "error" in value:
            error = f"tox cannot work out {key}: {value['error']}"
            return ToxEnvironment(name, [], is_listed=is_listed, python=python, error=error)
    return ToxEnvironment(
        name,
        _commands(values),
        _commands(other),
        is_listed,
        values["description"],
        python,
        [*values.get("deps", []), *(f"-c {each}" for each in values.get("constraints", []))],
        sorted(values.get("dependency_groups", [])),
        sorted(values.get("extras", [])),
        "skip" if values.get("skip_install") else values.get("package", "wheel"),
        _resolution(values),
        # The others are tox's own, or come from a file that may hold secrets.
        {k: v for k, v in values["set_env"].items() if re.search(rf"{re.escape(k)}\W*=", written)},
        values["change_dir"],
        values["ignore_outcome"],
        values["platform"],
    )


def _commands(values: Mapping[str, Any]) -> list[Command]:
    lists = (values.get(key) for key in ("commands_pre", "commands", "commands_post"))
    return [Command(tuple(shlex.split(line))) for c in lists if isinstance(c, list) for line in c]


def _resolution(values: Mapping[str, Any]) -> str:
    if values.get("uv_resolution", "").startswith("lowest"):
        return "lowest"
    if values.get("pip_pre"):
        return "prerelease"
    return "locked" if values["runner"] == "uv-venv-lock-runner" else ""
