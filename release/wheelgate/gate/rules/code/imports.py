# SPDX-License-Identifier: Apache-2.0
"""What a wheel's code imports from its own packages, against what the wheel has."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from wheelgate.gate.code.program import FOR_GPUS, Program, Reach
from wheelgate.gate.code.suppliers import alike
from wheelgate.gate.rules.sets import CODE, Code, error_if
from wheelgate.report.rules import Problem, Skip, Verdict
from wheelgate.scanning.imports import Import, When

rule = CODE.rule

AT_IMPORT = (When.ON_IMPORT, When.ON_OLDEST)
INCLUDE = "make the build backend include it: list subpackages, or let it find them"


def confirmed(
    program: Program, module: str, wanted: Callable[[Import], object]
) -> Iterator[Import | Skip]:
    """A module's imports that are `wanted`. It is parsed only if the quick search finds one."""
    # What looks guarded to the search may be under any condition inside a function.
    likely = program.likely_imports(module)
    unguarded = (each._replace(when=When.ON_CALL) for each in likely if each.when is When.GUARDED)
    if any(map(wanted, likely)) or any(map(wanted, unguarded)):
        outline = program.outline(module)
        if outline:
            yield from filter(wanted, outline.imports)
        else:
            yield Skip(f"this Python cannot parse {program.path(module)}")


@rule("missing-module")
def missing_module(code: Code) -> Iterator[Verdict]:
    """Each of the wheel's own modules that its code imports is in the wheel, even for lazy imports.

    A subpackage is usually left out by a fixed list of packages, or for want of an `__init__.py`.
    It is an error when importing the package, or starting a script, is sure to fail.
    """
    program = code.program
    # A module that many others import is one fault, reported where it hurts most.
    reported: set[str] = set()
    for module in sorted(program.modules(Reach.ON_CALL), key=lambda name: -program.reach[name]):

        def absent(each: Import, importer: str = module) -> list[str]:
            return [] if each.when is When.GUARDED else _absent(program, importer, each)

        for each in confirmed(program, module, absent):
            if isinstance(each, Skip):
                yield each
                continue
            names = [name for name in absent(each) if not _may_come_from_elsewhere(code, name)]
            certain = each.when in AT_IMPORT and program.reach[module] is Reach.ALWAYS
            for name in names:
                if not certain and (name in reported or _is_for_another_build(code, name)):
                    continue
                reported.add(name)
                message = f"imports {name}, which is not in the wheel"
                severity = error_if(certain)
                yield Problem(message, program.path(module), each.line, INCLUDE, severity)


def _absent(program: Program, importer: str, each: Import) -> list[str]:
    if program.lacks(each.module):
        return [each.module]
    if each.module not in program.layout.packages:
        return []
    # Elsewhere, a name that the package's text has at all is taken to be defined there.
    unseen = [
        name
        for name in each.names
        if name != "*" and (importer == each.module or not program.has_word(each.module, name))
    ]
    return [f"{each.module}.{name}" for name in unseen if program.lacks_name(each.module, name)]


def _is_for_another_build(code: Code, module: str) -> bool:
    """Like `demo._cuda`, or `demo._cffi` in a platform wheel that requires cffi only on PyPy."""
    if code.wheel.is_pure or not module.rpartition(".")[2].startswith("_"):
        return False
    conditional = {each.name for each in code.wheel.metadata.dependencies if each.marker}
    return bool(FOR_GPUS.search(module)) or module.rpartition("._")[2] in conditional


def _may_come_from_elsewhere(code: Code, module: str) -> bool:
    """Some projects split one package over several distributions, named for its parts."""
    top, *below = module.split(".")
    names = [each.name for each in code.wheel.metadata.requirements]
    return any(alike(top, name) and any(alike(part, name) for part in below) for name in names)
