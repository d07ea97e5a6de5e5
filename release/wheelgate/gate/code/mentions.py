# SPDX-License-Identifier: Apache-2.0
"""Finds the code or template in a wheel that names a file, and so is likely to open it."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import chain
from pathlib import PurePosixPath
from typing import NamedTuple

from wheelgate.dist.layout import is_test_material
from wheelgate.gate.code.program import Program, Reach

_QUOTED = re.compile(r"""["']([^"'\s]{1,300})(?=["'])""")
_TEMPLATES = (".html", ".htm", ".jinja", ".jinja2", ".j2", ".mako", ".tpl")
_LARGEST_TEMPLATE = 1 << 20
# Signs that a module looks for files inside its own package, and weaker signs of the same.
_FINDS_OWN_FILES = re.compile(
    r"__file__|__path__|importlib[._]resources|import resources|pkg_resources|get_data"
    r"|PackageLoader"
)
_MAY_FIND_OWN_FILES = re.compile(
    rf"{_FINDS_OWN_FILES.pattern}|(?i:template|resource|render)|_(DIR|PATH|FOLDER|ROOT)\b|data_?(dir|path)"
)
_COMMON_NAME = re.compile(
    r"(conf(ig)?|settings|pyproject|setup|tox|requirements|environment|index|manifest|metadata"
    r"|data|out(put)?|results?|log|py)\.\w+|[^.]+"
)
_LIBRARY_SUFFIXES = (".so", ".dylib", ".dll", ".exe")
_PLACEHOLDER = re.compile(r"[{}%*$]|^\.{0,2}$")
_FIELD = re.compile(r"(?:\{[^{}]*\}|%(?:\(\w+\))?[sd]|\*)+")
_SHORTEST_CLUE, _MOST_FIELDS = 4, 3


class Mention(NamedTuple):
    """A quoted word in one of the wheel's files."""

    member: str
    #: Empty for a template.
    module: str
    text: str


class Mentions:
    """An index of the quoted words in a wheel's code and templates, made on first use."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._strings = lru_cache(maxsize=None)(self._strings_in)
        self._any_fits = lru_cache(maxsize=None)(self._any_file_fits)

    def of_word(self, word: str) -> Iterator[Mention]:
        """Each string that is `word`, or is a path with `word` as one of its parts."""
        for each in self._index.get(word, ()):
            if not each.module or any(word in text for text in self._strings(each.module)):
                yield each

    def of_file(self, path: str, strictly: bool = False) -> str | None:
        """The member that refers to `path`, a file below site-packages that the wheel lacks.

        `strictly` asks for better evidence, and suits files that programs seldom read.
        """
        file = PurePosixPath(path)
        evidence = _FINDS_OWN_FILES if strictly else _MAY_FIND_OWN_FILES
        found = [self._by_name(file, evidence), self._by_pattern(file, evidence)]
        if not strictly:
            found += [self._by_stem(file), self._by_folder(file), self._by_suffix(file)]
        return next((each.member for mentions in found for each in mentions), None)

    def _by_name(self, file: PurePosixPath, evidence: re.Pattern[str]) -> Iterator[Mention]:
        """As in `render("demo/page.html")`, unless another file in the wheel fits as well."""
        for each in self.of_word(file.name):
            tail = _plain_tail(each.text)
            if "://" in each.text or not f"/{file}".endswith(tail) or not tail:
                continue
            if any(f"/{other}".endswith(tail) for other in self._shipped.get(file.name, ())):
                continue
            # A common name without a folder may be that of a file of the user's own.
            is_doubtful = evidence is _FINDS_OWN_FILES or _COMMON_NAME.fullmatch(file.name)
            is_bare = tail == f"/{file.name}"
            if not (is_bare and is_doubtful) or not each.module or self._matches(each, evidence):
                yield each

    def _by_pattern(self, file: PurePosixPath, evidence: re.Pattern[str]) -> Iterator[Mention]:
        """As in `f"mail/{name}.txt"` or `"page_%s.html"`, where no file in the wheel fits."""
        for each in chain(self.of_word(file.parent.name), self.of_word(file.suffix)):
            pieces = _FIELD.split(each.text.removeprefix("./"))
            spelled = "".join(pieces).removesuffix(file.suffix)
            if not 1 < len(pieces) <= _MOST_FIELDS + 1:
                continue
            if len(re.findall(r"[^\W_]", spelled)) < _SHORTEST_CLUE:
                continue
            pattern = f"(^|/){'[^/]+'.join(map(re.escape, pieces))}$"
            # A folder's name and a wildcard say nothing of the files in it.
            is_specific = pieces[-1] or not pieces[-2].endswith("/")
            is_own = "/" in each.text or self._matches(each, evidence)
            if (
                is_specific
                and is_own
                and re.search(pattern, str(file))
                and not self._any_fits(pattern)
            ):
                yield each

    def _any_file_fits(self, pattern: str) -> bool:
        return any(map(re.compile(pattern).search, self._program.layout.files))

    def _by_stem(self, file: PurePosixPath) -> Iterator[Mention]:
        """As in `load("units")` beside `name + ".json"`, or `load_library("libgear", HERE)`."""
        if len(file.stem) < _SHORTEST_CLUE or file.stem in self._stems:
            return
        adding_suffix = {each.module for each in self.of_word(file.suffix)}
        for each in self.of_word(file.stem):
            is_completed = file.suffix in _LIBRARY_SUFFIXES or each.module in adding_suffix
            if is_completed and each.text == file.stem and self._matches(each, _FINDS_OWN_FILES):
                yield each

    def _by_folder(self, file: PurePosixPath) -> Iterator[Mention]:
        """As in `files("demo") / "schemas"`, where the wheel has no data in that folder."""
        for folder in list(file.parents)[:-2]:
            if str(folder) in self._data_folders:
                return
            for word in (folder.name, ".".join(folder.parts)):
                for each in self.of_word(word):
                    if "://" not in each.text and self._matches(each, _FINDS_OWN_FILES):
                        yield each

    def _by_suffix(self, file: PurePosixPath) -> Iterator[Mention]:
        """As in `HERE / f"{name}.json"`, in a module that has no such file beside it."""
        if file.suffix and (str(file.parent), file.suffix) not in self._suffixes:
            for each in self.of_word(file.suffix):
                is_beside = PurePosixPath(each.member).parent == file.parent
                if is_beside and self._matches(each, _FINDS_OWN_FILES):
                    yield each

    def _matches(self, mention: Mention, pattern: re.Pattern[str]) -> bool:
        return bool(mention.module) and self._program.matches(mention.module, pattern)

    @cached_property
    def _index(self) -> dict[str, list[Mention]]:
        index = defaultdict(list)
        for member, module, source in self._texts():
            for text in dict.fromkeys(_QUOTED.findall(source)):
                for word in text.split("/"):
                    # Of a name that is put together, only the suffix is known.
                    is_pattern = _PLACEHOLDER.search(word) and "." in word
                    known = word[word.rindex(".") :] if is_pattern else word
                    index[known].append(Mention(member, module, text))
        return dict(index)

    def _texts(self) -> Iterator[tuple[str, str, str]]:
        program, wheel = self._program, self._program.wheel
        for module in program.modules(Reach.UNUSED):
            yield program.path(module), module, program.source(module)
        for path, member in wheel.layout.files.items():
            is_template = path.endswith(_TEMPLATES) and not is_test_material(path)
            if is_template and wheel.files[member].size < _LARGEST_TEMPLATE:
                yield member, "", wheel.read(member).decode(errors="replace")

    def _strings_in(self, module: str) -> list[str]:
        """The strings that a module really has. The index also holds those in its comments."""
        outline = self._program.outline(module)
        if not outline:
            return _QUOTED.findall(self._program.source(module))
        values = (node.value for node in ast.walk(outline.tree) if isinstance(node, ast.Constant))
        return [each for each in values if isinstance(each, str) and len(each.split()) == 1]

    @cached_property
    def _shipped(self) -> dict[str, list[str]]:
        by_name = defaultdict(list)
        for path in self._program.layout.files:
            by_name[path.rpartition("/")[2]].append(path)
        return dict(by_name)

    @cached_property
    def _stems(self) -> set[str]:
        """Every name in the wheel's paths, up to its first dot."""
        parts = {part for path in self._program.layout.files for part in path.split("/")}
        return {part.partition(".")[0] for part in parts}

    @cached_property
    def _suffixes(self) -> set[tuple[str, str]]:
        files = map(PurePosixPath, self._program.layout.files)
        return {(str(file.parent), file.suffix) for file in files}

    @cached_property
    def _data_folders(self) -> set[str]:
        """The folders that hold more than an `__init__.py`, at any depth."""
        paths = [path for path in self._program.layout.files if not path.endswith("/__init__.py")]
        return {str(folder) for path in paths for folder in PurePosixPath(path).parents}


def _plain_tail(text: str) -> str:
    """The end of a path that is spelled out: `/a/b.txt` of `{root}/a/b.txt`."""
    tail = ""
    for part in reversed(text.split("/")):
        if _PLACEHOLDER.search(part):
            break
        tail = f"/{part}{tail}"
    return tail
