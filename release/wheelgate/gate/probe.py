# SPDX-License-Identifier: Apache-2.0
"""Run by the Python under test, from 3.6 on: `probe.py RESULT (import|script|smoke) TARGET`.

It writes the result last, so a process that ends early in any way leaves none. It imports nothing
of wheelgate, whose dependencies would hide a wheel's undeclared ones.
"""

import faulthandler
import importlib
import json
import os
import runpy
import sys
import traceback


def load(module_name: str) -> object:
    module = importlib.import_module(module_name)
    file = getattr(module, "__file__", None)
    inside = os.path.realpath(sys.prefix) + os.sep
    if isinstance(file, str) and not os.path.realpath(file).startswith(inside):
        raise ImportError(f"{module_name} came from {file}, outside the new environment")
    return module


def load_script(target: str) -> None:
    module_name, _, attributes = target.partition(":")
    found = importlib.import_module(module_name)
    for name in attributes.split("."):
        found = getattr(found, name)
    if not callable(found):
        raise TypeError(f"{target} cannot be called")


def run_smoke(path: str) -> None:
    sys.argv = [path]
    try:
        runpy.run_path(path, run_name="__main__")
    except SystemExit as stop:
        if stop.code:
            raise


def missing_module(error: BaseException) -> str:
    """The module whose absence led to `error`, if any did."""
    cause = error.__cause__ or error.__context__
    if isinstance(error, ModuleNotFoundError):
        return error.name or ""
    return missing_module(cause) if cause else ""


def main(result_path: str, kind: str, target: str) -> None:
    faulthandler.enable()
    sys.argv = [target]
    own_process = os.getpid()
    result = {"error": "", "missing": ""}
    try:
        {"import": load, "script": load_script, "smoke": run_smoke}[kind](target)
    except BaseException as error:
        frames = traceback.extract_tb(error.__traceback__)
        shown = [frame for frame in frames if frame.filename not in (__file__, runpy.__file__)]
        shown = [frame for frame in shown if "importlib" not in frame.filename]
        lines = traceback.format_exception_only(type(error), error)
        result["error"] = "".join([lines[-1], *traceback.format_list(shown[-3:]), *lines[:-1]])
        result["missing"] = missing_module(error)
    if os.getpid() == own_process:
        with open(result_path, "w", encoding="utf-8") as file:
            json.dump(result, file)


if __name__ == "__main__":
    main(*sys.argv[1:])
