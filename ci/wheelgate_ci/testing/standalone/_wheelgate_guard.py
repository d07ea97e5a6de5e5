# SPDX-License-Identifier: Apache-2.0
"""Keeps a cell from importing the checkout in place of the wheel.

A `.pth` file calls `install` in each Python process of the cell's environment, so it holds however
the checkout gets onto `sys.path`: the working folder, pytest's rootdir, a conftest, PYTHONPATH.
Tests may assert on what is imported at start-up, so this imports next to nothing.
"""

from __future__ import annotations

import atexit
import os
import sys
from importlib import machinery
from types import FrameType

_SITE = os.path.dirname(os.path.realpath(__file__))
_TEST_FOLDERS = ("test", "tests")
_installed = False


class _CheckoutLoader(machinery.SourceFileLoader):
    """Leaves no `__pycache__` in the checkout."""

    def set_data(self, path: str, data: object, *, _mode: int = 0o666) -> None:
        pass


def _finder_options(source_loader: type) -> list[tuple[type, list[str]]]:
    return [
        (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
        (source_loader, machinery.SOURCE_SUFFIXES),
        (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
    ]


_LOADERS = _finder_options(machinery.SourceFileLoader)
_CHECKOUT_LOADERS = _finder_options(_CheckoutLoader)


def install(checkout: str, shipped: set[str], imported: set[str], facts_file: str) -> None:
    """`shipped` and `imported` are the top-level names that the wheel holds, and that it imports.

    The process writes to `facts_file` which Python it is, and at its exit which of the wheel's
    modules it took from the checkout anyway.
    """
    global _installed
    if _installed:
        return
    _installed = True
    guard = _Guard(checkout, shipped, imported)
    sys.path_hooks.insert(0, guard.finder_for)
    sys.path_importer_cache.clear()
    _record(facts_file, [("python", _python_name()), ("machine", _machine())])
    atexit.register(lambda: _record(facts_file, [("stray", path) for path in guard.strays()]))
    if os.environ.get("_WHEELGATE_UNITTEST"):
        __import__("_wheelgate_unittest").install()


class _Guard:
    def __init__(self, checkout: str, shipped: set[str], imported: set[str]) -> None:
        self.checkout = checkout
        self.shipped = shipped
        self.imported = imported
        self._pythons = [os.path.realpath(prefix) for prefix in (sys.prefix, sys.base_prefix)]

    def finder_for(self, entry: str) -> machinery.FileFinder:
        folder = os.path.realpath(entry)
        if os.path.isdir(folder):
            if self._in_checkout(folder) is not None:
                return _Hiding(entry, self._hidden_in(folder), self)
            package = _below(folder, _SITE)
            if package and package[0] in self.shipped:
                return _WithTests(entry, package, self)
        raise ImportError("left to the usual finders")

    def may_supply(self, parts: list[str], spec: machinery.ModuleSpec) -> bool:
        """Whether a module of the checkout is a test, and so need not come from the wheel.

        A name such as `ab_test` is not enough. The module must hold tests, or lie in a folder of
        tests, and the wheel's own code must not be what imports it.
        """
        if parts[0] in self.shipped and parts[0] not in _TEST_FOLDERS:
            parts = parts[1:]
        if not _is_test(parts) or self._is_imported_by_wheel():
            return False
        if "tests" in parts or "conftest" in parts or _is_test(parts[:-1]):
            return True
        folders = spec.submodule_search_locations
        if folders is None:
            return _holds_tests(spec.origin or "")
        files = (name for folder in folders for _, _, names in os.walk(folder) for name in names)
        return any(name.startswith("test_") or name.endswith("_test.py") for name in files)

    def _is_imported_by_wheel(self) -> bool:
        """Whether the import statement that is under way stands in the wheel's own code."""
        frame: FrameType | None = sys._getframe()
        while frame and (frame.f_globals is globals() or "<frozen " in frame.f_code.co_filename):
            frame = frame.f_back
        parts = _below(os.path.realpath(frame.f_code.co_filename), _SITE) if frame else None
        names = [os.path.splitext(part)[0] for part in parts or ()]
        return bool(names) and names[0] in self.shipped and not _is_test(names)

    def source_roots(self) -> list[str]:
        on_path = [os.path.realpath(entry) for entry in sys.path]
        roots = [*on_path, os.path.join(self.checkout, "src"), self.checkout]
        return [root for root in roots if self._in_checkout(root) is not None]

    def strays(self) -> list[str]:
        """The wheel's modules that were loaded from the checkout, by path or by another name."""
        found = []
        for name, module in list(sys.modules.items()):
            parts = self._in_checkout(_file_of(module)) if name != "__main__" else None
            if not parts or _is_test([*parts[:-1], os.path.splitext(parts[-1])[0]]):
                continue
            if name.partition(".")[0] in self.shipped or self._has_installed_twin(parts):
                found.append("/".join(parts))
        return found

    def _in_checkout(self, path: str | None) -> list[str] | None:
        parts = _below(path, self.checkout) if path else None
        # An environment may lie inside the checkout, as the checkout may lie inside /usr.
        inner = [each for each in self._pythons if _below(each, self.checkout)] if parts else []
        return None if any(_below(path or "", each) is not None for each in inner) else parts

    def _hidden_in(self, folder: str) -> set[str]:
        # Beside the wheel's own sources may lie a module that it needs, and forgot to ship.
        names = [name + suffix for name in self.shipped for suffix in ("", ".py")]
        holds_sources = any(os.path.exists(os.path.join(folder, name)) for name in names)
        return self.shipped | self.imported if holds_sources else self.shipped

    def _has_installed_twin(self, parts: list[str]) -> bool:
        for start, name in enumerate(parts):
            twin = os.path.join(_SITE, *parts[start:])
            if os.path.splitext(name)[0] in self.shipped and os.path.isfile(twin):
                content = _read(os.path.join(self.checkout, *parts))
                return bool(content) and content == _read(twin)
        return False


class _Hiding(machinery.FileFinder):
    """A folder of the checkout, without the modules that must come from the wheel."""

    def __init__(self, path: str, hidden: set[str], guard: _Guard) -> None:
        super().__init__(path, *_CHECKOUT_LOADERS)
        self._hidden = hidden
        self._guard = guard

    def find_spec(self, fullname: str, target: object = None) -> machinery.ModuleSpec | None:
        parts = fullname.split(".")
        spec = super().find_spec(fullname)
        if spec and parts[0] in self._hidden and not self._guard.may_supply(parts, spec):
            return None
        return spec


class _WithTests(machinery.FileFinder):
    """An installed package, with the tests that live inside it in the checkout."""

    def __init__(self, path: str, package: list[str], guard: _Guard) -> None:
        super().__init__(path, *_LOADERS)
        self._package = package
        self._guard = guard

    def find_spec(self, fullname: str, target: object = None) -> machinery.ModuleSpec | None:
        name = fullname.rpartition(".")[2]
        installed = super().find_spec(fullname)
        # Wheels often hold their tests without the data, but `test` may well be a public module.
        if not _is_test([name]) or (installed and name not in ("tests", "conftest")):
            return installed
        for root in self._guard.source_roots():
            folder = os.path.join(root, *self._package)
            spec = machinery.FileFinder(folder, *_CHECKOUT_LOADERS).find_spec(fullname)
            if spec and (installed or self._guard.may_supply(fullname.split("."), spec)):
                return spec
        return installed


def _is_test(parts: list[str]) -> bool:
    return any(
        part in ("test", "tests", "conftest") or part.startswith("test_") or part.endswith("_test")
        for part in parts
    )


def _holds_tests(file: str) -> bool:
    lines = [line.strip() for line in _read(file).splitlines()] if file.endswith(".py") else []
    starts = (b"def test", b"async def test", b"class Test", b"import pytest", b"import unittest")
    return any(line.startswith(starts) or b"TestCase" in line for line in lines)


def _below(path: str, folder: str) -> list[str] | None:
    """The parts of `path` that follow `folder`, or None if it is elsewhere."""
    if path == folder:
        return []
    return path[len(folder) + 1 :].split(os.sep) if path.startswith(folder + os.sep) else None


def _file_of(module: object) -> str | None:
    try:
        # Plain attribute access would wake a lazy module.
        file = object.__getattribute__(module, "__dict__").get("__file__")
    except AttributeError:
        return None
    return os.path.abspath(file) if isinstance(file, str) else None


def _read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def _python_name() -> str:
    prefix = "" if sys.implementation.name == "cpython" else sys.implementation.name
    # Windows has no `abiflags`.
    suffix = "t" if "t" in getattr(sys, "abiflags", "") or "free-threading" in sys.version else ""
    return "{}{}.{}{}".format(prefix, *sys.version_info[:2], suffix)


def _machine() -> str:
    if sys.platform == "win32":
        return os.environ.get("PROCESSOR_ARCHITECTURE", "")
    return os.uname().machine


def _record(facts_file: str, facts: list[tuple[str, str]]) -> None:
    try:
        with open(facts_file, "ab") as lines:
            lines.write(os.fsencode("".join(f"{key} {value}\n" for key, value in facts)))
    except OSError:
        # A test may start Python as another user, or on a read-only disk.
        pass
