# SPDX-License-Identifier: Apache-2.0
"""What one Python file refers to, read from its text. In doubt, it refers to more."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass, field

from wheelgate.scanning import imports

# A call that imports the module which its first argument names.
_IMPORTERS = {"import_module", "__import__", "importorskip", "resolve_name", "import_string"}
# Whatever can run or read code that no import statement names.
_REACH_ANYTHING = _IMPORTERS | set(
    """
    exec eval execfile runpy pkgutil imp zipimport pydoc doctest entry_points
    iter_entry_points spec_from_file_location spec_from_loader find_spec exec_module load_module
    SourceFileLoader lazy_loader apipkg stevedore load_setuptools_entrypoints
    subprocess system popen execv execve execvp execl execlp spawnv posix_spawn pexpect
    create_subprocess_exec create_subprocess_shell pytester testdir script_runner
    glob rglob iglob iterdir listdir scandir walk modules
    """.split()  # noqa: SIM905
)
# These take a dotted name or an object, and only a name that is put together is a riddle.
_PATCHERS = {"patch", "setattr", "delattr"}
_READERS = {"open", "read_text", "read_bytes"}

# Stands for the project's own folder, which may be a package that a relative import climbs to.
_ROOT = "<root>"
_DOTTED = re.compile(r"(\w+(?:\.\w+)*)(\.?)(?::[\w.]+)?")
_IMPORT_IN_TEXT = re.compile(r"(?:\bfrom\s+([\w.]+)\s+)?\bimport\s+\(?([\w., ]+)")
_PYTHON_FILE = re.compile(r"(\w+)\.py\b")


@dataclass
class References:
    #: Dotted names. Each module that is a prefix of one is imported.
    names: set[str] = field(default_factory=set)
    #: Packages of which any module may be imported.
    whole: set[str] = field(default_factory=set)
    #: Strings of one word, which may name a top-level module.
    words: set[str] = field(default_factory=set)
    #: It may use any file of the project.
    opaque: bool = False
    reads_files: bool = False


def scan(source: bytes, package: list[str]) -> References:
    """`package` is the file's folder, against which relative imports are resolved."""
    tree = imports.parse(source)
    if tree is None:
        # It may be sound on the project's Python, if that is newer than ours.
        return References(opaque=True)
    scanner = _Scanner(package)
    try:
        scanner.visit(tree)
    except RecursionError:
        return References(opaque=True)
    found = scanner.found
    # A stored pickle names modules; one that is made on the spot names none that are new.
    if "pickle" in {name.partition(".")[0] for name in found.names}:
        found.opaque |= found.reads_files or "pickle.dumps" not in found.names
    return found


class _Scanner(ast.NodeVisitor):
    def __init__(self, package: list[str]) -> None:
        self.found = References()
        self._package = ".".join([_ROOT, *package])

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> None:
        for each in imports.in_statement(node, self._package):
            module = each.module.removeprefix(_ROOT).lstrip(".")
            self.found.names.update(name.removeprefix(f"{_ROOT}.") for name in each.targets)
            self._note(each.top_level)
            if "*" in each.names:
                self.found.whole.add(module)
        for alias in node.names:
            if alias.asname:
                self._note(alias.name)

    visit_ImportFrom = visit_Import

    def visit_Call(self, node: ast.Call) -> None:
        name = getattr(node.func, "attr", None) or getattr(node.func, "id", None)
        first = node.args[0] if node.args else None
        literal = first.value if isinstance(first, ast.Constant) else None
        is_alone = len(node.args) == 1 and not (name == "__import__" and node.keywords)
        if name in _IMPORTERS and isinstance(literal, str) and is_alone and literal[:1] != ".":
            self.found.names.add(literal)
            return
        if name in _PATCHERS and isinstance(first, (ast.JoinedStr, ast.BinOp)):
            self.found.opaque = True
        self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> None:
        self._note(node.id)

    def visit_arg(self, node: ast.arg) -> None:
        if node.arg in ("pytester", "testdir"):
            self.found.opaque = True
        self.generic_visit(node)

    def visit_Attribute(self, node: ast.Attribute) -> None:
        # `pkg.sub.f` works without an import of `pkg.sub`, if another test has imported it.
        parts = []
        base: ast.expr = node
        while isinstance(base, ast.Attribute):
            parts.append(base.attr)
            self._note(base.attr)
            base = base.value
        if isinstance(base, ast.Name):
            self.found.names.add(".".join([base.id, *reversed(parts)]))
        self.visit(base)

    def visit_Constant(self, node: ast.Constant) -> None:
        if not isinstance(node.value, str):
            return
        self.found.opaque |= node.value == ".py"
        dotted = _DOTTED.fullmatch(node.value)
        if dotted and dotted[2]:
            self.found.whole.add(dotted[1])
        elif dotted:
            (self.found.names if "." in dotted[1] else self.found.words).add(dotted[1])
        self.found.names.update(_PYTHON_FILE.findall(node.value))
        for module, imported in _IMPORT_IN_TEXT.findall(node.value):
            for name in re.findall(r"[\w.]+", imported):
                self.found.names.add(f"{module}.{name}" if module else name)

    def _note(self, name: str) -> None:
        self.found.opaque |= name in _REACH_ANYTHING
        self.found.reads_files |= name in _READERS
