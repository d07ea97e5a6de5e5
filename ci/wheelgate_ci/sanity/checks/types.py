# SPDX-License-Identifier: Apache-2.0
"""Types, by the project's own version of mypy, with the project's dependencies."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from wheelgate.errors import Refusal
from wheelgate.host.interpreters import active_python
from wheelgate.host.process import Completed
from wheelgate.report.rules import Problem, Verdict
from wheelgate_ci.sanity import mypy_settings, tools
from wheelgate_ci.sanity.checkout import Checkout
from wheelgate_ci.sanity.registry import check, left_out

# Plain text, which every version can write. JSON needs mypy 1.11.
_OUTPUT = ["--no-pretty", "--no-color-output", "--no-error-summary", "--show-error-codes"]
_LINE = re.compile(r"(?P<file>.+?)(:(?P<line>\d+)(:\d+)*)?: (?P<kind>error|note): (?P<text>.*)")
_NOXFILES = ("noxfile.py", "noxfile_wheelgate.py")
_TEST_FILE = re.compile(r"test_.*|.*_test\.py|tests\.py|conftest\.py")


@dataclass(frozen=True)
class MypyRun:
    done: Completed
    #: The source files that mypy was not given, by the reason.
    unread: dict[str, list[str]]


def _mypy(checkout: Checkout) -> MypyRun:
    section = mypy_settings.read(checkout.settings.project) or {}
    has_own_files = mypy_settings.names_its_files(section)
    sources = checkout.sources(changed_or_not=has_own_files)
    modules = checkout.modules(sources)
    tests = [] if has_own_files else _tests_among(list(modules))
    excluded = set(checkout.files) - set(checkout.included(checkout.files))
    # A noxfile is for nox's environment, not the project's.
    names = [*tests, *(name for name in excluded if name.endswith(".py")), *_NOXFILES]
    options = [*_OUTPUT, f"--cache-dir={tools.cache(checkout, 'mypy')}"]
    options += [f"--exclude={pattern}" for pattern in _patterns(checkout, names)]
    variables = {}
    if not has_own_files and any(source.is_in_namespace for source in sources):
        # Left to itself, mypy names a module after the folders that have an __init__.py.
        options.append("--explicit-package-bases")
        roots = [str(source.import_root) for source in sources]
        variables["MYPYPATH"] = os.pathsep.join(filter(None, [*roots, os.getenv("MYPYPATH")]))
    if checkout.environments.isolated:
        python = checkout.environments.of_project().python
    else:
        python = checkout.environments.python_with("mypy")
        options.append(f"--python-executable={active_python()}")
    paths = [] if has_own_files else ["--", *(checkout.relative(each.path) for each in sources)]
    done = tools.run(checkout, "mypy", "mypy", *options, *paths, python=python, variables=variables)
    uncovered = [n for n, module in modules.items() if not mypy_settings.covers(section, n, module)]
    return MypyRun(done, {"as tests": tests, "by mypy's configuration": uncovered})


def _tests_among(names: Sequence[str]) -> list[str]:
    """Test modules, and the helpers beside them in `tests`. A package `test` may well be public."""
    paths = list(map(PurePosixPath, names))
    modules = {path for path in paths if _TEST_FILE.fullmatch(path.name)}
    folders = {folder for path in modules for folder in path.parents if folder.name == "tests"}
    return [
        str(path)
        for path in paths
        if not folders.isdisjoint(path.parents)
        or path.name == "conftest.py"
        or (path in modules and "test" in path.parts)
    ]


def _patterns(checkout: Checkout, names: Sequence[str]) -> list[str]:
    """Patterns for these files, a whole folder at a time where it has no other Python file."""
    kept = {name for name in checkout.files if name.endswith((".py", ".pyi"))} - set(names)
    needed = {folder for name in kept for folder in PurePosixPath(name).parents}
    widest = {
        next(each for each in reversed([path, *path.parents][:-1]) if each not in needed)
        for path in map(PurePosixPath, names)
    }
    return sorted(f"^{re.escape(str(path))}(/|$)" for path in widest)


@check("types", _mypy)
def types(run: MypyRun) -> Iterator[Verdict]:
    """The project passes mypy: the `files` of its configuration, else its source without the tests.

    mypy runs in the version that the project pins, and is as strict as its configuration says.
    Source files that it was not given are listed as not checked. A note fails nothing.
    """
    lines = [found for found in map(_LINE.fullmatch, run.done.text.splitlines()) if found]
    errors = [each for each in lines if each["kind"] == "error"]
    notes = defaultdict(list)
    for note in (each for each in lines if each["kind"] == "note"):
        notes[note.group("file", "line")].append(note["text"])
    for error in errors:
        hint = "\n".join(notes[error.group("file", "line")])
        path, line = error["file"].replace(os.sep, "/"), int(error["line"] or 0) or None
        yield Problem(error["text"].replace("  [", " ["), path, line, hint)
    # Some versions exit with 1 for notes alone.
    has_only_notes = run.done.returncode == 1 and lines and not run.done.stderr.strip()
    if not (run.done.ok or errors or has_only_notes):
        raise Refusal(run.done.failure("mypy"))
    for reason, names in run.unread.items():
        yield from left_out(names, reason)
