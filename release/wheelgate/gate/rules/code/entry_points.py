# SPDX-License-Identifier: Apache-2.0
"""Entry points, against the code that they name."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from wheelgate.dist.layout import is_accessory
from wheelgate.dist.wheel import SCRIPT_GROUPS, EntryPoint
from wheelgate.gate.code.program import Program
from wheelgate.gate.rules.code.imports import INCLUDE
from wheelgate.gate.rules.sets import CODE, Code, error_if, listing
from wheelgate.report.rules import Problem
from wheelgate.scanning import stdlib
from wheelgate.scanning.imports import in_statement
from wheelgate.scanning.outline import FUNCTIONS

rule = CODE.rule

_MOST_ALIASES = 10


@rule("script-target")
def script_target(code: Code) -> Iterator[Problem]:
    """The module and the object that each entry point names exist.

    Usually one was renamed. For a plugin, this is a warning unless its module is gone, and is no
    test.
    """
    program = code.program
    for entry in code.wheel.valid_entry_points:
        name = entry.attribute.partition(".")[0]
        is_script = entry.group in SCRIPT_GROUPS
        top = entry.module.partition(".")[0]
        nowhere = not (
            program.owns(entry.module) or top in stdlib.MODULES or code.wheel.metadata.requirements
        )
        said = f"{entry.name} = {entry.value} in [{entry.group}]"
        path = code.wheel.info("entry_points.txt")
        if _is_dotted_attribute(program, entry) and not is_script:
            continue
        if program.lacks(entry.module) or (nowhere and is_script):
            is_test = is_accessory(f"{entry.module.replace('.', '/')}.py")
            severity = error_if(is_script or (entry.attribute and not is_test))
            yield Problem(
                f"{said}: {entry.module} is not in the wheel", path, None, INCLUDE, severity
            )
        elif name and not _takes_nothing(program, entry) and program.lacks_name(entry.module, name):
            message = f"{said}: {program.path(entry.module)} defines no {name}"
            yield Problem(message, path, None, "correct the name", error_if(is_script))


def _takes_nothing(program: Program, entry: EntryPoint) -> bool:
    """Whether the text shows a plain `def main():`, which saves parsing a large module."""
    source = f"\n{program.source(entry.module)}"
    return source.count(f"def {entry.attribute}(") == 1 and f"\ndef {entry.attribute}()" in source


def _is_dotted_attribute(program: Program, entry: EntryPoint) -> bool:
    """Some hosts, such as fsspec, take `package.Class` in place of `package:Class`."""
    parent, _, name = entry.module.rpartition(".")
    return not entry.attribute and name[:1].isupper() and program.has_word(parent, name)


@rule("script-call")
def script_call(code: Code) -> Iterator[Problem]:
    """The function of each script can be called with no arguments, as its launcher does.

    Usually it was written as `main(argv)`, or made `async`. A function with a decorator, such as
    click's, is not judged, since the decorator may supply the arguments.
    """
    for entry in code.wheel.scripts:
        if _takes_nothing(code.program, entry):
            continue
        module, node = _definition(code.program, entry.module, entry.attribute)
        said, path = f"the script {entry.name} = {entry.value}", code.program.path(module)
        if isinstance(node, ast.AsyncFunctionDef) and not node.decorator_list:
            message = f"{said} is an async function, which nothing awaits"
            yield Problem(
                message, path, node.lineno, "name a function that calls asyncio.run on it"
            )
        elif node and (needed := _required_arguments(node)):
            message = f"{said} is called with no arguments, but needs {listing(needed)}"
            yield Problem(message, path, node.lineno, "give them defaults, and read sys.argv")


def _definition(program: Program, module: str, name: str) -> tuple[str, ast.stmt | None]:
    """Where a global name is defined, through imports and aliases. None unless that is certain."""
    for _ in range(_MOST_ALIASES):
        outline = program.outline(module) if program.has_source(module) else None
        bindings = outline.bindings.get(name, []) if outline else []
        if not outline or len(bindings) != 1 or "*" in outline.bindings:
            break
        node = bindings[0]
        if isinstance(node, (*FUNCTIONS, ast.ClassDef)):
            return module, node
        if isinstance(node, ast.ImportFrom):
            name = next(each.name for each in node.names if (each.asname or each.name) == name)
            module = "".join(each.module for each in in_statement(node, program.package_of(module)))
            continue
        assignments = [each for each in outline.run_on_import if isinstance(each, ast.Assign)]
        value = next((each.value for each in assignments if node in each.targets), None)
        if not isinstance(value, ast.Name):
            break
        name = value.id
    return module, None


def _required_arguments(node: ast.stmt, skip: int = 0) -> list[str]:
    """The parameters without a default. For a class, those of its own `__init__` after `self`."""
    if isinstance(node, ast.ClassDef) and not node.decorator_list and not node.keywords:
        methods = [each for each in node.body if getattr(each, "name", "") == "__init__"]
        return _required_arguments(methods[-1], skip=1) if methods else []
    if not isinstance(node, ast.FunctionDef) or node.decorator_list:
        return []
    arguments = node.args
    positional = [*arguments.posonlyargs, *arguments.args]
    required = positional[skip : len(positional) - len(arguments.defaults)]
    keywords = zip(arguments.kwonlyargs, arguments.kw_defaults)
    return [each.arg for each in (*required, *(each for each, default in keywords if not default))]
