# SPDX-License-Identifier: Apache-2.0
"""Tells, by its path alone, whether an installed package is likely to need a file."""

from __future__ import annotations

import re

_NATIVE_SOURCE = re.compile(r"\.(c|cc|cpp|cxx|pyx|rs|f|f77|f90|f95|m|mm|go|zig)$", re.IGNORECASE)
_FOR_BUILDS = re.compile(
    r"""\.(py[co]|pxi|pyf|tp|[sS]|asm|i|src|cmake|bazel|bzl|mk|orig|(c|h|py[xf]|px[di])\.in)$
    | /(meson\.(build|options) | meson_options\.txt | CMakeLists\.txt | BUILD | Cargo\.(toml|lock))$
    | /(node_modules|__pycache__)/""",
    re.VERBOSE,
)
_NOTE = re.compile(
    r"""(README|LICEN[CS]E|COPYING|COPYRIGHT|NOTICE|AUTHORS|CHANGE(S|LOG)|CONTRIBUT[A-Z]+|HISTORY
         |TODO|OWNERS)([-_][\w-]+)?(\.(md|rst|txt|[A-Z]+\d?))?$""",
    re.VERBOSE,
)
_SELDOM_READ = re.compile(
    r"""\.(md|rst|ipynb|in|h|hh|hpp|hxx|inc|def|pxd|cuh?|y|l|g4|proto|thrift|fbs|java|po|pot|ui|qrc
          |tsx?|jsx|vue|svelte|s[ac]ss|less|map|xcf|psd|patch|bat)$
    | /(package(-lock)?\.json | yarn\.lock | tsconfig[\w.]*\.json | ruff\.toml | Makefile)$
    | /\.""",
    re.VERBOSE,
)
_NOT_PUBLIC = re.compile(
    r"(^|\.)(_(?!_main__$)|(vendor(ed)?|extern(als?)?|internal|third_party)(\.|$))|__mypyc$"
)


def is_native_source(path: str) -> bool:
    """Whether a compiler makes a binary of it. Headers do not count."""
    return bool(_NATIVE_SOURCE.search(path))


def is_never_read(path: str) -> bool:
    """Whether only a build or a person reads it, as with C sources and a README."""
    return is_native_source(path) or bool(_FOR_BUILDS.search(path) or _NOTE.search(path))


def is_seldom_read(path: str) -> bool:
    """Whether it is usually prose, or the source of another file, but can be a program's data."""
    return bool(_SELDOM_READ.search(path))


def is_public(module: str) -> bool:
    """Whether a module's name offers it to users, unlike a private or a vendored one."""
    return not _NOT_PUBLIC.search(module)
