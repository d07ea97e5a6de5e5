# SPDX-License-Identifier: Apache-2.0
"""The tools that a project declares, and the versions that it holds them to."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import yaml
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from wheelgate.config.project import Project, parse_toml
from wheelgate.config.settings import Settings
from wheelgate.host import pins
from wheelgate_ci.sanity.settings import WITH
from wheelgate_ci.testing import groups as dependency_groups
from wheelgate_ci.testing.locks import locked_version

Lists = dict[str, list[Requirement]]

_REQUIREMENT_FILES = ("*requirements*.txt", "requirements/*.txt", "constraints*.txt")
# pre-commit's `autoupdate --freeze` keeps the version in a comment behind the commit.
_FROZEN = re.compile(r"(rev:\s*)\S+\s+#\s*(?:frozen:\s*)?(v?\d\S*)")


def requirement(settings: Settings, tool: str) -> Requirement | None:
    """What the project asks of `tool`: its first exact version, else its first range."""
    ranges = []
    for each in _mentions(settings, tool):
        if any(part.operator == "==" and "*" not in part.version for part in each.specifier):
            return each
        ranges += [each] if each.specifier else []
    return next(iter(ranges), None)


def _mentions(settings: Settings, tool: str) -> Iterator[Requirement]:
    project = settings.project
    yield from _named(tool, parsed(settings[WITH]))
    if tool == "ruff" and (required := _required_ruff(project)):
        yield from parsed([f"ruff=={required}" if required[0].isdigit() else f"ruff{required}"])
    if locked := locked_version(settings, tool):
        yield Requirement(f"{tool}=={locked}")
    for lists in (groups(project), extras(project), files(project)):
        yield from (each for listed in lists.values() for each in _named(tool, listed))
    yield from _named(tool, pre_commit(project, tool))


def pin(project: Project, tool: str) -> Requirement | None:
    """The version that wheelgate's constraints file has for `tool` on the running Python."""
    file = project.root / pins.FILE
    lines = file.read_text("utf-8-sig", "replace").splitlines() if file.is_file() else []
    return next(iter(_named(tool, parsed(lines))), None)


def _named(tool: str, requirements: Iterable[Requirement]) -> list[Requirement]:
    return [each for each in requirements if canonicalize_name(each.name) == tool]


def listing(tool: str, lists: Lists) -> list[str]:
    """The name of the shortest list that has `tool`, or nothing."""
    names = [name for name, listed in lists.items() if _named(tool, listed)]
    return sorted(names, key=lambda name: len(lists[name]))[:1]


def parsed(lines: object) -> list[Requirement]:
    """The lines that are requirements, and apply to the running Python."""
    found = []
    for line in lines if isinstance(lines, (list, tuple)) else ():
        with suppress(InvalidRequirement):
            found.append(Requirement(re.sub(r"\s+(#|--|\\).*", "", str(line))))
    return [each for each in found if not each.marker or each.marker.evaluate({"extra": ""})]


def groups(project: Project) -> Lists:
    """The dependency groups, with those of a workspace's root. Poetry's give only names."""
    by_poetry = dependency_groups.poetry_groups(project)
    return {
        name: parsed([*dependency_groups.requirements(project, [name]), *by_poetry.get(name, ())])
        for name in dependency_groups.names(project)
    }


def extras(project: Project) -> Lists:
    table = project.table("project.optional-dependencies")
    return {name: parsed(lines) for name, lines in table.items()}


def files(project: Project) -> Lists:
    paths = (path for pattern in _REQUIREMENT_FILES for path in sorted(project.root.glob(pattern)))
    return {
        path.relative_to(project.root).as_posix(): parsed(
            path.read_text("utf-8-sig", "replace").splitlines()
        )
        for path in paths
        if path.is_file()
    }


def _required_ruff(project: Project) -> str:
    for each in dependency_groups.owners(project):
        own = [each.root / name for name in (".ruff.toml", "ruff.toml")]
        tables = [parse_toml(file.read_bytes(), file.name) for file in own if file.is_file()]
        if table := next(iter(tables), each.table("tool.ruff")):
            return str(table.get("required-version", "")).strip()
    return ""


def pre_commit(project: Project, tool: str) -> list[Requirement]:
    """`tool` at the revision of its pre-commit hook, and the hook's additional dependencies."""
    for each in dependency_groups.owners(project):
        for source in _hook_sources(each):
            name = str(source.get("repo")).rstrip("/").removesuffix(".git").rpartition("/")[2]
            version = re.fullmatch(r"v?(\d+(\.\d+)+)", str(source.get("rev")))
            if version and re.fullmatch(rf"(mirrors-)?{tool}(-pre-commit(-mirror)?)?", name):
                hooks = (hook for hook in source.get("hooks", []) if isinstance(hook, dict))
                more = [line for hook in hooks for line in hook.get("additional_dependencies", [])]
                return parsed([f"{tool}=={version[1]}", *more])
    return []


def excluded_from_hooks(project: Project, ids: Collection[str], names: Iterable[str]) -> set[str]:
    """The files that pre-commit keeps from the hooks with these ids, if the project has one."""
    config = _pre_commit_config(project)
    hooks = [hook for source in _hook_sources(project) for hook in source.get("hooks", [])]
    hooks = [hook for hook in hooks if isinstance(hook, dict) and hook.get("id") in ids]
    patterns = [each["exclude"] for each in (config, *hooks) if hooks and each.get("exclude")]
    with suppress(re.error):
        return {name for name in names if any(re.search(each, name) for each in patterns)}
    return set()


def _hook_sources(project: Project) -> list[Mapping[str, Any]]:
    return [each for each in _pre_commit_config(project).get("repos", ()) if isinstance(each, dict)]


def _pre_commit_config(project: Project) -> Mapping[str, Any]:
    file = project.root / ".pre-commit-config.yaml"
    # pre-commit itself reports a file that is broken.
    with suppress(OSError, yaml.YAMLError):
        text = _FROZEN.sub(r"\1\2", file.read_text("utf-8-sig", "replace"))
        if isinstance(config := yaml.load(text, yaml.BaseLoader), dict):
            return config
    return {}
