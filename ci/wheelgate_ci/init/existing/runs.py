# SPDX-License-Identifier: Apache-2.0
"""The test runs that tox environments and workflow jobs make, in the terms of our settings."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from wheelgate.config.project import Project
from wheelgate_ci.init.existing import purposes, shell
from wheelgate_ci.init.existing.purposes import Purpose, purpose, values_of
from wheelgate_ci.init.existing.shell import Command
from wheelgate_ci.init.existing.tox import ROOT, SCRATCH, SITE, ToxEnvironment
from wheelgate_ci.init.existing.workflows import Leg

PYTEST = ("python", "-m", "pytest")

_BESIDE_TESTS = {Purpose.NOTHING, Purpose.INSTALL, Purpose.COVERAGE}
# wheelgate brings these itself, or does their work.
_NOT_FOR_TESTS = re.compile(
    r"pytest|(pip|wheel|uv|build|twine|poetry|flit|coverage|codecov|coveralls|nox|tox(-[\w-]+)?)"
    r"(?![\w-]).*|.*dist/.*\.(whl|tar\.gz)"
)
_TOOL_VARIABLES = re.compile(
    r"(COVERAGE|UV|PIP|TOX|POETRY|CODECOV).*|(FORCE|NO)_COLOR|PY_COLORS"
    r"|PYTHON(DONTWRITEBYTECODE|UNBUFFERED|PATH)?"
)
_READS_VARIABLE = re.compile(
    r"""(?:environ\.get\(|getenv\(|environ\[)\s*["'](\w+)["'](?!\] *=[^=])"""
)
_BUILD_SCRIPTS = ("setup.py", "hatch_build.py", "pdm_build.py")
_THE_PROJECT = re.compile(r"\./?(?:\[(.*)\])?")
_OPTIONS_WITH_VALUE = {
    *("-r", "--requirement", "-c", "--constraint", "--group", "--extra", "--resolution", "-p"),
    *("--python", "-i", "--index-url", "--extra-index-url", "-f", "--find-links", "--no-binary"),
    *("--only-binary", "--upgrade-strategy", "--prerelease", "-C", "--config-settings"),
}


@dataclass(frozen=True)
class Recipe:
    """How tests are run. The fields are the keys of `[tool.wheelgate.tests]`."""

    command: tuple[str, ...] = PYTEST
    groups: tuple[str, ...] = ()
    extras: tuple[str, ...] = ()
    requirements: tuple[str, ...] = ()
    with_: tuple[str, ...] = ()
    environment: tuple[tuple[str, str], ...] = ()
    resolution: str = ""


@dataclass(frozen=True)
class Run:
    #: What sets it apart from the other runs on its Python, such as `django52`.
    label: str
    recipe: Recipe
    #: None if it runs on any.
    python: str | None = None
    system: str | None = None


def of_tox(environment: ToxEnvironment, project: Project) -> Run | None:
    """None unless the environment runs the tests once, and does nothing else that matters."""
    commands = [leaf for c in environment.commands for leaf in shell.followed(c, project.root)]
    work = [each for each in commands if purpose(each) not in _BESIDE_TESTS]
    if len(work) != 1 or purpose(work[0]) is not Purpose.TESTS or environment.platform:
        return None
    command = _from_the_root(purposes.for_a_cell(work[0]), environment.folder, project)
    variables = _for_tests({**environment.variables, **work[0].variables}, project)
    if not work[0].is_plain or re.search(f"{SCRATCH}|{SITE}", str([command, variables])):
        return None
    resolution = "" if environment.resolution == "locked" else environment.resolution
    recipe = Recipe(command, tuple(environment.groups), tuple(environment.extras))
    recipe = replace(recipe, environment=variables, resolution=resolution)
    recipe = _with_arguments(recipe, installer_arguments(environment.deps))
    for each in commands:
        recipe = _after(recipe, each, project)
    return Run(environment.label, recipe, environment.python)


def of_leg(leg: Leg, project: Project) -> Iterator[Run]:
    """A run for each test command, with what has been installed by then."""
    recipe = Recipe()
    for step in (each for each in leg.commands if each not in leg.not_run):
        for each in shell.followed(step, project.root):
            if step not in leg.conditional:
                recipe = _after(recipe, each, project)
            if purpose(each) is Purpose.TESTS:
                command = tuple(word for word in purposes.for_a_cell(each) if "$" not in word)
                variables = _for_tests({**step.variables, **each.variables}, project)
                run = replace(recipe, command=command, environment=variables)
                label = "-".join(filter(None, [leg.label, recipe.resolution]))
                yield Run(label, run, leg.python, leg.system)


def changes_dependencies(command: Command, project: Project) -> bool:
    return _after(Recipe(), command, project) != Recipe()


def installer_arguments(lines: Sequence[str]) -> list[str]:
    """Lines of a requirements file as the words of a command."""
    words = []
    for line in (each.replace(f"{ROOT}/", "").replace(ROOT, ".") for each in lines):
        is_option = line.startswith("-")
        words += shlex.split(re.sub(r"^(-[rce])(?=\S)", r"\1 ", line)) if is_option else [line]
    return words


def _from_the_root(command: tuple[str, ...], folder: str, project: Project) -> tuple[str, ...]:
    """The command with paths that hold in the project's root, where cells run it."""
    below = folder.removeprefix(f"{ROOT}/") if folder.startswith(f"{ROOT}/") else ""
    words = []
    for word in command:
        if word.startswith(f"{SITE}/") and "pytest" in command:
            words += ["--pyargs", word.removeprefix(f"{SITE}/").strip("/").replace("/", ".")]
        elif below and (project.root / below / word).exists():
            words.append(f"{below}/{word}")
        else:
            words.append(word.replace(f"{ROOT}/", "").replace(ROOT, "."))
    if below and "pytest" in words and not any((project.root / word).exists() for word in words):
        words.append(below)
    return tuple(words)


def read_by_build(variables: Iterable[str], project: Project) -> list[str]:
    """Those that can change the wheel. A variant cannot set them, since cells share one build."""
    scripts = filter(Path.is_file, (project.root / name for name in _BUILD_SCRIPTS))
    texts = (script.read_text("utf-8-sig", "replace") for script in scripts)
    return sorted({name for text in texts for name in _READS_VARIABLE.findall(text)} & {*variables})


def _for_tests(variables: Mapping[str, str], project: Project) -> tuple[tuple[str, str], ...]:
    for_build = read_by_build(variables, project)
    return tuple(
        (name, value.replace(ROOT, "."))
        for name, value in sorted(variables.items())
        if "$" not in value and name not in for_build and not _TOOL_VARIABLES.fullmatch(name)
    )


def _after(recipe: Recipe, command: Command, project: Project) -> Recipe:
    """The recipe with whatever `command` installs, by pip or by uv."""
    words = purposes.unwrap(command.words)[0]
    if purpose(command) is Purpose.INSTALL and "pip" in words[:2]:
        return _with_arguments(recipe, words[words.index("install") + 1 :])
    is_uv_run = command.words[:2] == ("uv", "run") and purpose(command) is Purpose.TESTS
    if not (is_uv_run or command.words[:2] == ("uv", "sync")):
        return recipe
    options = ["--group", "--extra", "--resolution"]
    arguments = [word for o in options for v in values_of(command.words, o) for word in (o, v)]
    if "--all-extras" in command.words:
        arguments += [f".[{name}]" for name in project.table("project.optional-dependencies")]
    return _with_arguments(recipe, [*arguments, *values_of(command.words, "--with")])


def _with_arguments(recipe: Recipe, arguments: Sequence[str]) -> Recipe:
    """The recipe with what these arguments of `pip install` add."""
    extras, lines = values_of(arguments, "--extra"), []
    for previous, word in zip(["", *arguments], arguments):
        if word.startswith("-") or previous in _OPTIONS_WITH_VALUE or "$" in word:
            continue
        if project := _THE_PROJECT.fullmatch(word):
            extras += re.findall(r"[\w.-]+", project[1] or "")
        elif not _NOT_FOR_TESTS.fullmatch(word):
            lines.append(word)
    lines += [f"-c {file}" for file in values_of(arguments, "-c", "--constraint")]
    resolution = "prerelease" if "--pre" in arguments else recipe.resolution
    if any(each.startswith("lowest") for each in values_of(arguments, "--resolution")):
        resolution = "lowest"

    def joined(earlier: Sequence[str], later: Sequence[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(each for each in (*earlier, *later) if "$" not in each))

    return replace(
        recipe,
        groups=joined(recipe.groups, values_of(arguments, "--group")),
        extras=joined(recipe.extras, extras),
        requirements=joined(recipe.requirements, values_of(arguments, "-r", "--requirement")),
        with_=joined(recipe.with_, lines),
        resolution=resolution,
    )
