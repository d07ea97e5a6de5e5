# SPDX-License-Identifier: Apache-2.0
"""A wheel's code, against the Pythons that it claims."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from packaging.requirements import Requirement

from wheelgate.gate.code import language
from wheelgate.gate.code.program import Reach
from wheelgate.gate.code.suppliers import alike, suppliers
from wheelgate.gate.rules.code.imports import AT_IMPORT, confirmed
from wheelgate.gate.rules.sets import CODE, Code, error_if
from wheelgate.report.findings import WARNING
from wheelgate.report.rules import Problem, Skip, Verdict
from wheelgate.scanning import stdlib
from wheelgate.scanning.imports import Import, When, lineage

rule = CODE.rule

_TESTS_THE_VERSION = re.compile(r"version_info|\bPY3\d+")
_NO_CLAIM = Skip("the wheel names no oldest Python")


@rule("syntax")
def syntax(code: Code) -> Iterator[Verdict]:
    """Each module is valid Python. Tests, templates and other data are not judged.

    It is an error when importing the package, or starting a script, is sure to fail.
    """
    program = code.program
    if code.wheel.is_for_python_2:
        yield Skip("the wheel is for Python 2")
        return
    for module, line, message in _first_of_each(code.lint.invalid):
        reach = program.reach[module]
        if reach is not Reach.GUARDED and not (program.source(module) and program.outline(module)):
            severity = error_if(reach is Reach.ALWAYS)
            hint = "correct it, or leave it out"
            yield Problem(f"invalid syntax: {message}", program.path(module), line, hint, severity)


@rule("syntax-too-new")
def syntax_too_new(code: Code) -> Iterator[Verdict]:
    """The oldest Python that the wheel claims can parse each module.

    A module that is imported only under a guard is exempt. Before 3.7, the grammar of 3.7 is used.
    """
    if not code.wheel.oldest_minor:
        yield _NO_CLAIM
        return
    for module, line, message in _first_of_each(code.lint.too_new):
        if code.program.reach[module] is not Reach.GUARDED:
            yield _too_new(code, module, line, message)


@rule("typing-too-new")
def typing_too_new(code: Code) -> Iterator[Verdict]:
    """No `X | Y` before 3.10, and no `list[X]` before 3.9, is evaluated on import.

    `from __future__ import annotations` mends an annotation, but not an alias or a base class.
    """
    oldest = code.wheel.oldest_minor
    if not oldest:
        yield _NO_CLAIM
        return
    for module in sorted(code.lint.suspects):
        if code.program.reach[module] is Reach.GUARDED:
            continue
        outline = code.program.outline(module)
        uses = language.new_type_expressions(outline) if outline else ()
        for node, since in [use for use in uses if use[1] > oldest][:1]:
            message = (
                f"`{ast.unparse(node):.80}` is evaluated on import, and needs Python 3.{since}"
            )
            yield _too_new(code, module, node.lineno, message)


@rule("stdlib-too-new")
def stdlib_too_new(code: Code) -> Iterator[Verdict]:
    """The oldest claimed Python has each standard module, and well-known name, that is imported.

    Guard the import with `sys.version_info` and require a backport, or raise requires-python.
    """
    oldest, program = code.wheel.oldest_minor, code.program
    if not oldest:
        yield _NO_CLAIM
        return
    newer = {name: since for name, since in stdlib.ADDED.items() if since > oldest}

    def too_new(each: Import) -> list[tuple[str, int]]:
        return [] if each.when is When.GUARDED else _unsupplied(code, newer, each)

    for module in program.modules(Reach.ON_CALL):
        for each in confirmed(program, module, too_new):
            if isinstance(each, Skip):
                yield each
                continue
            # The callers of a function may test the version, if its module does so anywhere.
            if each.when is When.ON_CALL and program.matches(module, _TESTS_THE_VERSION):
                continue
            for name, since in too_new(each):
                # Nor is it news where a function's documentation asks for that Python.
                if each.when is When.ON_CALL and program.has_word(module, f"Python 3.{since}+"):
                    continue
                message = f"imports {name}, which is new in Python 3.{since}"
                yield _too_new(code, module, each.line, message, lazy=each.when not in AT_IMPORT)
        for line, name in _attributes(code, module, newer):
            yield _too_new(
                code, module, line, f"uses {name}, which is new in Python 3.{newer[name]}"
            )


@rule("stdlib-removed", severity=WARNING)
def stdlib_removed(code: Code) -> Iterator[Verdict]:
    """Importing the package needs no standard module that a claimed Python has dropped.

    It is an error where a classifier or the oldest claimed version names such a Python.
    """
    wheel, program = code.wheel, code.program
    gone = {name: at for name, at in stdlib.REMOVED.items() if at <= max(wheel.minors, default=0)}
    named = max(
        [wheel.oldest_minor or 0, *set(wheel.metadata.classified_minors) & set(wheel.minors)]
    )

    def removed(each: Import) -> list[tuple[str, int]]:
        return _unsupplied(code, gone, each) if each.when is When.ON_IMPORT else []

    for module in program.modules(Reach.ALWAYS):
        for each in confirmed(program, module, removed):
            if isinstance(each, Skip):
                yield each
                continue
            for name, at in removed(each):
                message = f"imports {name}, which Python 3.{at} removed"
                hint = "replace it, or require a package that brings it back"
                severity = error_if(at <= named)
                yield Problem(message, program.path(module), each.line, hint, severity)


def _unsupplied(code: Code, table: dict[str, int], each: Import) -> list[tuple[str, int]]:
    """The names in `table` that an import needs, unless the wheel has or requires a backport."""
    top = each.module.partition(".")[0]
    if top not in stdlib.MODULES or top in code.program.layout.modules:
        return []
    found = dict(filter(None, (stdlib.first_among(table, name) for name in each.targets)))
    # tomli is no supplier of tomllib, nor importlib-metadata of importlib.metadata.
    if top in found:
        itself = Requirement(code.wheel.filename.name)
        backports = suppliers(top, [itself, *code.wheel.metadata.requirements])
        named = rf"{top}([-_.]?backport)?"
        if any(top in stdlib.REMOVED or re.fullmatch(named, b.name.lower()) for b in backports):
            return []
    return list(found.items())


def _attributes(code: Code, module: str, newer: dict[str, int]) -> Iterator[tuple[int, str]]:
    """Uses such as `typing.Self` that an import evaluates."""
    imported = {each.module for each in code.program.likely_imports(module) if not each.names}
    names = [name for name in newer if name.rpartition(".")[0] in imported]
    source = code.program.source(module) if names else ""
    outline = code.program.outline(module) if any(name in source for name in names) else None
    for expression, _ in language.evaluated(outline) if outline else ():
        for node in language.parts(expression):
            if isinstance(node, ast.Attribute) and ast.unparse(node) in names:
                yield node.lineno, ast.unparse(node)


def _too_new(code: Code, module: str, line: int, what: str, lazy: bool = False) -> Problem:
    wheel = code.wheel
    is_used = code.program.is_used(module) and not _is_optional(code, module)
    certain = wheel.declares_python and is_used and not lazy
    severity = error_if(certain)
    message = f"{what}; the wheel claims Python 3.{wheel.oldest_minor}"
    hint = "raise requires-python, or write it for the older Python"
    return Problem(message, code.program.path(module), line, hint, severity)


def _is_optional(code: Code, module: str) -> bool:
    """Whether the module serves an optional library, which may itself need a newer Python."""
    program, dependencies = code.program, code.wheel.metadata.dependencies
    parts = [name for name in lineage(module) if program.reach.get(name) is not Reach.ALWAYS]
    return any(
        each.module.partition(".")[0] not in stdlib.MODULES
        and (name != module or each.when is When.ON_IMPORT or _is_named_for(module, each))
        and not (program.owns(each.module) or suppliers(each.module, dependencies))
        for name in parts
        for each in program.likely_imports(name)
    )


def _is_named_for(module: str, each: Import) -> bool:
    return alike(module.rpartition(".")[2], each.module.partition(".")[0])


def _first_of_each(flaws: list[language.Flaw]) -> list[language.Flaw]:
    return sorted({flaw.module: flaw for flaw in sorted(flaws, reverse=True)}.values())
