# SPDX-License-Identifier: Apache-2.0
"""What an exception says by itself, before anything is known about the wheel."""

from __future__ import annotations

import re
import sys

from wheelgate.gate.trials.results import Raised

# The words by which a module's name says that it is for one system or one kind of Python.
_SYSTEMS = {
    "win32": r"win(32|64|dows|api|reg)?|nt|cygwin",
    "darwin": r"darwin|mac(os)?x?|osx|cocoa|posix|unix",
    "linux": r"linux|posix|unix",
}
_RARE_SYSTEMS = r"android|ios|\w*bsd|sunos|solaris|aix|emscripten|pyodide|wasm|jython|java|pypy|py2"
_SYSTEM_IN_MESSAGE = re.compile(
    r"(?i:\b(windows|win32|darwin|mac ?os|os ?x|pypy|jython|platform)\b)|[wW]in(dll|DLL|Error|reg)"
    r"|WindowsError|WINFUNCTYPE|oledll|HRESULT|get_last_error|getwindowsversion|kqueue|STARTUPINFO"
)
#: Modules of the standard library whose contents depend on the system.
_VARY_BY_SYSTEM = (
    "ctypes",
    "errno",
    "fcntl",
    "mmap",
    "os",
    "select",
    "signal",
    "socket",
    "termios",
)
_FRAMEWORK_ERROR = re.compile(
    r"ImproperlyConfigured|AppRegistryNotReady|INSTALLED_APPS|DJANGO_SETTINGS_MODULE"
    r"|outside of (application|request) context|proxy object has not yet been established"
)
_LOADER_ERROR = re.compile(
    r"undefined symbol|symbol not found|cannot open shared object|Library not loaded"
    r"|DLL load failed|version `[\w.]+' not found|invalid ELF|wrong ELF class|file too short"
    r"|executable stack|ELF load command|does not define module export|Python version mismatch"
    r"|(multiarray|umath) failed to import|_ARRAY_API|size changed"
    r"|compiled (against|using) .*(API|ABI|NumPy)",
    re.IGNORECASE,
)
_MISSING_LIBRARY = re.compile(r"(?:^|\s)([^\s:/]+): cannot open shared object")
_NO_SUCH_NAME = (
    re.compile(r"cannot import name '(?P<name>\w+)'( from [\w ]*'(?P<module>[\w.]+)')?"),
    re.compile(
        r"^AttributeError: .*module '(?P<module>[\w.]+)' .*has no attribute '(?P<name>\w+)'"
    ),
    re.compile(r"^NameError: name '(?P<name>(?!WindowsError)\w+)' is not defined"),
)
_ASKS_FOR_SOMETHING = re.compile(
    r"install|requir|need|support|available|not found|(not|n't|unable to) (be )?(find|load|import)",
    re.IGNORECASE,
)
_ARGUMENT_PARSERS = ("argparse", "optparse", "click", "docopt", "typer", "fire")


def is_for_another_system(module: str) -> bool:
    """Whether a name like `demo.win32`, below its top-level package, is not for this host."""
    words = re.split(r"[._]", module.lower())[1:]
    anywhere = "|".join([*_SYSTEMS.values(), _RARE_SYSTEMS])
    here = _SYSTEMS.get(sys.platform, "")
    return any(re.fullmatch(anywhere, word) and not re.fullmatch(here, word) for word in words)


def speaks_of_a_system(error: Raised) -> bool:
    # What follows a bracket in a message is the path of a file.
    text = error.message.partition("(")[0]
    if error.origin and "AssertionError" in error.types:
        text += f" {error.origin.code}"
    module, _ = missing_name(error) or ("", "")
    return module in _VARY_BY_SYSTEM or bool(_SYSTEM_IN_MESSAGE.search(text))


def wants_a_variable(error: Raised) -> bool:
    """Whether `os.environ` was asked for a variable that is not set."""
    return "KeyError" in error.types and any(each.module == "os" for each in error.frames)


def wants_settings(error: Raised) -> bool:
    """Whether a framework such as Django or Flask says that it has not been set up."""
    return bool(_FRAMEWORK_ERROR.search(error.message))


def wants_arguments(error: Raised) -> bool:
    """Whether a module looked at the command line as it was imported, and gave up."""
    in_parser = any(each.module.partition(".")[0] in _ARGUMENT_PARSERS for each in error.frames)
    reads_arguments = error.origin is not None and "sys.argv" in error.origin.code
    exits = "SystemExit" in error.types
    return (reads_arguments and (exits or "IndexError" in error.types)) or (in_parser and exits)


def is_from_the_loader(error: Raised) -> bool:
    """Whether a binary could not be loaded: for a library, a symbol, or another numpy."""
    names_binary = "ImportError" in error.types and error.path.endswith((".so", ".pyd"))
    if names_binary and "cannot import name" not in error.message:
        return True
    return bool(_LOADER_ERROR.search(error.message))


def missing_library(error: Raised) -> str:
    """The shared library that the loader searched for in vain, if any."""
    found = _MISSING_LIBRARY.search(error.message)
    return found[1] if found else ""


def missing_name(error: Raised) -> tuple[str, str] | None:
    """The module that lacks a name, where the message says, and that name."""
    for pattern in _NO_SUCH_NAME:
        if found := pattern.search(error.message):
            return found.groupdict().get("module") or "", found["name"]
    return None


def declines(error: Raised) -> bool:
    """Whether a module says, with `raise` or `assert`, that it lacks something."""
    if not error.frames or not error.frames[-1].code.startswith(("raise", "assert")):
        return False
    return "ImportError" in error.types or bool(_ASKS_FOR_SOMETHING.search(error.message))
