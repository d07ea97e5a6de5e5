# SPDX-License-Identifier: Apache-2.0
"""Syntax and type expressions that a wheel's oldest Python does not have."""

from __future__ import annotations

import ast
import json
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ruff import find_ruff_bin

from wheelgate.gate.code.program import Program, Reach
from wheelgate.host import process
from wheelgate.scanning.outline import FUNCTIONS, Outline

# The versions that every ruff which we admit can target.
_TARGETS = range(7, 15)
_NEEDS_POSTPONING = "FA102"
_BUILTIN_GENERICS = {"dict", "frozenset", "list", "set", "tuple", "type"}
_BUILTIN_TYPES = {*_BUILTIN_GENERICS, "bool", "bytes", "complex", "float", "int", "str"}
_GENERIC_MODULES = {"collections", "collections.abc", "re", "queue", "os"}
# ruff looks at annotations only. This finds aliases and base classes.
_RUNTIME_TYPE = re.compile(
    r"\n(?:\w+(?:: \w+)? = |class \w+\()[^\n#\"']{0,200}?"
    r"(?:\b(?:dict|frozenset|list|set|tuple|type)\[|\| (?:None|int|str|float|bytes|bool)\b"
    r"|\b(?:None|int|str|float|bytes|bool) \|)"
)


class Flaw(NamedTuple):
    """One syntax error."""

    module: str
    line: int
    message: str


@dataclass
class Lint:
    """The syntax errors that ruff finds in a wheel's modules, for its oldest Python."""

    invalid: list[Flaw] = field(default_factory=list)
    too_new: list[Flaw] = field(default_factory=list)
    #: Modules that may evaluate a type expression which is too new.
    suspects: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, program: Program) -> Lint:
        """Run ruff. It parses far faster than Python, and knows every version's grammar."""
        lint = cls()
        modules = program.modules(Reach.UNUSED)
        if not modules:
            return lint
        minor = program.wheel.oldest_minor or _TARGETS[-1]
        with tempfile.TemporaryDirectory(prefix="wheelgate-") as folder:
            for number, module in enumerate(modules):
                source = lint._decode(program, module)
                Path(folder, f"{number}.py").write_bytes(source.encode(errors="replace"))
                if minor < 10 and _RUNTIME_TYPE.search(f"\n{source}"):
                    lint.suspects.add(module)
            for file, line, code, message in _ruff(Path(folder), minor):
                flaw = Flaw(modules[int(Path(file).stem)], line, message)
                if code == _NEEDS_POSTPONING:
                    lint.suspects.add(flaw.module)
                elif " on Python 3." not in message:
                    lint.invalid.append(flaw)
                elif minor in _TARGETS or minor < _TARGETS[0]:
                    lint.too_new.append(flaw)
        return lint

    def _decode(self, program: Program, module: str) -> str:
        try:
            return program.decode(module)
        except (SyntaxError, ValueError, LookupError) as error:
            self.invalid.append(Flaw(module, 1, f"not in its declared encoding: {error}"))
            return ""


def _ruff(folder: Path, minor: int) -> Iterator[tuple[str, int, str, str]]:
    target = min(max(minor, _TARGETS[0]), _TARGETS[-1])
    options = ["--isolated", "--no-cache", "--no-respect-gitignore", "--ignore-noqa", "--exit-zero"]
    options += ["--select", _NEEDS_POSTPONING, "--target-version", f"py3{target}"]
    argv = [find_ruff_bin(), "check", *options, "--output-format", "json", "."]
    done = process.run(argv, cwd=folder, env={"RUFF_OUTPUT_FILE": None}, trusted=True)
    for each in json.loads(done.require("ruff").stdout):
        yield each["filename"], each["location"]["row"], each["code"], each["message"]


def evaluated(outline: Outline) -> Iterator[tuple[ast.expr, bool]]:
    """The expressions that an import evaluates, each with whether it is an annotation."""
    postponed = any("__future__.annotations" in each.targets for each in outline.imports)
    for node in outline.run_on_import:
        annotations, others = [], []
        if isinstance(node, FUNCTIONS):
            arguments = [each for each in ast.walk(node.args) if isinstance(each, ast.arg)]
            annotations = [node.returns, *(argument.annotation for argument in arguments)]
            others = [*node.decorator_list]
        elif isinstance(node, ast.ClassDef):
            others = [*node.bases, *node.decorator_list]
        elif isinstance(node, (ast.Assign, ast.AnnAssign)):
            annotations = [getattr(node, "annotation", None)]
            others = [node.value] if node.value else []
        yield from ((each, True) for each in annotations if each and not postponed)
        yield from ((each, False) for each in others)


def parts(expression: ast.AST) -> Iterator[ast.AST]:
    """An expression and its subexpressions, except those that are evaluated only sometimes."""
    pending = [expression]
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, (ast.Lambda, ast.IfExp, ast.BoolOp)):
            pending += ast.iter_child_nodes(node)


def new_type_expressions(outline: Outline) -> Iterator[tuple[ast.expr, int]]:
    """Each `X | Y` and `list[X]` that an import evaluates, with the first 3.x to allow it."""
    generics = _BUILTIN_GENERICS - outline.bindings.keys()
    for each in outline.imports:
        if each.module in _GENERIC_MODULES:
            only_bound = (name for name in each.names if len(outline.bindings.get(name, ())) == 1)
            generics.update(name for name in only_bound if name[0].isupper())
    for expression, is_annotation in evaluated(outline):
        only_types = is_annotation and not re.search(
            r"Annotated|Literal|\(", ast.unparse(expression)
        )
        for node in parts(expression):
            if isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr):
                if only_types or _joins_types(node):
                    yield node, 10
            elif isinstance(node, ast.Subscript) and getattr(node.value, "id", "") in generics:
                yield node, 9


def _joins_types(union: ast.BinOp) -> bool:
    sides = [
        side.value if isinstance(side, ast.Subscript) else side
        for side in (union.left, union.right)
    ]
    return any(ast.unparse(side) in {*_BUILTIN_TYPES, "None"} for side in sides)
