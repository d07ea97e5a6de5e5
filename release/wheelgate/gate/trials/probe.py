# SPDX-License-Identifier: Apache-2.0
"""Imports things in the Python under test, from 3.6 on: `probe.py PLAN RESULTS`.

PLAN has a line for each target: its kind, a space and its name. A line is added to RESULTS when a
target has been tried, so one that ends the process in any way leaves none, and cannot pass.

Whatever this file imports would hide a missing `import` in the wheel. It therefore uses nothing of
wheelgate, and as little of the standard library as it can.
"""

import faulthandler
import os
import sys

LOOPBACK = ("localhost", "127.", "::1", "0.0.0.0")
#: Modules whose frames say nothing about a failure.
MACHINERY = ("importlib", "frozen_importlib", "frozen_importlib_external", "runpy")


class NetworkRefusedError(OSError):
    """Tells the gate that an import tried to reach another machine."""


def refuse_network(event: str, arguments: "tuple[object, ...]") -> None:
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if isinstance(host, str) and host and not host.startswith(LOOPBACK):
        raise NetworkRefusedError(f"the gate lets no import reach {host}")


def load_module(name: str) -> None:
    __import__(name)
    file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
    inside = os.path.realpath(sys.prefix) + os.sep
    if "." not in name and isinstance(file, str) and not os.path.realpath(file).startswith(inside):
        raise ImportError(f"{name} came from {file}, outside the new environment")


def absent_exports(name: str) -> "list[str]":
    """The names in a module's `__all__` that it does not have."""
    __import__(name)
    module = sys.modules.get(name)
    exported = getattr(module, "__dict__", {}).get("__all__")
    names = list(exported) if isinstance(exported, (list, tuple)) else []
    return [each for each in names if isinstance(each, str) and is_absent(module, name, each)]


def is_absent(module: object, module_name: str, name: str) -> bool:
    try:
        getattr(module, name)
    except AttributeError as error:
        return not isinstance(error.__context__, ImportError)
    except ModuleNotFoundError as error:
        # A lazy attribute may need an optional library, but not a module that the wheel lacks.
        return (error.name or "").startswith(module_name + ".")
    except Exception:
        pass
    return False


def load_object(reference: str) -> object:
    """Load an entry point as `importlib.metadata` does."""
    module_name, _, attributes = reference.partition(":")
    try:
        __import__(module_name)
    except ModuleNotFoundError as error:
        # Some programs, such as fsspec, read `module.Class` from their entry points.
        parent, _, last = reference.rpartition(".")
        if error.name != reference or not hasattr(sys.modules.get(parent), last):
            raise
        module_name, attributes = parent, last
    found = sys.modules[module_name]
    for name in filter(None, attributes.split(".")):
        found = getattr(found, name)
    return found


def run_smoke(path: str) -> None:
    import runpy

    try:
        runpy.run_path(path, run_name="__main__")
    except SystemExit as stop:
        if stop.code:
            raise


def attempt(kind: str, name: str) -> "list[str]":
    sys.argv = [name]
    if kind == "exports":
        return absent_exports(name)
    if kind == "module":
        load_module(name)
    elif kind == "smoke":
        run_smoke(name)
    elif not callable(load_object(name)) and kind == "script":
        raise TypeError(f"{name} cannot be called")
    return []


def describe(error: BaseException) -> "dict[str, object]":
    import traceback

    frames = []
    places = traceback.extract_tb(error.__traceback__)
    for (frame, _), place in zip(traceback.walk_tb(error.__traceback__), places):
        module = str(frame.f_globals.get("__name__"))
        if frame.f_globals is not globals() and module.lstrip("_").split(".")[0] not in MACHINERY:
            frames.append((module, place.filename, place.lineno, place.name, place.line or ""))
    lines = traceback.format_exception_only(type(error), error)
    name = getattr(error, "name", None)
    path = getattr(error, "filename", None) or getattr(error, "path", None)
    return {
        "types": [each.__name__ for each in type(error).__mro__],
        "message": (lines[-1] if isinstance(error, SyntaxError) else "".join(lines)).strip(),
        "name": str(name) if isinstance(name, str) else "",
        "path": str(path) if isinstance(path, (str, os.PathLike)) else "",
        "frames": frames,
    }


def chain(error: BaseException) -> "list[dict[str, object]]":
    """An exception, and those that led to it."""
    errors = [error]
    while True:
        cause = errors[-1].__cause__ or errors[-1].__context__
        if cause is None or any(cause is each for each in errors):
            return [describe(each) for each in errors]
        errors.append(cause)


def main(plan_path: str, results_path: str) -> None:
    faulthandler.enable()
    with open(plan_path, encoding="utf-8") as lines:
        plan = [line.rstrip("\n").split(" ", 1) for line in lines]
    if plan[0][0] != "smoke" and hasattr(sys, "addaudithook"):
        sys.addaudithook(refuse_network)
    # Bound now, since an imported module may replace any of them.
    own_process, process_id, open_file, leave = os.getpid(), os.getpid, open, os._exit
    failed_modules: "tuple[str, ...]" = ()  # noqa: UP037
    for index, (kind, name) in enumerate(plan):
        result: "dict[str, object]" = {"index": index}  # noqa: UP037
        try:
            if (name.partition(":")[0] + ".").startswith(failed_modules):
                result["skipped"] = True
            else:
                result["absent"] = attempt(kind, name)
        except BaseException as error:
            result["errors"] = chain(error)
            failed_modules += (name + ".",) if kind == "module" else ()
        if process_id() != own_process:
            leave(0)
        with open_file(results_path, "a", encoding="ascii") as results:
            results.write(ascii(result) + "\n")
    if len(plan) > 1:
        # If Python hung or crashed on its way out, there would be no telling which module did it.
        leave(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
