# SPDX-License-Identifier: Apache-2.0
"""Types, by mypy in the project's environment."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wheelgate.errors import Refusal
from wheelgate.host.interpreters import active_python
from wheelgate.host.process import Completed
from wheelgate.report.rules import Problem
from wheelgate_ci.sanity import tools
from wheelgate_ci.sanity.registry import check
from wheelgate_ci.sanity.repository import Repository
from wheelgate_ci.testing.environment import project_environment

_TESTS = r"(^|/)(tests?/|conftest\.py$)"


def _mypy(repository: Repository) -> Completed:
    sources = repository.sources()
    tools.require("mypy")
    excluded = set(repository.files) - set(repository.included(repository.files))
    patterns = [_TESTS, *(f"^{re.escape(name)}$" for name in excluded if name.endswith(".py"))]
    options = ["--output=json", f"--cache-dir={tools.cache(repository, 'mypy')}"]
    options += [f"--exclude={pattern}" for pattern in sorted(patterns)]
    variables = {}
    if any(source.is_in_namespace for source in sources):
        # Left to itself, mypy names a module after the folders that have an __init__.py.
        options.append("--explicit-package-bases")
        roots = [str(source.import_root) for source in sources]
        variables["MYPYPATH"] = os.pathsep.join(filter(None, [*roots, os.getenv("MYPYPATH")]))
    paths = [repository.relative(source.path) for source in sources]
    with _project_python(repository) as python:
        options.append(f"--python-executable={python}")
        return tools.run(repository, "mypy", "mypy", *options, "--", *paths, **variables)


@contextmanager
def _project_python(repository: Repository) -> Iterator[Path]:
    if repository.isolated:
        with project_environment(repository.settings) as environment:
            yield environment.python
    else:
        yield active_python()


@check("types", _mypy)
def types(done: Completed) -> Iterator[Problem]:
    """The source, but not the tests, passes mypy.

    mypy reads the project's own configuration, and is as strict as that says. It finds
    dependencies in `VIRTUAL_ENV`, else in the first `python` on PATH.
    """
    diagnostics = [json.loads(line) for line in done.text.splitlines() if line.startswith("{")]
    errors = [each for each in diagnostics if each["severity"] == "error"]
    for each in errors:
        message = f"{each['message']} [{each['code']}]"
        path, line = each["file"].replace(os.sep, "/"), max(each["line"], 0) or None
        yield Problem(message, path, line, hint=each["hint"] or "")
    if not done.ok and not errors:
        raise Refusal(done.failure("mypy"))
