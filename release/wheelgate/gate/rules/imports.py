# SPDX-License-Identifier: Apache-2.0
"""What a wheel's code imports, against what the wheel has and declares."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator

from packaging.utils import canonicalize_name
from packaging.version import Version

from wheelgate.dist.layout import is_accessory
from wheelgate.dist.metadata import parse_version
from wheelgate.dist.wheel import SCRIPT_GROUPS
from wheelgate.gate.code.program import Program, Reach
from wheelgate.gate.code.suppliers import alike, is_familiar, suppliers
from wheelgate.gate.rules.sets import CODE, Code, error_if, listing
from wheelgate.report.rules import Problem, Skip, Verdict
from wheelgate.scanning import stdlib
from wheelgate.scanning.imports import Import, When

rule = CODE.rule

AT_IMPORT = (When.ON_IMPORT, When.ON_OLDEST)
_INCLUDE = "make the build backend include it: list subpackages, or let it find them"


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
    for module in program.modules(Reach.ON_CALL):

        def absent(each: Import, importer: str = module) -> list[str]:
            return [] if each.when is When.GUARDED else _absent(program, importer, each)

        for each in confirmed(program, module, absent):
            if isinstance(each, Skip):
                yield each
                continue
            names = [name for name in absent(each) if not _may_come_from_elsewhere(code, name)]
            certain = each.when in AT_IMPORT and program.reach[module] is Reach.ALWAYS
            for name in names:
                message = f"imports {name}, which is not in the wheel"
                severity = error_if(certain)
                yield Problem(message, program.path(module), each.line, _INCLUDE, severity)


def _absent(program: Program, importer: str, each: Import) -> list[str]:
    if program.lacks(each.module):
        return [each.module]
    if each.module not in program.layout.packages:
        return []
    # Elsewhere, a name that the package's text has at all is taken to be defined there.
    unseen = [
        name
        for name in each.names
        if name != "*" and (importer == each.module or not program.mentions(each.module, name))
    ]
    return [f"{each.module}.{name}" for name in unseen if program.lacks_name(each.module, name)]


def _may_come_from_elsewhere(code: Code, module: str) -> bool:
    """Some projects split one package over several distributions, named for its parts."""
    top, *below = module.split(".")
    names = [each.name for each in code.wheel.metadata.requirements]
    return any(alike(top, name) and any(alike(part, name) for part in below) for name in names)


@rule("undeclared-dependency")
def undeclared_dependency(code: Code) -> Iterator[Verdict]:
    """What a public module imports unconditionally is in the wheel, in Python, or required.

    Imports that are guarded, inside functions, or of an extra's requirement are fine, unless the
    package cannot be imported without that extra. With `--static`, names are all there is to go
    by, so this is an error only where the wheel requires nothing that could bring the module.
    """
    program = code.program
    main = program.imported_by(program.layout.main_roots)
    scripts = program.imported_by(each.module for each in code.wheel.scripts)
    unexplained = _unexplained(code)
    for module in program.modules(Reach.PUBLIC):

        def undeclared(each: Import, essential: bool = module in main) -> bool:
            return each.when in AT_IMPORT and not _is_supplied(code, each, essential)

        hosts = [each.group for each in code.wheel.valid_entry_points if each.module == module]
        # Cython's compiler takes `import cython` out of the extension that it makes.
        seen = {"cython"} if module in program.layout.compiled else set()
        for each in confirmed(program, module, undeclared):
            if isinstance(each, Skip):
                yield each
            elif (top := each.module.partition(".")[0]) not in seen:
                seen.add(top)
                # A plugin is imported by the program that it extends.
                if not any(alike(top.strip("_"), group) for group in hosts):
                    vital = module in main or module in scripts
                    yield _undeclared(code, module, each, unexplained, vital)


def _is_supplied(code: Code, each: Import, essential: bool) -> bool:
    top = each.module.partition(".")[0]
    if top in stdlib.MODULES or top.startswith("_") or code.program.owns(each.module):
        return True
    metadata = code.wheel.metadata
    declared = metadata.dependencies if essential else metadata.requirements
    direct = {canonicalize_name(requirement.name) for requirement in declared}
    if code.installed and not direct.isdisjoint(code.installed.get(top, ())):
        return True
    return bool(suppliers(each.targets[0], declared)) or code.program.may_be_on_its_path(top)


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
        if program.lacks(entry.module) or (nowhere and is_script):
            is_test = is_accessory(f"{entry.module.replace('.', '/')}.py")
            severity = error_if(is_script or (entry.attribute and not is_test))
            yield Problem(
                f"{said}: {entry.module} is not in the wheel", path, None, _INCLUDE, severity
            )
        elif name and program.lacks_name(entry.module, name):
            message = f"{said}: {program.path(entry.module)} defines no {name}"
            yield Problem(message, path, None, "correct the name", error_if(is_script))


@rule("version-attribute")
def version_attribute(code: Code) -> Iterator[Problem]:
    """A literal `__version__` in the main package is the wheel's version.

    Usually a release raised only one of the two. A number from another scheme, or one that stands
    beside the right one, gets a warning.
    """
    program, version = code.program, code.wheel.filename.version
    # A development version is usually stamped on at build time, after the code was written.
    roots = [] if version.is_devrelease else program.layout.main_roots
    for module, line, text in _literal_versions(program, roots[0]) if len(roots) == 1 else ():
        found = parse_version(text)
        differs = found and Version(found.base_version) != Version(version.base_version)
        if found and (differs or found.pre != version.pre):
            has_both = re.search(rf"= *['\"]{re.escape(str(version))}['\"]", program.source(module))
            forgotten = differs and abs(found.major - version.major) < 2 and not has_both
            message = f"__version__ is {text}, but the wheel's version is {version}"
            hint = "keep the version in one place, or read it with importlib.metadata"
            yield Problem(message, program.path(module), line, hint, error_if(forgotten))


def _literal_versions(program: Program, root: str) -> Iterator[tuple[str, int, str]]:
    """Where the root's `__version__` is set once: in the root, or where it is imported from."""
    origins = [each.module for each in program.likely_imports(root) if "__version__" in each.names]
    for module in origins if len(origins) == 1 else [root]:
        is_literal = re.search(r"__version__[\w :=]{0,40}= *['\"]", program.source(module))
        outline = program.outline(module) if is_literal else None
        if outline and len(outline.bindings.get("__version__", ())) == 1:
            for node in outline.run_on_import:
                targets = getattr(node, "targets", [getattr(node, "target", None)])
                value = getattr(node, "value", None)
                if outline.bindings["__version__"][0] in targets and isinstance(
                    value, ast.Constant
                ):
                    yield module, node.lineno, str(value.value)
