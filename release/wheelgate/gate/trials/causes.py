# SPDX-License-Identifier: Apache-2.0
"""Tells whose fault a failed import is: the wheel's, nobody's, or there is no telling.

Many healthy wheels have modules that cannot be imported in a bare environment, since they are for
an extra, an optional library, another system or a configured framework. Those are not checked.
"""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass

from wheelgate.dist.metadata import extras_of
from wheelgate.gate.code.program import Program, Reach
from wheelgate.gate.code.suppliers import alike, suppliers
from wheelgate.gate.trials.results import Failure, Raised, Target
from wheelgate.gate.trials.targets import helps_tests, is_private
from wheelgate.scanning import stdlib
from wheelgate.scanning.imports import lineage

ANOTHER_SYSTEM = "another system"
OPTIONAL_LIBRARY = "an optional library"
FRAMEWORK = "a framework's settings"
NETWORK = "the network"
COMMAND_LINE = "a command line, since importing it starts a program"

_SYSTEM_IN_NAME = re.compile(
    r"(^|[._])(win(32|64|dows|api|reg)?|nt|darwin|mac(os)?x?|osx|cocoa|linux|posix|unix|android|ios"
    r"|\w*bsd|sunos|solaris|aix|cygwin|emscripten|pyodide|wasm|jython|java|pypy|py2|python2)($|[._])"
)
_SYSTEM_IN_MESSAGE = re.compile(
    r"(?i:\b(windows|win32|darwin|mac ?os|os ?x|pypy|jython|platform)\b)|[wW]in(dll|DLL|Error|reg)"
    r"|WindowsError|WINFUNCTYPE|oledll|HRESULT|get_last_error|getwindowsversion|kqueue|STARTUPINFO"
)
_FRAMEWORK_ERROR = re.compile(
    r"ImproperlyConfigured|AppRegistryNotReady|INSTALLED_APPS|DJANGO_SETTINGS_MODULE"
    r"|outside of (application|request) context|proxy object has not yet been established"
)
_LOADER_ERROR = re.compile(
    r"undefined symbol|symbol not found|cannot open shared object|Library not loaded"
    r"|DLL load failed|version `[\w.]+' not found|invalid ELF|wrong ELF class|file too short"
    r"|executable stack|ELF load command|does not define module export|Python version mismatch"
    r"|multiarray|_ARRAY_API|size changed|compiled (against|using) .*(API|ABI|NumPy)",
    re.IGNORECASE,
)
_MISSING_LIBRARY = re.compile(r"([^\s:]+): cannot open shared object")
_NO_SUCH_NAME = (
    re.compile(r"cannot import name '(?P<name>\w+)'( from [\w ]*'(?P<module>[\w.]+)')?"),
    re.compile(r"AttributeError: module '(?P<module>[\w.]+)' has no attribute '(?P<name>\w+)'"),
    re.compile(r"NameError: name '(?P<name>\w+)' is not defined"),
)
_ASKS_FOR_SOMETHING = re.compile(
    r"install|requir|need|support|available|not found|(not|n't|unable to) (be )?(find|load|import)",
    re.IGNORECASE,
)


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
    if _SYSTEM_IN_NAME.search(target.module.partition(".")[2]) and not _is_refused(failure):
        return Cause(need=ANOTHER_SYSTEM)
    # `raise ImportError(advice) from error` is judged by the error that led to it.
    causes = [_Inquiry(program, target, error).cause() for error in failure.errors]
    cause = next((each for each in reversed(causes) if each.is_own or each.need), UNKNOWN)
    if cause is UNKNOWN and helps_tests(target.module):
        return Cause(need="a test runner")
    if cause is UNKNOWN and program.layout.is_loose(target.module):
        return Cause(need="more than an import, as a file outside any package may")
    return cause


def unmet_need(program: Program, failure: Failure) -> str:
    """The needs that leave no doubt, and so may excuse even a top-level package or a script."""
    if any("NetworkRefusedError" in each.types for each in failure.errors):
        return NETWORK
    if any(_FRAMEWORK_ERROR.search(each.message) for each in failure.errors):
        return FRAMEWORK
    if failure.errors and _is_a_usage_message(failure.errors[0]):
        return COMMAND_LINE
    missing = failure.missing
    if not missing or program.owns(missing) or missing.partition(".")[0] in stdlib.MODULES:
        return ""
    extras = [extras_of(each) for each in suppliers(missing, program.wheel.metadata.requirements)]
    if not extras or not all(extras):
        return ""
    names = sorted(set().union(*extras))
    # Of `all`, `dev` and `yaml`, the last says most.
    return f"the extra {next((name for name in names if alike(name, missing)), names[0])}"


def _is_a_usage_message(error: Raised) -> bool:
    parsers = ("argparse", "optparse", "click", "docopt", "typer", "fire")
    in_parser = any(each.module.partition(".")[0] in parsers for each in error.frames)
    return in_parser and "SystemExit" in error.types


def _is_refused(failure: Failure) -> bool:
    return any("undefined symbol" in each.message for each in failure.errors)


@dataclass(frozen=True)
class _Inquiry:
    """Looks into one exception of a chain."""

    program: Program
    target: Target
    error: Raised

    def cause(self) -> Cause:
        error = self.error
        if "ModuleNotFoundError" in error.types and error.name:
            return self._missing_module(error.name)
        if self._is_from_the_loader:
            return self._refused_binary()
        if _SYSTEM_IN_MESSAGE.search(error.message.partition("(")[0]):
            return Cause(need=ANOTHER_SYSTEM)
        if self._is_private_extension:
            # Such an extension is imported by its package, after the siblings that it needs.
            return Cause(need="its siblings")
        for pattern in _NO_SUCH_NAME:
            if found := pattern.search(error.message):
                module = found.groupdict().get("module", self._raiser) or error.name
                return self._missing_name(module, found["name"])
        if "FileNotFoundError" in error.types or "NotADirectoryError" in error.types:
            return OWN if self._is_own_file else UNKNOWN
        if "SyntaxError" in error.types:
            return self._bad_syntax()
        # `except ImportError: numpy = None` shows only when the name is used.
        if self._is_a_refusal or "NoneType" in error.message:
            return Cause(need=OPTIONAL_LIBRARY)
        return UNKNOWN

    @property
    def _raiser(self) -> str:
        """The module in which the exception was raised; the target's, if the loader raised it."""
        return self.error.origin.module if self.error.origin else self.target.module

    @property
    def _is_from_the_loader(self) -> bool:
        error = self.error
        names_binary = "ImportError" in error.types and error.path.endswith((".so", ".pyd"))
        if names_binary and "cannot import name" not in error.message:
            return True
        return bool(_LOADER_ERROR.search(error.message))

    @property
    def _is_private_extension(self) -> bool:
        module = self.target.module
        return is_private(module) and module in self.program.layout.compiled

    @property
    def _is_optional(self) -> bool:
        """Whether the wheel's own code imports the target only under a guard."""
        return self.program.reach.get(self.target.module) is Reach.GUARDED

    @property
    def _is_a_refusal(self) -> bool:
        """Whether the module says, with `raise` or `assert`, that it lacks something."""
        if not self.error.frames or not self.error.frames[-1].code.startswith(("raise", "assert")):
            return False
        return "ImportError" in self.error.types or bool(
            _ASKS_FOR_SOMETHING.search(self.error.message)
        )

    @property
    def _is_own_file(self) -> bool:
        """Whether the missing file would lie in the environment, and the wheel's code wants it."""
        in_environment = self.error.path.startswith("./")
        top = self.error.path.removeprefix("./").partition("/")[0]
        if in_environment and top in self.program.layout.importable:
            return True
        # For a file in a package, importlib.resources may raise an error that has no path.
        return self.program.owns(self._raiser) and (in_environment or not self.error.path)

    def _missing_module(self, name: str) -> Cause:
        program, top = self.program, name.partition(".")[0]
        if program.owns(name):
            return self._missing_own_module(name)
        if top in stdlib.MODULES:
            depends_on_version = any(
                stdlib.first_among(table, name) for table in (stdlib.ADDED, stdlib.REMOVED)
            )
            if depends_on_version and not self._is_optional and top not in _SETUPTOOLS:
                return UNKNOWN
            return Cause(need=f"{name}, which this Python lacks")
        is_required = suppliers(name, program.wheel.metadata.dependencies)
        if "." in name and is_required and top not in program.layout.importable:
            # The dependency is there, and has lost this module or has yet to gain it.
            return UNKNOWN
        return Cause(need=OPTIONAL_LIBRARY)

    def _missing_own_module(self, name: str) -> Cause:
        below = name.partition(".")[2]
        if _SYSTEM_IN_NAME.search(below):
            return Cause(need=ANOTHER_SYSTEM)
        # Some projects spread one package over several distributions, named for its parts.
        for requirement in self.program.wheel.metadata.requirements:
            if extras_of(requirement) and any(alike(p, requirement.name) for p in below.split(".")):
                return Cause(need=f"the extra {min(extras_of(requirement))}")
        if self._is_optional:
            return Cause(need=f"{name}, which the wheel's code treats as optional")
        return OWN

    def _refused_binary(self) -> Cause:
        library = _MISSING_LIBRARY.search(self.error.message)
        if library and not library[1].startswith("/") and "/" not in library[1]:
            wheel = self.program.wheel
            is_bundled = any(name.rpartition("/")[2] == library[1] for name in wheel.files)
            is_the_hosts = any(each.supplies(library[1]) for each in wheel.platforms)
            # ctypes raises OSError, and is how Python code looks for a library that may be absent.
            is_sought = "OSError" in self.error.types
            if not is_bundled and (is_the_hosts or is_sought or self._is_optional):
                return Cause(need=f"the system's {library[1]}")
        top = self.error.path.removeprefix("./").partition("/")[0].partition(".")[0]
        if top:
            return OWN if top in self.program.layout.importable else UNKNOWN
        return OWN if self.program.owns(self._raiser) else UNKNOWN

    def _missing_name(self, module: str, name: str) -> Cause:
        if not self.program.owns(module):
            return UNKNOWN
        # Python also speaks of a circular import where `from . import name` finds no such file.
        is_under_way = any(
            (f.module, f.function) == (module, "<module>") for f in self.error.frames
        )
        if is_under_way and "NameError" not in self.error.types:
            return OWN if self.program.lacks_name(module, name) else UNKNOWN
        if is_bound_conditionally(self.program, module, name):
            return Cause(need=OPTIONAL_LIBRARY)
        # `package.module.name` works only once the module is imported, as it usually has been.
        if f"{module}.{name}" in self.program.layout.importable:
            return UNKNOWN
        return OWN

    def _bad_syntax(self) -> Cause:
        path = self.error.path.removeprefix("./")
        if path not in self.program.layout.files or self.program.layout.is_loose(
            self.target.module
        ):
            return UNKNOWN
        packages = [self.program.reach.get(name) for name in lineage(self.target.module)]
        return Cause(need="a newer Python") if Reach.GUARDED in packages else OWN


#: Gone from Python, and supplied by setuptools, which is there wherever something is built.
_SETUPTOOLS = ("distutils",)


def is_bound_conditionally(program: Program, module: str, name: str) -> bool:
    """Whether a `try` or an `if` in the module decides if it has this name."""
    outline = program.outline(module) if program.has_source(module) else None
    if not outline:
        return False
    certain = set(map(id, outline.run_on_import))
    conditional = [node for node, _ in outline.statements if id(node) not in certain]
    binders = {id(node) for each in (name, "*") for node in outline.bindings.get(each, ())}
    return any(id(inner) in binders for node in conditional for inner in ast.walk(node))
