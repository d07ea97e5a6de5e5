# SPDX-License-Identifier: Apache-2.0
"""The public names that a module had in one wheel and lacks in the next, as griffe sees them."""

from __future__ import annotations

import logging
import re
import warnings
from collections.abc import Iterator
from pathlib import Path

import griffe

from wheelgate.gate.code.program import Program

# Nobody imports a module's type variables or its logger, though they are named like public ones.
_INCIDENTAL = re.compile(r"(\w+\.)*(TypeVar|ParamSpec|TypeVarTuple|get_?[lL]ogger|compile)\(")

logging.getLogger("griffe").addHandler(logging.NullHandler())


def removed_names(old: Program, new: Program, module: str) -> list[str]:
    """Functions, classes, methods and constants, as `name` or `Class.name`.

    Only this one module is parsed, which keeps a large package quick. So a name that may come from
    elsewhere, by a star import or from a base class, counts only if the wheel has it nowhere.
    """
    before, after = _visit(old, module), _visit(new, module)
    if before is None or after is None:
        return []
    removed: list[str] = []
    for name, member in before.members.items():
        if not _is_public(member, before):
            continue
        if name in after.members:
            removed += _removed_members(new, member, after.members[name])
        elif not _may_remain(new, module, name):
            removed.append(name)
    return removed


def _may_remain(program: Program, module: str, name: str) -> bool:
    """Whether a name that griffe does not see may be there all the same."""
    outline = program.outline(module)
    if not outline or name in outline.bindings or f"{module}.{name}" in program.layout.importable:
        return True
    return ("*" in outline.bindings or program.makes_names(module)) and name in program.words


def _visit(program: Program, module: str) -> griffe.Module | None:
    """None if the running Python cannot parse the module."""
    parent = None
    *packages, name = module.split(".")
    for package in packages:
        parent = griffe.Module(package, filepath=Path(package, "__init__.py"), parent=parent)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return griffe.visit(
                name, Path(program.path(module)), program.source(module), parent=parent
            )
    except (SyntaxError, ValueError, RecursionError, griffe.GriffeError):
        return None


def _is_public(member: griffe.Object | griffe.Alias, module: griffe.Module) -> bool:
    if member.name.startswith("_") or member.name.endswith("*") or not member.runtime:
        return False
    if module.exports is not None:
        return member.name in module.exports
    if isinstance(member, griffe.Alias):
        # What a package's `__init__` imports from the package, it does for its users.
        return module.is_init_module and member.target_path.startswith(f"{module.path}.")
    return not _INCIDENTAL.match(str(getattr(member, "value", "")))


def _removed_members(new: Program, before: object, after: object) -> Iterator[str]:
    """The methods and class attributes that a class has lost."""
    if not (isinstance(before, griffe.Class) and isinstance(after, griffe.Class)):
        return
    is_open = after.bases or after.decorators or "__getattr__" in after.members
    for name, member in before.members.items():
        if name in after.members or name.startswith("_") or isinstance(member, griffe.Alias):
            continue
        is_instance_state = member.labels == {"instance-attribute"}
        if not is_instance_state and not (is_open and name in new.words):
            yield f"{before.name}.{name}"
