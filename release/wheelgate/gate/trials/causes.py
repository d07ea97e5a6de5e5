# SPDX-License-Identifier: Apache-2.0
"""Tells whose fault a failed import is: the wheel's, nobody's, or there is no telling.

Many healthy wheels have modules that cannot be imported in a bare environment, since they are for
an extra, an optional library, another system or a configured framework. Those are not checked.
"""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass

from packaging.utils import canonicalize_name

from wheelgate.dist.metadata import extras_of
from wheelgate.dist.wheel import SCRIPT_GROUPS
from wheelgate.gate.code.program import FOR_GPUS, Program, Reach
from wheelgate.gate.code.suppliers import alike, suppliers
from wheelgate.gate.trials import symptoms
from wheelgate.gate.trials.results import Failure, Raised, Target
from wheelgate.gate.trials.targets import helps_tests, is_private
from wheelgate.scanning import stdlib

ANOTHER_SYSTEM = "another system"
OPTIONAL_LIBRARY = "an optional library"


@dataclass(frozen=True)
class Cause:
    #: Whether the fault is clearly the wheel's own.
    is_own: bool = False
    #: What a healthy module needs that is not here, worded to follow "needs".
    need: str = ""


OWN, UNKNOWN = Cause(is_own=True), Cause()


def cause_of(program: Program, target: Target, failure: Failure) -> Cause:
    if failure.ending:
        return OWN if failure.ending == "crash" else UNKNOWN
    if need := unmet_need(program, failure):
        return Cause(need=need)
    if symptoms.is_for_another_system(target.module):
        return Cause(need=ANOTHER_SYSTEM)
    cause = _Diagnosis(program, target, failure.root).cause()
    return Cause(need=_likely_need(program, target, failure)) if cause is UNKNOWN else cause


def unmet_need(program: Program, failure: Failure) -> str:
    """The needs that leave no doubt, and so may excuse even a top-level package or a script."""
    if any("NetworkRefusedError" in each.types for each in failure.errors):
        return "the network"
    if any(map(symptoms.wants_settings, failure.errors)):
        return "a framework's settings"
    if any(map(symptoms.wants_arguments, failure.errors)):
        return "a command line, since importing it starts a program"
    if extra := _advised_extra(program, failure):
        return f"the extra {extra}"
    missing = failure.missing
    if not missing or program.owns(missing) or missing.partition(".")[0] in stdlib.MODULES:
        return ""
    groups = {each.group for each in program.wheel.valid_entry_points}.difference(SCRIPT_GROUPS)
    host = missing.partition(".")[0].lstrip("_")
    if any(re.fullmatch(rf"{re.escape(host)}(\d*|[._].*)", each, re.IGNORECASE) for each in groups):
        return f"{host}, the program that it extends"
    likely = suppliers(missing, program.wheel.metadata.requirements)
    # pydantic_settings is named like pydantic, but comes from its namesake.
    namesakes = [e for e in likely if canonicalize_name(e.name) == canonicalize_name(missing)]
    extras = [extras_of(each) for each in namesakes or likely]
    if not extras or not all(extras):
        return ""
    names = sorted(set().union(*extras))
    # Of `all`, `dev` and `yaml`, the last says most.
    return f"the extra {next((name for name in names if alike(name, missing)), names[0])}"


def is_bound_conditionally(program: Program, module: str, name: str) -> bool:
    """Whether a `try` or an `if` in the module decides if it has this name."""
    outline = program.outline(module) if program.has_source(module) else None
    if not outline:
        return False
    certain = set(map(id, outline.run_on_import))
    conditional = [node for node, _ in outline.statements if id(node) not in certain]
    binders = {id(node) for each in (name, "*") for node in outline.bindings.get(each, ())}
    return any(id(inner) in binders for node in conditional for inner in ast.walk(node))


def _advised_extra(program: Program, failure: Failure) -> str:
    """The extra that a module names as it gives up: `pip install demo[cli]`."""
    error = failure.errors[0] if failure.errors else None
    gives_up = error and ("SystemExit" in error.types or symptoms.declines(error))
    # Such advice is also given for an ImportError that is really the wheel's own fault.
    lacks_library = failure.missing and not program.owns(failure.missing)
    if not gives_up or (failure.root.is_specific and not lacks_library):
        return ""
    metadata = program.wheel.metadata
    for name, extra in re.findall(r"([\w.-]+)\[([\w.-]+)\]", failure.text):
        if canonicalize_name(name) == metadata.name and canonicalize_name(extra) in metadata.extras:
            return str(extra)
    return ""


def _likely_need(program: Program, target: Target, failure: Failure) -> str:
    """An excuse for a failure that is not clearly the wheel's own. Empty if there is none."""
    error = failure.errors[0]
    if any(map(symptoms.speaks_of_a_system, failure.errors)):
        return ANOTHER_SYSTEM
    # `except ImportError: numpy = None` shows only when the name is used.
    if symptoms.declines(error) or "NoneType" in error.message:
        return OPTIONAL_LIBRARY
    if symptoms.wants_a_variable(error):
        return "an environment variable, which wheel.environment can set"
    if helps_tests(target.module):
        return "a test runner"
    if program.layout.is_loose(target.module):
        return "more than an import, as a file in a folder without __init__.py may"
    return ""


@dataclass(frozen=True)
class _Diagnosis:
    """Holds the exception at the root of a failure against what the wheel has."""

    program: Program
    target: Target
    error: Raised

    def cause(self) -> Cause:
        error, module = self.error, self.target.module
        if "ModuleNotFoundError" in error.types and error.name:
            return self._missing_module(error.name)
        if symptoms.is_from_the_loader(error):
            return self._refused_binary()
        if is_private(module) and module in self.program.layout.compiled:
            return Cause(need="the siblings that its package imports before it")
        if missing := symptoms.missing_name(error):
            owner = self._raiser if "NameError" in error.types else missing[0] or error.name
            return self._missing_name(owner, missing[1])
        if "FileNotFoundError" in error.types or "NotADirectoryError" in error.types:
            return OWN if self._is_own_file else UNKNOWN
        if "SyntaxError" in error.types and self._names_own_path:
            return self._bad_syntax()
        return UNKNOWN

    @property
    def _raiser(self) -> str:
        """The module in which the exception was raised; the target's, if the loader raised it."""
        return self.error.origin.module if self.error.origin else self.target.module

    @property
    def _is_guarded(self) -> bool:
        """Whether the wheel's own code imports the target only under `try` or `if`."""
        return self.program.reach.get(self.target.module) is Reach.GUARDED

    @property
    def _names_own_path(self) -> bool:
        top = self.error.path.removeprefix("./").partition("/")[0].partition(".")[0]
        return self.error.is_in_environment and top in self.program.layout.importable

    @property
    def _is_own_file(self) -> bool:
        """Whether the missing file belongs in the wheel's folders, or the wheel seeks it nearby."""
        # For a file in a package, importlib.resources may raise an error that has no path.
        is_near = self.error.is_in_environment or not self.error.path
        return self._names_own_path or (is_near and self.program.owns(self._raiser))

    def _missing_module(self, name: str) -> Cause:
        program, top = self.program, name.partition(".")[0]
        if program.owns(name):
            return self._missing_own_module(name)
        # setuptools supplies distutils, and is there wherever something is built.
        if top in stdlib.MODULES and top != "distutils":
            tables = (stdlib.ADDED, stdlib.REMOVED)
            if any(stdlib.first_among(each, name) for each in tables) and not self._is_guarded:
                return UNKNOWN
            return Cause(need=f"{name}, which this Python lacks")
        is_required = suppliers(name, program.wheel.metadata.dependencies)
        if "." in name and is_required and top not in program.layout.importable:
            # The dependency is there, and has lost this module or has yet to gain it.
            return UNKNOWN
        return Cause(need=OPTIONAL_LIBRARY)

    def _missing_own_module(self, name: str) -> Cause:
        top, *below = name.split(".")
        if symptoms.is_for_another_system(name):
            return Cause(need=ANOTHER_SYSTEM)
        if FOR_GPUS.search(name):
            return Cause(need=f"{name}, which only a build for GPUs has")
        # Some projects spread one package over several distributions, named for its parts.
        for each in self.program.wheel.metadata.requirements:
            is_sibling = alike(top, each.name) and each.name != self.program.wheel.metadata.name
            if is_sibling and extras_of(each) and any(alike(part, each.name) for part in below):
                return Cause(need=f"the extra {min(extras_of(each))}")
        # A pure wheel may lack an accelerator, where its package can do without.
        if self._is_guarded and is_private(name) and self.program.wheel.is_pure:
            return Cause(need=f"{name}, which its package treats as optional")
        return OWN

    def _refused_binary(self) -> Cause:
        wheel, library = self.program.wheel, symptoms.missing_library(self.error)
        if library and not any(name.rpartition("/")[2] == library for name in wheel.files):
            is_the_hosts = any(each.supplies(library) for each in wheel.platforms)
            # ctypes raises OSError, and is how Python code looks for a library that may be absent.
            if is_the_hosts or "OSError" in self.error.types or self._is_guarded:
                return Cause(need=f"the system's {library}")
        is_own = self._names_own_path if self.error.path else self.program.owns(self._raiser)
        return OWN if is_own else UNKNOWN

    def _missing_name(self, module: str, name: str) -> Cause:
        if not self.program.owns(module):
            return UNKNOWN
        if re.fullmatch(r"__[A-Z_]+__", name):
            return Cause(need="to be filled in, as a template")
        running = [each.module for each in self.error.frames if each.function == "<module>"]
        if module in running and "NameError" not in self.error.types:
            # This is a circular import, unless it is `from . import name` with no such file.
            return OWN if self.program.lacks_name(module, name) else UNKNOWN
        if is_bound_conditionally(self.program, module, name):
            return Cause(need=OPTIONAL_LIBRARY)
        # `package.module.name` works only once the module is imported, as it usually has been.
        return UNKNOWN if f"{module}.{name}" in self.program.layout.importable else OWN

    def _bad_syntax(self) -> Cause:
        if self._is_guarded:
            return Cause(need="another version of Python")
        return UNKNOWN if self.program.layout.is_loose(self.target.module) else OWN
