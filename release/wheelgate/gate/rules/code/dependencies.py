# SPDX-License-Identifier: Apache-2.0
"""What a wheel's code imports from outside, against what the wheel requires."""

from __future__ import annotations

import re
from collections.abc import Iterator

from packaging.utils import canonicalize_name

from wheelgate.gate.code.program import Reach
from wheelgate.gate.code.suppliers import alike, brings, is_familiar, suppliers
from wheelgate.gate.rules.code.imports import AT_IMPORT, confirmed
from wheelgate.gate.rules.sets import CODE, Code, error_if, listing
from wheelgate.report.rules import Problem, Skip, Verdict
from wheelgate.scanning import stdlib
from wheelgate.scanning.imports import Import

# Where projects keep their code for other libraries, and for their own developers.
_INTEGRATIONS = re.compile(
    r"[._](adapters?|addons?|backends?|contrib|drivers?|engines?|ext(ensions?|ras?)?|integrations?"
    r"|plugins?|\w*hooks|platforms?|providers?|workers|test(ing|utils?)|scripts?|resources"
    r"|sphinx\w*|sandbox|generate|codegen)([._]|$)"
)
# Whoever imports a module that extends one of these tools has the tool.
_HOSTS = {"pytest", "sphinx", "docutils", "IPython", "mypy", "PyInstaller", "Cython", "hypothesis"}
_BUILD_TOOLS = re.compile(r"(^|[._])(build|setup|setuptools|distutils|pycc|commands?)([._]|$)")


@CODE.rule("undeclared-dependency")
def undeclared_dependency(code: Code) -> Iterator[Verdict]:
    """What a public module imports unconditionally is in the wheel, in Python, or required.

    It is an error where importing the package needs a module, and the wheel requires nothing that
    could bring it. Imports that are guarded or inside functions are fine. So, in a module that the
    package does not load by itself, is a library that an extra or a dependency brings, or one that
    is plainly optional: the module is named for it, lies among integrations, or the wheel guards
    the same import elsewhere. That last allowance ends where the baseline's module did without it.
    """
    program = code.program
    main = program.imported_by(program.layout.main_roots)
    scripts = program.imported_by(each.module for each in code.wheel.scripts)
    unexplained = _unexplained(code)
    for module in program.modules(Reach.PUBLIC):

        def undeclared(each: Import, importer: str = module) -> bool:
            if each.when not in AT_IMPORT or _is_supplied(code, each, importer in main):
                return False
            return not _is_excused(code, importer, each.top_level)

        seen = set()
        for each in confirmed(program, module, undeclared):
            if isinstance(each, Skip):
                yield each
            elif each.top_level not in seen:
                seen.add(each.top_level)
                vital = module in main or module in scripts
                yield _undeclared(code, module, each, unexplained, vital)


def _is_excused(code: Code, module: str, library: str) -> bool:
    """Whether `module` may import a library that the wheel does not require."""
    program = code.program
    # Cython's compiler takes `import cython` out of the extension that it makes.
    if library == "cython" and module in program.layout.compiled:
        return True
    # A plug-in is imported by the program that it extends.
    hosts = [each.group for each in code.wheel.valid_entry_points if each.module == module]
    if any(alike(library.strip("_"), group) for group in hosts):
        return True
    if program.reach[module] is Reach.ALWAYS:
        return False
    if code.installed and library in code.installed:
        return True
    return _is_optional(code, module, library) and not _is_new_need(code, module, library)


def _is_optional(code: Code, module: str, library: str) -> bool:
    below_top = module[len(module.partition(".")[0]) :]
    if library in _HOSTS or _INTEGRATIONS.search(below_top):
        return True
    if library == "setuptools" and _BUILD_TOOLS.search(module):
        return True
    words = re.split("[._]", below_top)
    if any(alike(word, library.removeprefix("py")) for word in words if word):
        return True
    return library in code.program.optional_imports


def _is_new_need(code: Code, module: str, library: str) -> bool:
    """Whether the baseline had this module, and there it needed no optional library."""
    old = code.old_program
    if not old or not old.has_source(module) or library in _HOSTS:
        return False
    before = [each for name in old.imported_by([module]) for each in old.likely_imports(name)]
    required = old.wheel.metadata.dependencies
    return not any(
        each.when in AT_IMPORT
        and not (each.top_level in stdlib.MODULES or old.owns(each.module))
        and not suppliers(each.targets[0], required)
        for each in before
    )


def _is_supplied(code: Code, each: Import, essential: bool) -> bool:
    top = each.module.partition(".")[0]
    if top in stdlib.MODULES or top.startswith("_") or code.program.owns(each.module):
        return True
    metadata = code.wheel.metadata
    declared = metadata.dependencies if essential else metadata.requirements
    direct = {canonicalize_name(requirement.name) for requirement in declared}
    if code.installed and not direct.isdisjoint(code.installed.get(top, ())):
        return True
    if suppliers(each.targets[0], declared) or any(brings(name, top) for name in direct):
        return True
    return code.program.may_be_on_its_path(top)


def _undeclared(
    code: Code, module: str, each: Import, unexplained: list[str], vital: bool
) -> Verdict:
    program, metadata = code.program, code.wheel.metadata
    top = each.module.partition(".")[0]
    name = each.module if top in program.layout.importable else top
    always = program.reach[module] is Reach.ALWAYS
    certain = always and vital and not metadata.dependencies
    if extras := suppliers(name, metadata.requirements):
        detail = f"which only an extra requires ({extras[0]})"
    elif code.installed and top in code.installed:
        detail = f"which is installed only because a dependency requires {min(code.installed[top])}"
    elif not always and not is_familiar(name) and unexplained:
        return Skip(f"names do not tell whether {name} comes from {listing(unexplained, 3)}")
    else:
        detail = f"which no requirement {'supplies' if code.installed else 'is named for'}"
    hint = "add it to the dependencies or an extra, or guard the import"
    severity = error_if(certain)
    return Problem(f"imports {name}, {detail}", program.path(module), each.line, hint, severity)


def _unexplained(code: Code) -> list[str]:
    """The requirements that no import is named for, and whose modules are not known."""
    unknown = code.wheel.metadata.requirements
    if code.installed is not None:
        present = set().union(*code.installed.values())
        unknown = [each for each in unknown if canonicalize_name(each.name) not in present]
    explained = {
        each.name for name in code.program.foreign_names for each in suppliers(name, unknown)
    }
    return sorted({each.name for each in unknown} - explained)
