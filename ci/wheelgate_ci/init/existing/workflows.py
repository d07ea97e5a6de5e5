# SPDX-License-Identifier: Apache-2.0
"""The jobs of the GitHub workflows that a project has written itself."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from wheelgate_ci.init.existing import conditions, pythons, shell
from wheelgate_ci.init.existing.shell import Command
from wheelgate_ci.workflows.render import is_generated

Data = Mapping[str, Any]

#: What these actions do, as a command.
_AS_COMMAND = {
    "pypa/gh-action-pypi-publish": "twine upload",
    "hynek/build-and-inspect-python-package": "python -m build",
    "pre-commit/action": "pip install pre-commit; pre-commit run --all-files",
    "snok/install-poetry": "pip install poetry",
    "abatilo/actions-poetry": "pip install poetry",
    "wntrblm/nox": "pip install nox",
}
# These prepare a job or gather its results, as the generated workflows do in their own way.
_PLUMBING = re.compile(
    r"actions/(checkout|cache.*|(up|down)load-artifact.*)|.*/setup-(cached-)?(python|uv|pdm)"
    r"|re-actors/alls-green|step-security/harden-runner|deadsnakes/action"
)
_SYSTEMS = {"linux": "ubuntu|linux", "macos": "macos", "windows": "windows"}
_MATRIX_VALUE = re.compile(r"\$\{\{ *matrix\.([\w.-]+) *(?:\|\| *'([^']*)' *)?\}\}")
# A step that runs on one Python only, or after a failure too, still runs for every change.
_HARMLESS_CONDITION = re.compile(
    r"(matrix\.py(thon[\w-]*|\b)|steps\.\S+cache-hit|always|cancelled|'[^']*'|[\W\d])*"
)
_ON_AN_EVENT = re.compile(r"github\.ref|event_name *==")
# Not `numpy` or `pydantic`, whose versions look like those of Python.
_PYTHON_KEY = re.compile(r"python|(?<![a-z])py(ver|(?![a-z]))", re.IGNORECASE)
_MOST_LEGS = 256


@dataclass(frozen=True)
class Leg:
    """One run of a job, for one entry of its matrix."""

    python: str | None
    system: str
    #: The values of the matrix's other axes, such as `django4.2`.
    label: str
    commands: list[Command]
    #: Those of `commands` that run only if a condition holds.
    conditional: list[Command]
    #: Those of `commands` whose condition is false for this entry.
    not_run: list[Command]


@dataclass(frozen=True)
class Job:
    #: The workflow, relative to the repository.
    file: str
    name: str
    #: Whether it runs for pull requests, or for pushes to a branch.
    judges_changes: bool
    legs: list[Leg]
    #: The actions and features that it uses, and that no command can stand for.
    needs_github: list[str] = field(default_factory=list)
    #: The pairs of Python and system that its matrix excludes.
    excluded: list[tuple[str, str]] = field(default_factory=list)

    #: Whether it runs only for some events or branches of its workflow.
    is_conditional: bool = False

    def __str__(self) -> str:
        return f"{self.name} in {Path(self.file).name}"


def read(repository: Path) -> list[Job]:
    jobs: list[Job] = []
    for path in sorted(repository.glob(".github/workflows/*")):
        text = path.read_text("utf-8-sig", "replace") if path.suffix in (".yml", ".yaml") else ""
        if text and not is_generated(text):
            jobs += _jobs(path.relative_to(repository).as_posix(), text)
    return jobs


def _jobs(file: str, text: str) -> list[Job]:
    try:
        # This loader keeps every value as text, so `on` is no boolean and 3.10 is not 3.1.
        workflow = yaml.load(text, yaml.BaseLoader)
        judges_changes = _judges_changes(workflow["on"])
        return [_job(file, name, job, judges_changes) for name, job in workflow["jobs"].items()]
    except (yaml.YAMLError, LookupError, TypeError, AttributeError):
        return [Job(file, "every job", True, [], ["YAML that could not be read"])]


def _judges_changes(on: Any) -> bool:
    events = on if isinstance(on, dict) else dict.fromkeys([on] if isinstance(on, str) else on, "")
    filters = events.get("push") or {}
    only_tags = "tags" in filters and not any(key.startswith("branches") for key in filters)
    is_called = bool({"pull_request", "workflow_call"} & events.keys())
    return is_called or ("push" in events and not only_tags)


def _job(file: str, name: str, job: Data, judges_changes: bool) -> Job:
    strategy = job.get("strategy")
    matrix = strategy.get("matrix") if isinstance(strategy, dict) else None
    matrix = matrix if isinstance(matrix, dict) else {}
    steps = job.get("steps", [])
    uses = [each["uses"].partition("@")[0] for each in [job, *steps] if "uses" in each]
    needs = [each for each in uses if each not in _AS_COMMAND and not _PLUMBING.fullmatch(each)]
    needs += [key for key in ("services", "container") if key in job]
    if "defaults" in job and "working-directory" in job["defaults"].get("run", {}):
        needs.append("working-directory")
    needs += [key for step in steps for key in ("working-directory",) if key in step]
    excluded = [
        (python, system)
        for entry in _entries(matrix, "exclude")
        if len(entry) == 2 and (python := _python(entry)) and (system := _system(str(entry)))
    ]
    legs = [_leg(job, values) for values in _combinations(matrix)]
    is_conditional = bool(_ON_AN_EVENT.search(job.get("if", "")))
    needs = list(dict.fromkeys(needs))
    return Job(file, name, judges_changes, legs, needs, excluded, is_conditional)


def _entries(matrix: Data, key: str) -> list[Data]:
    """A key whose value is an expression gives none: only GitHub can work that out."""
    return matrix[key] if isinstance(matrix.get(key), list) else []


def _combinations(matrix: Data) -> list[dict[str, Any]]:
    """The entries of a matrix, as GitHub expands it."""
    axes = {key: _entries(matrix, key) for key in matrix if key not in ("include", "exclude")}
    axes = {key: values for key, values in axes.items() if values}
    product = (dict(zip(axes, values)) for values in itertools.product(*axes.values()) if axes)
    originals = [
        entry
        for entry in itertools.islice(product, 4 * _MOST_LEGS)
        if not any(_agrees(entry, unwanted, unwanted) for unwanted in _entries(matrix, "exclude"))
    ]
    added = []
    for extra in _entries(matrix, "include"):
        fitting = [entry for entry in originals if _agrees(entry, extra, axes)]
        for entry in fitting:
            entry.update(extra)
        if not fitting:
            added.append(dict(extra))
    return [*originals, *added] or [{}]


def _agrees(entry: Data, other: Data, keys: Data) -> bool:
    return all(entry.get(key) == other[key] for key in keys if key in other)


def _leg(job: Data, values: Data) -> Leg:
    flat = dict(_flattened(values))

    def fill(text: object) -> str:
        return _MATRIX_VALUE.sub(lambda found: flat.get(found[1], found[2] or found[0]), str(text))

    commands, conditional, may_run, python = [], [], [], _python(flat)
    for step in job.get("steps", []):
        action = step.get("uses", "").partition("@")[0]
        if "setup-" in action:
            python = pythons.named(fill(step.get("with", {}).get("python-version"))) or python
        text = fill(step.get("run") or _AS_COMMAND.get(action, ""))
        is_shell = step.get("shell", "bash").startswith(("bash", "sh"))
        found = shell.parse(text) if is_shell else [Command((step["shell"],), is_plain=False)]
        tables = [each["env"] for each in (job, step) if isinstance(each.get("env"), dict)]
        variables = {name: fill(value) for table in tables for name, value in table.items()}
        found = [Command(c.words, {**variables, **c.variables}, c.is_plain) for c in found]
        commands += found
        conditional += [] if _HARMLESS_CONDITION.fullmatch(step.get("if", "")) else found
        may_run += [] if conditions.is_false(step.get("if", ""), flat) else found
    not_run = [each for each in commands if each not in may_run]
    others = [
        re.sub(r"[-_]?version$", "", key) + value if value[:1].isdigit() else value
        for key, value in flat.items()
        if not (_python({key: value}) or _system(value) or key == "name")
    ]
    system = _system(fill(job.get("runs-on"))) or _system(str(values)) or "linux"
    return Leg(python, system, "-".join(others), commands, conditional, not_run)


def _flattened(values: Data, prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, str(value)


def _python(values: Data) -> str | None:
    named = (pythons.named(value) for key, value in values.items() if _PYTHON_KEY.search(key))
    return next(filter(None, named), None)


def _system(runner: str) -> str | None:
    return next((name for name, words in _SYSTEMS.items() if re.search(words, runner, re.I)), None)
