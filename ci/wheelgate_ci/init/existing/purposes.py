# SPDX-License-Identifier: Apache-2.0
"""Tells what a command is for. One that is not known here is taken for a check of its own."""

from __future__ import annotations

import re
from collections.abc import Sequence
from enum import Enum, auto

from wheelgate_ci.init.existing.shell import Command


class Purpose(Enum):
    #: It judges nothing and changes no dependency, like `echo`.
    NOTHING = auto()
    #: It arranges files or variables for the commands that follow, like `cp`.
    ARRANGE = auto()
    INSTALL = auto()
    #: It changes what the tests run on in a way that no setting can, like `apt-get install`.
    PREPARE = auto()
    TESTS = auto()
    COVERAGE = auto()
    BUILD = auto()
    PUBLISH = auto()
    TOX = auto()
    NOX = auto()
    OTHER = auto()


# Each pattern is matched with the start of a command, after `unwrap`. The first that fits counts.
_PATTERNS = {
    Purpose.NOTHING: r"\S+ (--version|-V)$|echo|printf|ls|pwd|cat|set|exit|env$|source|\."
    r"|\[\[?|true|which|uv (python|cache)|(uv )?pip (list|freeze|show|cache)"
    r"|poetry (config|env)",
    Purpose.ARRANGE: r"mv|cp|mkdir|rm|tar|export|(uv )?venv|virtualenv",
    Purpose.INSTALL: r"(uv )?pip install|pipx install|uv (sync|tool install)"
    r"|(poetry|pdm) (install|sync)|flit install",
    Purpose.TESTS: r"pytest|py\.test|unittest|(django|django-admin|manage\.py) test"
    r"|run_?tests?\.py",
    Purpose.COVERAGE: r"coverage (combine|erase|html|json|lcov|report|xml)|codecov|coveralls"
    r"|diff-cover",
    Purpose.BUILD: r"build|pyproject-build|(uv|poetry|flit|hatch|pdm) build|twine check"
    r"|check-wheel-contents|setup\.py (sdist|bdist_wheel)",
    Purpose.PUBLISH: r"(twine|maturin) upload|(uv|poetry|flit|hatch|pdm|maturin) publish",
    Purpose.PREPARE: r"(uv )?pip uninstall|setup\.py|sudo|apt(-get)?|brew|choco|conda|(micro)?mamba"
    r"|npm|docker|curl|wget|git|gh|cd",
    Purpose.TOX: "tox",
    Purpose.NOX: "nox",
}
_LAUNCHERS = [
    *(("uv", "run"), ("uv", "tool", "run"), ("uvx",), ("pipx", "run")),
    *(("poetry", "run"), ("pdm", "run"), ("coverage", "run")),
]
#: The options of the launchers above, and of Python, that take the next word as their value.
_WITH_VALUE = {
    *("--group", "--only-group", "--no-group", "--extra", "--with", "--from", "--package", "-w"),
    *("--python", "--resolution", "--prerelease", "--spec", "--with-requirements", "-W", "-X"),
    *("--source", "--rcfile", "--omit", "--include", "--data-file", "--context", "--concurrency"),
}
_PYTHON = re.compile(r"(python|pypy)[\d.]*")
# pytest's options that shape its report, or that wheelgate sets itself.
_REPORTING = re.compile(r"-(v+|q+)|--(verbose|quiet|no-cov.*|cov-branch|cov-append)")
_REPORTING_WITH_VALUE = re.compile(r"--(cov.*|junit-?xml|basetemp|tb|durations|color)")


def unwrap(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """The real program with its arguments, and the options of the Python that starts it.

    `uv run python -W error -m pytest -x` gives `pytest -x` and `-W error`. A script keeps its path.
    """
    rest = list(words)
    python_options: list[str] = []
    while rest:
        name = _program(rest[0])
        if name == "timeout" and len(rest) > 2 and rest[1][:1].isdigit():
            rest = rest[2:]
            continue
        launcher = next((each for each in _LAUNCHERS if (name, *rest[1:])[: len(each)] == each), ())
        is_python = bool(_PYTHON.fullmatch(name))
        if not (launcher or is_python):
            return [rest[0] if name.endswith(".py") else name, *rest[1:]], python_options
        options, inner = _leading_options(rest[len(launcher) or 1 :], launcher)
        if not inner or (is_python and any(re.fullmatch(r"-\w*c", each) for each in options)):
            return [name, *rest[1:]], python_options
        if is_python:
            python_options += [re.sub(r"^(-[A-Za-z]+)m$", r"\1", o) for o in options if o != "-m"]
        rest = inner
    return rest, python_options


def _program(word: str) -> str:
    """`pip` for `venv/bin/pip`, `${PREFIX}pip` and `$PIP`."""
    if re.fullmatch(r"\$\{?(PIP|PYTHON)\}?", word):
        return word.strip("${}").lower()
    return re.sub(r"^(.*[/\\]|\$\{\w+\})|\.exe$|(?<=^pip)3$", "", word)


def _leading_options(words: list[str], launcher: tuple[str, ...]) -> tuple[list[str], list[str]]:
    # To coverage `-p` means parallel, and to uv the Python.
    with_value = _WITH_VALUE | ({"-p"} if launcher[:1] != ("coverage",) else set())
    end = 0
    while end < len(words) and words[end].startswith("-"):
        end += 2 if words[end] in with_value else 1
    return words[:end], words[end:]


def purpose(command: Command) -> Purpose:
    program, *arguments = unwrap(command.words)[0]
    line = " ".join([_program(program), *arguments])
    found = (each for each, pattern in _PATTERNS.items() if re.match(rf"({pattern})( |$)", line))
    return next(found, Purpose.OTHER)


def for_a_cell(command: Command) -> tuple[str, ...]:
    """A test command as `tests.command` should have it: without coverage or other reporting."""
    (program, *arguments), options = unwrap(command.words)
    if program.endswith(".py"):
        return ("python", *options, program.removeprefix("./"), *arguments)
    module = {"py.test": "pytest", "django-admin": "django"}.get(program, program)
    if module == "pytest":
        arguments = _without_reporting(arguments)
    return ("python", *options, "-m", module, *arguments)


def _without_reporting(arguments: list[str]) -> list[str]:
    kept, skips_value = [], False
    for word in arguments:
        option, has_value, _ = word.partition("=")
        is_value, skips_value = skips_value and not word.startswith("-"), False
        if _REPORTING.fullmatch(option) or is_value:
            continue
        if _REPORTING_WITH_VALUE.fullmatch(option):
            skips_value = not has_value
        else:
            kept.append(word)
    return kept


def values_of(words: Sequence[str], *options: str) -> list[str]:
    """The values of these options, whether written `--name value` or `--name=value`."""
    split = [part for w in words for part in (w.split("=", 1) if w.startswith("--") else [w])]
    return [value for option, value in zip(split, split[1:]) if option in options]
