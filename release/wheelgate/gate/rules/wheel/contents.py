# SPDX-License-Identifier: Apache-2.0
"""What is in a wheel and should not be, and the reverse."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from wheelgate.dist.layout import BUILD_FOLDERS
from wheelgate.dist.wheel import Wheel
from wheelgate.gate.rules.sets import CODE, WHEEL, Code, error_if, listing, warning_if
from wheelgate.report.findings import WARNING
from wheelgate.report.rules import Problem
from wheelgate.scanning import stdlib
from wheelgate.scanning.credentials import is_sample, secret_in

rule = WHEEL.rule

_NARROW = "narrow the package discovery of the build backend"
_CHECKOUT_FILE = re.compile(
    r"(setup|conftest|noxfile|tests?|test_\w+)\.py|__init__\.py|__main__\.py|pyproject\.toml|setup\.cfg"
    r"|tox\.ini|MANIFEST\.in|Makefile|requirements.*\.txt|(README|LICEN[CS]E|CHANGE|COPYING|NOTICE)[^/]*"
)
_DEBRIS = re.compile(
    r"(^|/)(\.(git|hg|svn|tox|nox|venv|idea|mypy_cache|pytest_cache|ruff_cache|ipynb_checkpoints)/"
    r"|(\.DS_Store|Thumbs\.db|\.coverage)$)|^[^/]+\.egg-info/|\.py(~|\.(orig|rej|swp|bak))$"
)
_BUILD_OUTPUT = re.compile(r"(.*/)?build/(lib|temp|bdist)(\.[^/]+)?/")


@rule("no-code", needs=["metadata"])
def no_code(wheel: Wheel) -> Iterator[Problem]:
    """The wheel installs something: modules, stubs, programs or data.

    Usually the backend did not find the package, as with an undeclared `src` layout. A wheel that
    has requirements and no files may be meant to, and gets a warning.
    """
    payload = [name for name in wheel.files if not name.startswith(wheel.info(""))]
    payload = [name for name in payload if not _CHECKOUT_FILE.fullmatch(name)]
    hint = "tell the build backend where the package is"
    if not payload:
        message = f"{wheel.path.name} holds no code, only metadata"
        yield Problem(message, hint=hint, severity=warning_if(wheel.metadata.dependencies))
    elif not wheel.layout.modules and all(map(_is_inert, payload)):
        message = f"{wheel.path.name} holds no Python code, only {listing(payload, 3)}"
        is_data = any(".data/" in name for name in payload) or wheel.scan.binaries
        yield Problem(message, hint=hint, severity=warning_if(is_data or len(payload) > 3))


def _is_inert(name: str) -> bool:
    return not re.search(
        r"\.(pyi|pth|so|dll|dylib|exe|h)$|\.so\.|\.data/(scripts|headers|data)/|/bin/", name
    )


@rule("editable", needs=["archive"])
def editable(wheel: Wheel) -> Iterator[Problem]:
    """No .pth file points at a folder on the machine that built the wheel."""
    for path, member in wheel.layout.files.items():
        if "/" not in path and path.endswith(".pth"):
            absolute = re.search(rb"(?m)^(/|[A-Za-z]:[\\/])", wheel.read(member))
            if absolute or path.startswith("__editable__"):
                message = f"{path} points outside the installation, as in an editable wheel"
                yield Problem(message, member, hint="build an ordinary wheel")


@CODE.rule("top-level-litter")
def top_level_litter(code: Code) -> Iterator[Problem]:
    """Nothing with a name that every checkout has, such as `tests`, lands in site-packages.

    Such a package overwrites those of other wheels, and shadows the user's own. Automatic package
    discovery is the usual cause. What cannot be imported as a package gets a warning. A package
    that the baseline has too is taken to be meant, though `tests` still gets a warning.
    """
    layout = code.wheel.layout
    released = code.baseline.layout.top_levels if code.baseline else set()
    sizes = Counter(path.partition("/")[0] for path in layout.files)
    with_code = {module.partition(".")[0] for module in layout.modules}
    has_own_code = not all(map(layout.is_litter, with_code))
    for top, count in sizes.items():
        if (
            top in layout.files
            and _CHECKOUT_FILE.fullmatch(top)
            and not layout.is_namesake(top[:-3])
        ):
            message = f"{top} is installed straight into site-packages"
            severity = error_if(top.endswith(".py"))
            yield Problem(message, layout.files[top], hint="leave it out", severity=severity)
        elif top not in layout.files and layout.is_litter(top) and top not in BUILD_FOLDERS:
            if top in released and top in with_code and top.lower() not in ("test", "tests"):
                continue
            clashes = top in layout.packages or top in with_code & {"test", "tests"}
            message = (
                f"a top-level {top} folder, with {count} file(s), is installed into site-packages"
            )
            severity = error_if((clashes or not has_own_code) and top not in released)
            yield Problem(message, f"{top}/", hint=_NARROW, severity=severity)


@rule("build-folder", needs=["archive"])
def build_folder(wheel: Wheel) -> Iterator[Problem]:
    """The output of an earlier build is not packed. `wheelgate build` starts from a clean copy."""
    folders: dict[str, bool] = {}
    for path in wheel.layout.files:
        top, slash, _ = path.partition("/")
        if slash and top in BUILD_FOLDERS and wheel.layout.is_litter(top):
            folders[f"{top}/"] = True
        elif path.endswith(".py") and (found := _BUILD_OUTPUT.match(path)):
            folders[found[0]] = False
    for folder, at_top in folders.items():
        message = f"{folder} is left from an earlier build"
        hint = "remove it, and build again"
        yield Problem(message, folder, hint=hint, severity=error_if(at_top))


@rule("stray-file", severity=WARNING, needs=["archive"])
def stray_file(wheel: Wheel) -> Iterator[Problem]:
    """No caches, editors' backups or version-control folders are packed."""
    matches = filter(None, map(_DEBRIS.search, wheel.files))
    for path in dict.fromkeys(found.string[: found.end()] for found in matches):
        yield Problem(f"{path} is of no use once installed", path, hint="leave it out")


@rule("bytecode", severity=WARNING, needs=["archive"])
def bytecode(wheel: Wheel) -> Iterator[Problem]:
    """No bytecode is packed. It suits one Python only, and installers make their own."""
    for name in wheel.files:
        if name.endswith((".pyc", ".pyo")):
            yield Problem(f"{name} is bytecode", name, hint="exclude __pycache__ and *.pyc")


@rule("credentials", needs=["archive"])
def credentials(wheel: Wheel) -> Iterator[Problem]:
    """No file that holds passwords, tokens or a private key is packed.

    Files are chosen by name, such as `.pypirc`, `.env` or `id_rsa`, and then read. Among tests,
    examples and templates, a key is fine and the rest are warnings.
    """
    for name, member in wheel.files.items():
        secret = secret_in(name, member.size)
        if secret and re.search(secret, wheel.read(name)):
            yield leak(name)


def leak(path: str) -> Problem:
    hint = "leave it out; if the file has left this machine, revoke what it holds"
    return Problem(f"{path} holds credentials", path, None, hint, warning_if(is_sample(path)))


@rule("shadows-stdlib", needs=["filename", "metadata"])
def shadows_stdlib(wheel: Wheel) -> Iterator[Problem]:
    """No top-level module has the name of one in the standard library, which always wins.

    A backport, which is named for its module or serves Pythons without it, gets a warning at most.
    """
    if wheel.is_for_python_2:
        return
    oldest = wheel.oldest_minor or 0
    for name, path in wheel.layout.modules.items():
        if name in stdlib.MODULES and name not in stdlib.REMOVED and not name.startswith("_"):
            if stdlib.ADDED.get(name, 0) > max(wheel.minors, default=0):
                continue
            is_backport = name in wheel.filename.name or stdlib.ADDED.get(name, 0) > oldest
            message = f"{name} is also in the standard library, so `import {name}` never finds it"
            hint = "rename it, or move it into the package"
            yield Problem(message, path, hint=hint, severity=warning_if(is_backport))


@rule("typed-marker", severity=WARNING, needs=["metadata"])
def typed_marker(wheel: Wheel) -> Iterator[Problem]:
    """A package classified as typed ships py.typed, or type checkers ignore its annotations."""
    files = wheel.layout.files
    has_marker = any(path.endswith("/py.typed") or "-stubs/" in path for path in files)
    if "py.typed" in files and not has_marker:
        message = "py.typed is at the top level, where it marks no package"
        yield Problem(message, files["py.typed"], hint="move it into the package")
    elif (
        "Typing :: Typed" in wheel.metadata.classifiers and wheel.layout.packages and not has_marker
    ):
        message = "classified as typed, but no py.typed is in the wheel"
        yield Problem(message, hint="add py.typed to the package and to its data files")
