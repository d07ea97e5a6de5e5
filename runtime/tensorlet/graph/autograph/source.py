# SPDX-License-Identifier: Apache-2.0
"""From a code object to its syntax tree, and from a tree back to code in the same scope."""

from __future__ import annotations
import __future__

import ast
import copy
import dis
import functools
import inspect
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from types import CodeType
from typing import Union

FunctionNode = Union[ast.FunctionDef, ast.Lambda]

_WITH_OPERAND = {*dis.hasconst, *dis.hasname, *dis.haslocal, *dis.hasfree, *dis.hascompare}
_COMPUTING = ("BINARY_", "INPLACE_", "UNARY_", "IS_OP", "CONTAINS_OP", "LOAD_SMALL", "LOAD_COMMON")


class UnconvertibleError(Exception):
    """A function cannot be rewritten; the message completes 'because ...'."""


@dataclass(frozen=True)
class Definition:
    """A `def` or `lambda`, and the class whose name mangles its private names."""

    node: FunctionNode
    class_name: str | None


def find_definition(code: CodeType) -> Definition:
    """Returns a private copy of the definition that `code` was compiled from."""
    try:
        lines, _ = inspect.findsource(code)
        candidates = _definitions_by_line("".join(lines)).get(code.co_firstlineno, [])
    except (OSError, SyntaxError, IndexError) as error:
        raise UnconvertibleError("its source code is not available") from error
    # pytest rewrites `assert` on import, so such code never equals its source.
    instrumented = any("@py" in name for inner in _walk(code) for name in inner.co_names)
    named = [
        Definition(_bare(each.node), each.class_name)
        for each in candidates
        if getattr(each.node, "name", "<lambda>") == code.co_name
    ]
    fitting = [each for each in named if instrumented or _compiles_to(each, code)]
    if fitting:
        return _only(fitting, code)
    if code.co_filename == "<string>":  # Python 3.13 answers with the text of `python -c`.
        raise UnconvertibleError("its source code is not available")
    raise UnconvertibleError("its source file has changed since it was imported")


def _only(fitting: list[Definition], code: CodeType) -> Definition:
    """Picks the lambda that `code` came from, among those on one line that look alike."""
    if len(fitting) > 1:
        fitting = list({ast.dump(each.node): each for each in fitting}.values())
    if len(fitting) > 1:
        compiled = [(each, compile_in_scope(each, code, code.co_freevars)) for each in fitting]
        fitting = [each for each, again in compiled if _bytecode(again) == _bytecode(code)]
    if len(fitting) != 1:
        raise UnconvertibleError("it cannot be told from another lambda on its line")
    return fitting[0]


def _bytecode(code: CodeType) -> list[bytes]:
    return [inner.co_code for inner in _walk(code)]


def compile_in_scope(definition: Definition, like: CodeType, free: Sequence[str]) -> CodeType:
    """Compiles a definition where the names in `free` belong to an enclosing function."""
    node = definition.node
    inner: ast.stmt = ast.Expr(node) if isinstance(node, ast.Lambda) else node
    if definition.class_name:
        inner = _holding(f"class {definition.class_name}: pass", inner)
    scope = _holding(f"def scope({', '.join(free)}): pass", inner)
    bound = getattr(inner, "name", None)
    if bound and bound not in free:
        scope.body.insert(0, ast.Global([bound]))
    module = ast.fix_missing_locations(ast.Module([scope], []))
    flags = like.co_flags & __future__.annotations.compiler_flag
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SyntaxWarning)  # Given once already, on import.
        code: CodeType = compile(module, like.co_filename, "exec", flags, dont_inherit=True)
    for _ in range(3 if definition.class_name else 2):
        code = next(_children(code))
    return code


def _holding(header: str, statement: ast.stmt) -> ast.FunctionDef | ast.ClassDef:
    holder = ast.parse(header).body[0]
    assert isinstance(holder, (ast.FunctionDef, ast.ClassDef))
    holder.body = [statement]
    return holder


def _bare(original: FunctionNode) -> FunctionNode:
    """Copies a definition without the parts that were evaluated when it was defined."""
    node = copy.deepcopy(original)
    node.args.defaults = []
    node.args.kw_defaults = [None] * len(node.args.kwonlyargs)
    for argument in ast.walk(node.args):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    if isinstance(node, ast.FunctionDef):
        node.decorator_list, node.returns = [], None
        vars(node)["type_params"] = []
    return node


@functools.lru_cache(maxsize=16)
def _definitions_by_line(source: str) -> dict[int, list[Definition]]:
    found: dict[int, list[Definition]] = {}
    pending: list[tuple[ast.AST, str | None]] = [(ast.parse(source), None)]
    while pending:
        node, class_name = pending.pop()
        if isinstance(node, (ast.FunctionDef, ast.Lambda)):
            first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
            found.setdefault(first, []).append(Definition(node, class_name))
        elif isinstance(node, ast.ClassDef):
            class_name = node.name
        pending.extend((child, class_name) for child in ast.iter_child_nodes(node))
    return found


def _compiles_to(definition: Definition, code: CodeType) -> bool:
    """Tells lambdas on one line apart, and notices a file that was edited after its import."""
    try:
        compiled = compile_in_scope(definition, code, code.co_freevars)
    except SyntaxError:
        return False
    return _fingerprint(compiled) == _fingerprint(code)


def _fingerprint(code: CodeType) -> list[object]:
    """Returns what code computes, without the details that depend on where it was compiled."""
    parts: list[object] = []
    for inner in _walk(code):
        parts.append(inner.co_varnames)
        for instruction in dis.get_instructions(inner):
            value = instruction.argval
            if instruction.opname.startswith(_COMPUTING):
                parts.append((instruction.opname, value))
            elif instruction.opcode in _WITH_OPERAND and not _names_a_scope(value):
                parts.append((type(value), value if value == value else "nan"))
    return parts


def _names_a_scope(value: object) -> bool:
    return isinstance(value, CodeType) or (isinstance(value, str) and "<locals>" in value)


def _children(code: CodeType) -> Iterator[CodeType]:
    return (constant for constant in code.co_consts if isinstance(constant, CodeType))


def _walk(code: CodeType) -> Iterator[CodeType]:
    yield code
    for child in _children(code):
        yield from _walk(child)
