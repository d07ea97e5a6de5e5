# SPDX-License-Identifier: Apache-2.0
"""Lint and format, by the project's own version of ruff with the project's own configuration."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from wheelgate.errors import Refusal
from wheelgate.host.process import Completed
from wheelgate.report.rules import Problem, Verdict
from wheelgate_ci.sanity import declared, tools
from wheelgate_ci.sanity.checkout import Checkout, NotApplicable
from wheelgate_ci.sanity.registry import check, left_out

_FIX_HINT = "run `wheelgate sanity --fix`"
# A Windows command line holds 32,767 characters, and older versions read no file of arguments.
_CHARACTERS_AT_ONCE = 24_000
# Replaces `exclude`, whose default has `dist` and the like at any depth. `extend-exclude` stays.
_WITHOUT_EXCLUDE = "--exclude=/"
_HOOKS = {"check": ("ruff", "ruff-check"), "format": ("ruff-format",)}
_DIFF = re.compile(r"^--- (.+?)(?::cell \d+)?\r?\n\+\+\+ .*\n@@ -(\d+)", re.MULTILINE)
_UNPARSED = re.compile(r"^error: Failed to parse (.+?):(?:cell \d+:)?(\d+):\d+: (.*)", re.MULTILINE)


@dataclass(frozen=True)
class RuffRun:
    checkout: Checkout
    done: list[Completed]
    #: The source files that the project's configuration keeps from ruff.
    excluded: list[str]


def _ruff(checkout: Checkout, *command: str) -> RuffRun:
    names = checkout.under_review("*.py", "*.pyi", "*.ipynb")
    # Given a file by name, ruff would read it even if the project's `include` does not have it.
    usual = _read_by_ruff(checkout, ["."]).intersection(names)
    usual -= declared.excluded_from_hooks(checkout.settings.project, _HOOKS[command[0]], usual)
    source = checkout.modules(checkout.sources(changed_or_not=True))
    dropped = [name for name in names if name in source and name not in usual]
    # ruff's defaults are meant for build output. A package `demo.dist` is source like any other.
    by_default = set(dropped) - _read_by_ruff(checkout, dropped, "--isolated")
    regained = _read_by_ruff(checkout, sorted(by_default), _WITHOUT_EXCLUDE)
    if not (usual or regained):
        raise NotApplicable("ruff's configuration excludes every file under review")
    done = _run(checkout, command, sorted(usual))
    done += _run(checkout, [*command, _WITHOUT_EXCLUDE], sorted(regained))
    return RuffRun(checkout, done, [name for name in dropped if name not in regained])


def _read_by_ruff(checkout: Checkout, names: Sequence[str], *options: str) -> set[str]:
    runs = _run(checkout, ["check", "--show-files", *options], names)
    lines = (line for done in runs for line in done.require("ruff").text.splitlines())
    return set(map(checkout.relative, lines))


def _run(checkout: Checkout, command: Sequence[str], names: Sequence[str]) -> list[Completed]:
    python = checkout.environments.python_with("ruff")
    variables = {"RUFF_CACHE_DIR": str(tools.cache(checkout, "ruff"))}
    step, options = " ".join(["ruff", *command[:2]]), [*command, "--force-exclude"]
    return [
        tools.run(checkout, step, "ruff", *options, *batch, python=python, variables=variables)
        for batch in _batches([f"./{name}" for name in names])
    ]


def _batches(names: Sequence[str]) -> Iterator[Sequence[str]]:
    start = size = 0
    for end, name in enumerate(names, 1):
        size += len(name) + 3
        if size > _CHARACTERS_AT_ONCE or end == len(names):
            yield names[start:end]
            start, size = end, 0


@check(
    "lint",
    lambda checkout: _ruff(checkout, "check", "--no-fix", "--no-fix-only", "--output-format=json"),
    fix=lambda checkout: _ruff(checkout, "check", "--fix"),
)
def lint(run: RuffRun) -> Iterator[Verdict]:
    """Every Python file, tests included, passes `ruff check`.

    The version and the rules are the project's own. Source files that its configuration excludes
    are listed as not checked. `--fix` applies ruff's safe fixes.
    """
    for done in run.done:
        has_no_file = done.ok and not done.stdout.strip()
        found: list[dict[str, Any]] = [] if has_no_file else tools.parsed(done, "ruff")
        for each in found:
            is_fixable = (each.get("fix") or {}).get("applicability") == "safe"
            yield Problem(
                f"{each['code']} {each['message']}",
                run.checkout.relative(each["filename"]),
                (each.get("location") or {}).get("row"),
                hint=_FIX_HINT if is_fixable else "",
            )
    yield from left_out(run.excluded, "by the project's configuration")


@check(
    "format",
    # Every version writes a diff in the same way, but only recent ones write JSON here.
    lambda checkout: _ruff(checkout, "format", "--diff"),
    fix=lambda checkout: _ruff(checkout, "format"),
)
def formatted(run: RuffRun) -> Iterator[Verdict]:
    """Every Python file, tests included, is as the project's version of `ruff format` writes it.

    `--fix` formats them.
    """
    for done in run.done:
        first_lines = dict(reversed(_DIFF.findall(done.text)))
        unparsed = _UNPARSED.findall(done.stderr.decode(errors="replace"))
        for name, line in sorted(first_lines.items()):
            path = run.checkout.relative(name)
            yield Problem("the file would be reformatted", path, int(line) or None, _FIX_HINT)
        for name, line, cause in unparsed:
            yield Problem(cause.strip(), run.checkout.relative(name), int(line))
        if not (done.ok or first_lines or unparsed):
            raise Refusal(done.failure("ruff"))
    yield from left_out(run.excluded, "by the project's configuration")
