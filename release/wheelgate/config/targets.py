# SPDX-License-Identifier: Apache-2.0
"""The Pythons, systems and architectures that a project supports."""

from __future__ import annotations

import re
from typing import NamedTuple

from wheelgate.config import values
from wheelgate.config.project import Project
from wheelgate.config.settings import Setting
from wheelgate.errors import UsageError

#: The released versions of CPython that the matrix can run, oldest first.
RELEASED_PYTHONS = tuple(f"3.{minor}" for minor in range(8, 16))
_LATER_PYTHONS = tuple(f"3.{minor}" for minor in range(16, 30))
_SYSTEMS = {"linux": ("linux",), "macos": ("macos", "darwin"), "windows": ("windows", "win32")}
_ARCHS = {"x86_64": ("x86_64", "x86-64", "amd64", "x64"), "arm64": ("arm64", "aarch64")}
_PYTHON_NAME = re.compile(r"(?P<pypy>pypy-?)?(?P<version>3\.\d+)(?P<t>t)?")
_CLASSIFIER = re.compile(r"Programming Language :: Python :: (3\.\d+)\b")
_SETUPTOOLS_REQUIRES = re.compile(r"""python_requires\s*=\s*["']?([<>=!~][^"'\n]*)""")
_POETRY_REQUIRES = re.compile(r"(?:\^|>=) ?(3\.\d+)[\d.]*(, ?<[\d.]+)?")


class PythonName(NamedTuple):
    """A kind of Python, as settings and flags name it: `3.12`, `3.14t` or `pypy3.11`."""

    #: `cpython` or `pypy`.
    implementation: str
    #: The version of the language, such as `3.12`.
    version: str
    free_threaded: bool = False

    @classmethod
    def parse(cls, value: object) -> PythonName:
        if isinstance(value, float):
            raise ValueError(f'write versions in quotes, as "3.10": a number reads as {value}')
        found = _PYTHON_NAME.fullmatch(value.strip().lower()) if isinstance(value, str) else None
        if not found or (found["pypy"] and found["t"]):
            raise ValueError(
                f"expected a Python version such as 3.12, 3.14t or pypy3.11, not {value!r}"
            )
        return cls("pypy" if found["pypy"] else "cpython", found["version"], bool(found["t"]))

    def __str__(self) -> str:
        prefix = "" if self.implementation == "cpython" else self.implementation
        return prefix + self.version + ("t" if self.free_threaded else "")

    @property
    def minor(self) -> int:
        return int(self.version.partition(".")[2])


def python_name(value: object) -> str:
    """The usual spelling of a Python's name: `pypy3.11` for `PyPy-3.11`."""
    return str(PythonName.parse(value))


def python_version(value: object) -> str:
    if isinstance(value, float):
        raise ValueError(f'write versions in quotes, as "3.10": a number reads as {value}')
    if not isinstance(value, str) or not re.fullmatch(r"3\.\d+", value.strip()):
        raise ValueError(f"expected a Python version such as 3.12, not {value!r}")
    return value.strip()


def architecture(value: object) -> str:
    """`x86_64` or `arm64`, from any of their usual names."""
    for name, spellings in _ARCHS.items():
        if str(value).strip().lower() in spellings:
            return name
    raise ValueError(f"expected x86_64 or arm64, not {value!r}")


def system(value: object) -> str:
    """`linux`, `macos` or `windows`, also from the names that `sys.platform` has for them."""
    for name, spellings in _SYSTEMS.items():
        if str(value).strip().lower() in spellings:
            return name
    raise ValueError(f"expected linux, macos or windows, not {value!r}")


def _some(item: values.Parser[str]) -> values.Parser[tuple[str, ...]]:
    def parse(value: object) -> tuple[str, ...]:
        items = tuple(dict.fromkeys(values.list_of(item)(value)))
        if not items:
            raise ValueError("expected at least one")
        return items

    return parse


def _declared_support(project: Project) -> tuple[str, str]:
    """Text that holds the classifiers, and `requires-python`, read without running setup.py."""
    files = [project.root / name for name in ("setup.cfg", "setup.py", "pyproject.toml")]
    text = "\n".join(f.read_text("utf-8-sig", "replace") for f in files if f.is_file())
    text = re.sub(r"#.*", "", text)
    elsewhere = ""
    poetry = project.table("tool.poetry.dependencies").get("python")
    if found := _SETUPTOOLS_REQUIRES.search(text):
        elsewhere = found[1]
    elif found := _POETRY_REQUIRES.fullmatch(str(poetry)):
        elsewhere = f">={found[1]}{found[2] or ''}"
    table = project.table("project")
    return str(table.get("classifiers", text)), str(table.get("requires-python", elsewhere))


def admits(project: Project, version: str) -> bool:
    """Whether the project's `requires-python` allows some release of a version such as `3.12`."""
    from packaging.specifiers import InvalidSpecifier, SpecifierSet

    requires = _declared_support(project)[1]
    try:
        allowed = SpecifierSet(requires)
    except InvalidSpecifier:
        raise UsageError(f"requires-python is not a version specifier: {requires!r}") from None
    return f"{version}.0" in allowed or f"{version}.99" in allowed


def _supported_pythons(project: Project) -> tuple[str, ...]:
    classifiers, requires = _declared_support(project)

    def admitted(versions: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(version for version in versions if admits(project, version))

    named = sorted(set(_CLASSIFIER.findall(classifiers)), key=lambda v: int(v[2:]))
    # A project that sets no floor has made no promise about the oldest.
    released = RELEASED_PYTHONS if requires else RELEASED_PYTHONS[1:]
    runnable = tuple(v for v in named if int(v[2:]) >= int(RELEASED_PYTHONS[0][2:]))
    found = admitted(runnable) or admitted(released) or admitted(_LATER_PYTHONS)[:1]
    if not found:
        raise UsageError(
            f"requires-python {requires} admits no Python from 3.8", hint="set pythons"
        )
    return found


PYTHONS = Setting(
    "pythons",
    _some(python_name),
    _supported_pythons,
    "Pythons to test, such as 3.12, 3.14t or pypy3.11; by default those that the project claims",
)
SYSTEMS = Setting(
    "systems", _some(system), ("linux",), "operating systems to test: linux, macos or windows"
)
ARCHS = Setting("archs", _some(architecture), tuple(_ARCHS), "architectures to test")
