# SPDX-License-Identifier: Apache-2.0
"""A wheel against the files that git tracks in its project."""

from __future__ import annotations

from collections.abc import Iterator

from wheelgate.gate.comparing.checkout import Checkout
from wheelgate.gate.rules.code.imports import INCLUDE
from wheelgate.gate.rules.sets import CHECKOUT, error_if, listing
from wheelgate.report.findings import WARNING
from wheelgate.report.rules import Problem, Skip, Verdict

rule = CHECKOUT.rule

_IF_MEANT = "; if it is meant to stay out, ignore this path with that reason"
_NOT_FOUND = Skip("no tracked folder has the name and the files of a package in the wheel")


@rule("module-left-out")
def module_left_out(checkout: Checkout) -> Iterator[Verdict]:
    """Each tracked public module and subpackage is in the wheel, as is each imported private one.

    The usual causes are a fixed list of packages, a folder without `__init__.py`, and a pattern in
    `.gitignore` that the backend obeys. Tests and examples may stay out.
    """
    if not checkout.sources and checkout.program.layout.packages:
        yield _NOT_FOUND
    for each in checkout.omissions.modules:
        message = f"{each.name} is in the checkout, but not in the wheel"
        imported = f", and {each.importer} imports it" if each.importer else ""
        yield Problem(message + imported, each.path, hint=INCLUDE + _IF_MEANT)


@rule("data-left-out")
def data_left_out(checkout: Checkout) -> Iterator[Verdict]:
    """Each tracked data file and template inside a package is in the wheel.

    It is an error where the wheel's code or templates name the file, and otherwise a warning.
    Tests, notes and the sources of compiled code may stay out.
    """
    if not checkout.sources and checkout.program.layout.packages:
        yield _NOT_FOUND
    for each in checkout.omissions.data:
        hint = "add it to the backend's package data" + _IF_MEANT
        message = f"the checkout has {listing(each.files, 3)}, which the wheel lacks"
        named = f", and {each.named_by} names {each.files[0].rpartition('/')[2]}" * bool(
            each.named_by
        )
        yield Problem(message + named, each.path, None, hint, error_if(each.named_by))


@rule("came-out-pure", severity=WARNING)
def came_out_pure(checkout: Checkout) -> Iterator[Problem]:
    """A project with C, C++, Cython, Rust or Fortran sources does not release a pure wheel alone.

    Many builds fall back on Python without a word when the compiler fails. A pure wheel beside
    platform wheels is fine.
    """
    sources = [] if checkout.has_platform_wheels else checkout.native_sources
    if sources:
        message = f"the wheel is pure Python, though the project has {listing(sources, 3)}"
        yield Problem(
            message, hint="make the build fail when it cannot compile, and see why it does"
        )
