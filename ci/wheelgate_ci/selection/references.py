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
    dictConfig fileConfig unsafe_load import_object load_object symbol_by_name instantiate
    SourceFileLoader lazy_loader apipkg stevedore load_setuptools_entrypoints
    subprocess system popen execv execve execvp execl execlp spawnv posix_spawn pexpect
    create_subprocess_exec create_subprocess_shell pytester testdir script_runner
    glob rglob iglob iterdir listdir scandir walk modules
    """.split()  # noqa: SIM905
)
# These take a dotted name, or in some forms an object. A name that is not written out is unknown.
_PATCHERS = {"patch", "setattr", "delattr"}
_HTTP_CLIENT = re.compile(r"client|session|requests|httpx|app$|api$|router", re.IGNORECASE)
_READERS = {"open", "read_text", "read_bytes", "read", "open_text", "open_binary", "get_data"}

# Stands for the project's own folder, which may be a package that a relative import climbs to.
_ROOT = "<root>"
_DOTTED = re.compile(r"(\w+(?:\.\w+)*)(\.?)(?::[\w.]+)?")
# What follows the computed start of a name, as in `f"{package}.core"` or `"%s.core" % package`.
_TAIL = re.compile(r"(?:^|\}|%s|\)s)\.(\w+(?:\.\w+)*)")
# What precedes its computed end, as in `"demo.plugins.{}".format(name)`.
_HEAD = re.compile(r"(\w+(?:\.\w+)*)\.\w*[{%]")
_ONLY_DOTS = re.compile(r"(\{\w*\}|%s)?(\.(\{\w*\}|%s)?)+")
_IMPORT_IN_TEXT = re.compile(r"(?:\bfrom\s+([\w.]+)\s+)?\bimport\s+\(?([\w., ]+)")
_FILE_NAME = re.compile(r"(?<![\w.-])[\w.-]*\.[A-Za-z]\w*")


@dataclass
class References:
    #: Dotted names. Each module that is a prefix of one is imported.
    names: set[str] = field(default_factory=set)
    #: Names that are handed on or completed later. If one is a package, all of it may be used.
    whole: set[str] = field(default_factory=set)
    #: Strings of one word, which may name a top-level module.
    words: set[str] = field(default_factory=set)
    #: The names of the files that its strings mention, without their folders.
    file_names: set[str] = field(default_factory=set)
    #: What each name that its imports bind stands for. Other modules can take these from it.
    bindings: dict[str, set[str]] = field(default_factory=dict)
    #: It may use any file of the project.
    opaque: bool = False
    reads_files: bool = False
    #: It joins values with dots, which may give the name of a module.
    composes: bool = False


def scan(source: bytes, package: list[str]) -> References:
    """Read one file. `package` is its folder, against which relative imports are resolved."""
    tree = imports.parse(source)
    if tree is None:
        # It may be sound on the project's Python, if that is newer than ours.
        return References(opaque=True)
    scanner = _Scanner(package)
    try:
        scanner.visit(tree)
    except RecursionError:
        return References(opaque=True)
    return scanner.finish()


class _Scanner(ast.NodeVisitor):
    def __init__(self, package: list[str]) -> None:
        self._found = References()
        self._package = ".".join([_ROOT, *package])
        #: Each expression of the form `a.b.c` or `a`, as its parts.
        self._used: set[tuple[str, ...]] = set()
        self._starred: set[str] = set()

    def finish(self) -> References:
        """Say what each name means, now that all the imports are known."""
        found = self._found
        for first, *rest in self._used:
            meanings = found.bindings.get(first) or {f"{each}.{first}" for each in self._starred}
            found.whole.update(".".join([each, *rest]) for each in meanings)
        if found.composes:
            found.whole |= found.words
        # A stored pickle names modules; one that is made on the spot names none that are new.
        names = found.names | set(map(".".join, self._used))
        if any(name.partition(".")[0] == "pickle" for name in names):
            found.opaque |= found.reads_files or "pickle.dumps" not in names
        return found

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> None:
        statements = imports.in_statement(node, self._package)
        for each in statements:
            self._found.names.update(map(_from_root, each.targets))
            self._note(each.top_level)
            if "*" in each.names:
                self._found.whole.add(_from_root(each.module))
                self._starred.add(_from_root(each.module))
        for alias in node.names if statements else ():
            if isinstance(node, ast.ImportFrom):
                bound, meaning = alias.name, _from_root(f"{statements[0].module}.{alias.name}")
            else:
                bound = meaning = alias.name if alias.asname else alias.name.partition(".")[0]
            self._found.bindings.setdefault(alias.asname or bound, set()).add(meaning)
            if alias.asname:
                self._note(alias.name)

    visit_ImportFrom = visit_Import

    def visit_Call(self, node: ast.Call) -> None:
        name = _last_name(node.func)
        first = node.args[0] if node.args else None
        literal = first.value if isinstance(first, ast.Constant) else None
        is_alone = len(node.args) == 1 and not (name == "__import__" and node.keywords)
        if name in _IMPORTERS and isinstance(literal, str) and is_alone and literal[:1] != ".":
            self._found.names.add(literal)
            # The module is the call's result, and any part of it may be used from there.
            self._found.whole.add(literal)
            return
        receiver = node.func.value if isinstance(node.func, ast.Attribute) else None
        is_form_of_patch = receiver is not None and _last_name(receiver) == "patch"
        if name not in _PATCHERS and not is_form_of_patch:
            self.generic_visit(node)
            return
        self._found.opaque |= literal is None and _may_patch_by_name(node, name, receiver)
        # The patcher itself is not visited, since that stands for handing it on.
        owner = getattr(receiver, "value", None) if is_form_of_patch else receiver
        for child in filter(None, [owner, *node.args, *node.keywords]):
            self.visit(child)

    def visit_Name(self, node: ast.Name) -> None:
        self._note(node.id)
        self._used.add((node.id,))

    def visit_arg(self, node: ast.arg) -> None:
        if node.arg in ("pytester", "testdir"):
            self._found.opaque = True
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
            self._note(base.id)
            self._used.add((base.id, *reversed(parts)))
        else:
            self.visit(base)

    def visit_List(self, node: ast.List | ast.Tuple) -> None:
        # A framework that is given a list of packages, as Django is, looks inside them.
        texts = (each.value for each in node.elts if isinstance(each, ast.Constant))
        self._found.whole.update(t for t in texts if isinstance(t, str) and "." in t)
        self.generic_visit(node)

    visit_Tuple = visit_List

    def visit_Constant(self, node: ast.Constant) -> None:
        text, found = node.value, self._found
        if not isinstance(text, str):
            return
        found.opaque |= text == ".py" or text in _IMPORTERS
        found.composes |= bool(_ONLY_DOTS.fullmatch(text))
        if dotted := _DOTTED.fullmatch(text):
            (found.names if "." in dotted[1] else found.words).add(dotted[1])
            # The rest may be added later: `"demo." + name`, `"demo.plugin_" + name`.
            if dotted[2] or text.endswith("_"):
                found.whole.add(text.rpartition(".")[0])
        if " " not in text:
            found.names.update(_TAIL.findall(text))
            found.whole.update(head[1] for head in [_HEAD.match(text)] if head)
        file_names = _FILE_NAME.findall(text)
        found.file_names.update(file_names)
        found.names.update(name[:-3] for name in file_names if name.endswith(".py"))
        for module, imported in _IMPORT_IN_TEXT.findall(text):
            for name in re.findall(r"[\w.]+", imported):
                found.names.add(f"{module}.{name}" if module else name)

    def _note(self, name: str) -> None:
        # Here `patch` is not called but renamed or handed on, so what it gets cannot be seen.
        self._found.opaque |= name in _REACH_ANYTHING or name == "patch"
        self._found.reads_files |= name in _READERS


def _from_root(name: str) -> str:
    return name.removeprefix(_ROOT).lstrip(".")


def _last_name(node: ast.expr) -> str | None:
    return getattr(node, "attr", None) or getattr(node, "id", None)


def _may_patch_by_name(call: ast.Call, name: str | None, receiver: ast.expr | None) -> bool:
    """Whether the first argument of a patcher may be a dotted name, and not an object."""
    if name == "patch":
        return receiver is None or not _HTTP_CLIENT.search(_last_name(receiver) or "")
    if name in ("setattr", "delattr"):
        # pytest's monkeypatch takes a name in place of the first two arguments.
        return receiver is not None and len(call.args) < (3 if name == "setattr" else 2)
    is_attribute = bool(call.args) and isinstance(call.args[0], ast.Attribute)
    return name in ("dict", "multiple") and not is_attribute
