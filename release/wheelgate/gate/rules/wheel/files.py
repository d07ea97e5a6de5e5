# SPDX-License-Identifier: Apache-2.0
"""Files that are in a wheel, but not in a form that works once they are installed."""

from __future__ import annotations

import re
from collections.abc import Iterator

from wheelgate.dist.extensions import images
from wheelgate.dist.layout import is_accessory, is_test_material
from wheelgate.dist.wheel import Wheel
from wheelgate.gate.code.program import Reach
from wheelgate.gate.rules.sets import CODE, WHEEL, Code, error_if, listing, warning_if
from wheelgate.report.findings import WARNING
from wheelgate.report.rules import Problem
from wheelgate.scanning import imports, stdlib

_ON_PATH = re.compile(r"[^/]+\.data/(scripts|data/bin)/[^/]+")
_PYTHON_BY_PATH = re.compile(
    r"""#!\s*"?((?:/|[A-Za-z]:\\)(?!usr/bin/env\b|bin/env\b).*?(?:python|pypy)[\w.]*)"?(\s|$)""",
    re.IGNORECASE,
)
_SYSTEM_PYTHON = re.compile(r"(/usr(/local)?)?/bin/python3?")
_LIBRARY = re.compile(r"\.(so|dylib|node)(\.|$)")
_SETS_MODES = re.compile(r"chmod")
_READS_PO_FILES = re.compile(r"polib|read_po|msgfmt|compilemessages|pofile")


@WHEEL.rule("lfs-pointer", needs=["archive"])
def lfs_pointer(wheel: Wheel) -> Iterator[Problem]:
    """No file is the pointer that Git LFS keeps in place of its content.

    The wheel was built from a checkout without LFS files, which is what `actions/checkout` makes
    by default. Among tests and examples this is a warning.
    """
    for path in wheel.scan.lfs_pointers:
        message = f"{path} is a Git LFS pointer, not the file itself"
        hint = "run `git lfs pull`, and build again"
        yield Problem(message, path, None, hint, warning_if(is_test_material(path)))


@WHEEL.rule("shebang", needs=["archive", "filename"])
def shebang(wheel: Wheel) -> Iterator[Problem]:
    """A script that is installed on PATH starts with a `#!` line that works on the user's machine.

    Installers point `#!python` at the environment's Python, and leave any other line as it is. So
    the path of the author's Python fails, and so does a line that ends in CRLF. `/usr/bin/python3`
    does not see the environment's packages, so it gets a warning if the script imports none.
    """
    for path, line in wheel.scan.shebangs.items():
        if not _ON_PATH.fullmatch(path) or line.startswith("#!python"):
            continue
        if python := _PYTHON_BY_PATH.match(line):
            message = f"the shebang of {path} names {python[1]}, not the Python that installs it"
            may_work = _SYSTEM_PYTHON.fullmatch(python[1]) and _needs_only_python(wheel, path)
            hint = "start it with #!python, or declare it in [project.scripts]"
            yield Problem(message, path, None, hint, warning_if(may_work))
        elif line.endswith("\r") and _runs_on_unix(wheel):
            message = f"the shebang of {path} ends in CRLF, so Linux and macOS find no interpreter"
            yield Problem(message, path, hint="save it with LF line endings")


@CODE.rule("execute-bit")
def execute_bit(code: Code) -> Iterator[Problem]:
    """Each script on PATH, and each compiled program, has its execute bit. pip does not add it.

    It is lost by building on Windows, and by passing files between jobs as artifacts. A program
    that no code names gets a warning, as does a script inside a package that had the bit in the
    baseline. One that the code makes executable by itself is fine.
    """
    wheel, hint = code.wheel, "run `chmod +x` on it before the build"
    if not _runs_on_unix(wheel):
        return
    programs = {binary.path for _, binary, image in images(wheel) if image.is_program}
    for path in sorted({*programs, *wheel.scan.shebangs}):
        if wheel.files[path].is_executable or _LIBRARY.search(path) or is_accessory(path):
            continue
        message = f"{path} is a program, but is not executable"
        if _ON_PATH.fullmatch(path):
            yield Problem(message, path, hint=hint)
        elif path in programs or _was_executable(code, path):
            mentions = code.mentions.of_word(path.rpartition("/")[2])
            users = [each.module for each in mentions if each.module]
            if not any(code.program.matches(module, _SETS_MODES) for module in users):
                yield Problem(message, path, None, hint, error_if(users and path in programs))


def _needs_only_python(wheel: Wheel, script: str) -> bool:
    found = imports.search(wheel.read(script).decode(errors="replace"), "")
    return all(each.top_level in stdlib.MODULES for each in found)


def _runs_on_unix(wheel: Wheel) -> bool:
    return any(not tag.platform.startswith("win") for tag in wheel.filename.tags)


def _was_executable(code: Code, path: str) -> bool:
    before = code.baseline.files.get(path) if code.baseline else None
    return bool(before and before.is_executable and not path.endswith(".py"))


@CODE.rule("translations", severity=WARNING)
def translations(code: Code) -> Iterator[Problem]:
    """Each gettext catalogue (`.po`) has its compiled form (`.mo`), which is what Python reads.

    Otherwise users silently get the untranslated text. Usually git ignores the `.mo` files, and the
    build does not make them. Catalogues that translate nothing are fine.
    """
    wheel, program = code.wheel, code.program
    catalogues = [path for path in wheel.files if path.endswith(".po") and "/LC_MESSAGES/" in path]
    compiled = {path.rpartition(".")[0] for path in wheel.files if path.endswith((".mo", ".json"))}
    lacking = [
        path
        for path in catalogues
        if path.removesuffix(".po") not in compiled
        and not is_test_material(path)
        and re.search(rb'(?m)^msgstr(\[\d\])? "[^"]', wheel.read(path))
    ]
    if not lacking:
        return
    if not any(program.matches(each, _READS_PO_FILES) for each in program.modules(Reach.GUARDED)):
        message = f"{len(lacking)} .po file(s) have no .mo beside them: {listing(lacking, 3)}"
        yield Problem(message, lacking[0], hint="compile them with msgfmt before the build")
