# SPDX-License-Identifier: Apache-2.0
"""A wheel's modules as a whole: which import which, and how surely a user meets each."""

from __future__ import annotations

import re
from collections.abc import Iterable
from enum import IntEnum
from functools import cached_property, lru_cache
from importlib.util import decode_source

from wheelgate.dist.layout import is_accessory
from wheelgate.dist.wheel import Wheel
from wheelgate.scanning.imports import Import, When, lineage, search
from wheelgate.scanning.outline import Outline

_FOR_ONE_SYSTEM = re.compile(
    r"(^|[._])(win(32|dows)?|nt|darwin|mac(os)?x?|osx|cocoa|linux|posix|unix|android|ios|emscripten"
    r"|jython|java|pypy|(py|python)?_?[23]_?\d{1,2}|py[23])($|[._])"
)
#: An extension that a project compiles only in its builds for GPUs.
FOR_GPUS = re.compile(r"\._*(cuda|rocm|gpu)$")
_MAKES_MODULES = re.compile(
    r"sys\.modules\s*(\[[^\n]{0,200}\]\s*=[^=]|\.(update|setdefault))|meta_path|__path__\s*(=|\+=|\.)|declare_namespace"
)
_MAKES_NAMES = re.compile(
    r"__getattr__|\b(globals|locals|vars|setattr|exec)\(|__dict__|sys\.modules|lazy"
)


class Reach(IntEnum):
    """How a module comes to be imported, from the least certain to the most."""

    #: It is private, and no statement names it.
    UNUSED = 1
    GUARDED = 2
    ON_CALL = 3
    #: Users may import it by name.
    PUBLIC = 4
    #: By importing the top-level package, or starting a script.
    ALWAYS = 5


class Program:
    """The import graph of a wheel. Sources are searched at once, and parsed only on demand."""

    def __init__(self, wheel: Wheel, imports: Iterable[str] = ()) -> None:
        self.wheel = wheel
        self.layout = wheel.layout
        #: What has to import for the wheel to work at all.
        self.entrances = list(imports) or self.layout.public_roots
        self._searched: dict[str, list[Import]] = {}
        self._edges: dict[str, dict[When, set[str]]] = {}
        # Texts and trees are large, and rules rarely return to any but the last few.
        self.source = lru_cache(maxsize=32)(self._source)
        self.outline = lru_cache(maxsize=8)(self._outline)
        self.is_used = lru_cache(maxsize=None)(self._is_used)
        # Generated packages ask the same of one large `__init__` from thousands of modules.
        self.has_word = lru_cache(maxsize=None)(lambda module, word: word in self.source(module))
        self.matches = lru_cache(maxsize=None)(
            lambda module, pattern: bool(pattern.search(self.source(module)))
        )

    def path(self, module: str) -> str:
        return self.layout.modules.get(module, "")

    def has_source(self, module: str) -> bool:
        return self.path(module).endswith(".py")

    def _source(self, module: str) -> str:
        """Empty for a compiled module, and for one that is not in its declared encoding."""
        try:
            return self.decode(module) if self.has_source(module) else ""
        except (SyntaxError, ValueError, LookupError):
            return ""

    def decode(self, module: str) -> str:
        return decode_source(self.wheel.read(self.path(module)))

    def package_of(self, module: str) -> str:
        return module if module in self.layout.packages else module.rpartition(".")[0]

    def likely_imports(self, module: str) -> list[Import]:
        if module not in self._searched:
            found = search(self.source(module), self.package_of(module))
            self._searched[module] = list(found)
        return self._searched[module]

    def _outline(self, module: str) -> Outline | None:
        return Outline.parse(self.source(module), self.package_of(module), self.wheel.oldest_minor)

    def modules(self, at_least: Reach) -> list[str]:
        """The source modules with at least this reach. Tests count only if other code uses them."""
        return [
            name
            for name, reach in self.reach.items()
            if reach >= at_least and self.has_source(name)
        ]

    @cached_property
    def reach(self) -> dict[str, Reach]:
        own = [name for name in self.layout.modules if self.is_product(name)]
        conditional = {
            target
            for name in own
            for target in self._targets(name, When.ON_OLDEST, When.ON_CALL, When.GUARDED)
        }
        conditional.difference_update(self.imported_by(self.entrances))
        conditional.update(filter(_FOR_ONE_SYSTEM.search, own))
        public = [n for n in own if "._" not in f".{n}" and conditional.isdisjoint(lineage(n))]
        below_conditional = [name for name in own if not conditional.isdisjoint(lineage(name))]
        scripts = [each.module for each in self.wheel.scripts if not each.needs_extra]
        always = self.imported_by([*self.entrances, *scripts])
        by_name = self.imported_by([*always, *public])
        on_call = self._closure(by_name, When.ON_IMPORT, When.ON_CALL)
        reach = dict.fromkeys(own, Reach.UNUSED)
        reach.update(dict.fromkeys(self.imported_by(below_conditional), Reach.GUARDED))
        reach.update(dict.fromkeys(on_call, Reach.ON_CALL))
        reach.update(dict.fromkeys(by_name, Reach.PUBLIC))
        reach.update(dict.fromkeys(always, Reach.ALWAYS))
        return dict(sorted(reach.items()))

    def _is_used(self, module: str) -> bool:
        """Whether users meet `module` with no guard on the way. Lazy importers are parsed."""
        if self.reach[module] is not Reach.ON_CALL:
            return self.reach[module] > Reach.ON_CALL

        def reaches(imports: Iterable[Import]) -> bool:
            unguarded = [each for each in imports if each.when is not When.GUARDED]
            names = [name for each in unguarded for name in each.targets]
            return any(module in lineage(name) for name in names)

        importers = [n for n in self.modules(Reach.ON_CALL) if reaches(self.likely_imports(n))]
        outlines = filter(None, map(self.outline, importers))
        return not importers or any(reaches(outline.imports) for outline in outlines)

    def imported_by(self, modules: Iterable[str]) -> set[str]:
        """The given modules, and each of the wheel's modules that they always import."""
        return self._closure(modules, When.ON_IMPORT)

    def _closure(self, modules: Iterable[str], *follow: When) -> set[str]:
        found: set[str] = set()
        pending = set(modules)
        while pending:
            for name in lineage(pending.pop()):
                if name not in found and name in self.layout.modules:
                    found.add(name)
                    pending |= self._targets(name, *follow) - found
        return found

    def _targets(self, module: str, *follow: When) -> set[str]:
        """The wheel's modules that `module` imports at one of these times."""
        if module not in self._edges:
            self._edges[module] = {when: set() for when in When}
            for each in self.likely_imports(module):
                names = (t if t in self.layout.modules else each.module for t in each.targets)
                self._edges[module][each.when].update(names)
        return set().union(*(self._edges[module][when] for when in follow))

    def is_product(self, module: str) -> bool:
        """Whether it is part of what users run, unlike a test, a template or a stray script."""
        if self.layout.is_litter(module.partition(".")[0]) or self.layout.is_loose(module):
            return False
        return not is_accessory(self.path(module))

    def owns(self, module: str) -> bool:
        """Whether only this wheel can have `module`. Others may add to a namespace package."""
        owner = next((name for name in lineage(module) if name in self.layout.modules), None)
        return owner is not None or module in self.layout.importable

    @cached_property
    def foreign_names(self) -> set[str]:
        """The top-level modules that are imported from outside the wheel."""
        targets = {each.module for name in self.reach for each in self.likely_imports(name)}
        return {name.partition(".")[0] for name in targets if not self.owns(name)}

    @cached_property
    def optional_imports(self) -> set[str]:
        """The top-level modules whose absence some module is prepared for, by a guarded import."""
        imports = (each for name in self.reach for each in self.likely_imports(name))
        return {each.top_level for each in imports if each.when is When.GUARDED}

    def may_be_on_its_path(self, top_level: str) -> bool:
        """Whether the wheel has such a module in some folder, and changes where Python looks."""
        return top_level in self._inner_names and self._changes_path

    @cached_property
    def _inner_names(self) -> set[str]:
        return {name.rpartition(".")[2] for name in self.layout.importable}

    @cached_property
    def _changes_path(self) -> bool:
        sources = map(self.source, self.modules(Reach.GUARDED))
        has_pth = any(path.endswith(".pth") and "/" not in path for path in self.layout.files)
        return has_pth or any("sys.path" in text or "sys.meta_path" in text for text in sources)

    def lacks(self, module: str) -> bool:
        """Whether `module` belongs in one of the wheel's packages, and nothing there makes it."""
        if module.removesuffix(".__init__") in self.layout.importable:
            return False
        parents = [name for name in lineage(module) if name in self.layout.modules]
        # A plain module can have submodules only by putting them into sys.modules.
        if not parents or not all(map(self.has_source, parents)):
            return False
        return not any(self.matches(parent, _MAKES_MODULES) for parent in parents)

    def makes_names(self, module: str) -> bool:
        """Whether the module may have global names that its statements do not show."""
        return self.matches(module, _MAKES_NAMES)

    @cached_property
    def words(self) -> set[str]:
        """Every word in the wheel's modules."""
        sources = map(self.source, self.modules(Reach.UNUSED))
        return {word for source in sources for word in set(re.findall(r"\w+", source))}

    def lacks_name(self, module: str, name: str) -> bool:
        """Whether `from module import name` surely finds neither a submodule nor a global."""
        if f"{module}.{name}" in self.layout.importable or name.startswith("__"):
            return False
        if not self.has_source(module) or self.makes_names(module):
            return False
        outline = self.outline(module)
        if outline is None or "*" in outline.bindings:
            return False
        # In a package's own `__init__`, `from . import name` needs the name and does not make it.
        needs = [each for each in outline.imports if each.module == module and name in each.names]
        return len(outline.bindings.get(name, ())) <= len(needs)
