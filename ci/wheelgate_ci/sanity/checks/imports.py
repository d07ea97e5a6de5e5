# SPDX-License-Identifier: Apache-2.0
"""The shape of the import graph."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from wheelgate.errors import Refusal, suggestion
from wheelgate.report.rules import Problem
from wheelgate_ci.sanity import probes, tools
from wheelgate_ci.sanity.checkout import Checkout, NotApplicable
from wheelgate_ci.sanity.registry import check
from wheelgate_ci.sanity.settings import LAYERS

# By its path, since the environment that has grimp may not have wheelgate.
_PROBE = str(Path(probes.__file__).with_name("import_graph.py"))


@dataclass(frozen=True)
class Imports:
    #: For each module, those that it imports, with the line that does so.
    lines: dict[str, dict[str, int]]
    files: dict[str, str]
    stacks: Sequence[Sequence[str]]

    def problem(self, chain: Sequence[str], message: str, hint: str) -> Problem:
        line = self.lines[chain[0]][chain[1]]
        return Problem(f"{message}: {' -> '.join(chain)}", self.files.get(chain[0]), line, hint)


def _imports(checkout: Checkout) -> Imports:
    paths = {
        source.module(path): checkout.relative(path)
        for source in checkout.sources()
        # A compiled module is known by its stub or its Cython source. A `.py` comes last, and wins.
        for suffix in (".pyi", ".pyx", ".py")
        for path in (source.path, *source.path.rglob(f"*{suffix}"))
        if path.suffix == suffix
    }
    python = checkout.environments.python_with("grimp")
    judged = set(checkout.matching("*.py"))
    with tempfile.TemporaryDirectory() as scratch:
        for module, name in paths.items():
            code = (checkout.root / name).read_bytes() if name in judged else b""
            _stage(Path(scratch), module, code, is_package=Path(name).stem == "__init__")
        packages = Path(scratch).iterdir()
        done = tools.run(checkout, "import graph", _PROBE, *packages, python=python)
    return Imports(tools.parsed(done, "grimp"), paths, checkout.settings[LAYERS])


def _stage(root: Path, module: str, code: bytes, *, is_package: bool) -> None:
    """Copy a module into regular packages, since grimp passes over whatever is outside them."""
    *packages, last = module.split(".")
    if is_package or not packages:
        packages, last = [*packages, last], "__init__"
    folder = root
    for package in packages:
        folder /= package
        folder.mkdir(exist_ok=True)
        (folder / "__init__.py").touch()
    (folder / f"{last}.py").write_bytes(code)


def _layered_imports(checkout: Checkout) -> Imports:
    if not checkout.settings[LAYERS]:
        raise NotApplicable("sanity.layers is not set")
    return _imports(checkout)


@check("import-layers", _layered_imports)
def import_layers(imports: Imports) -> Iterator[Problem]:
    """No module imports one from a layer above its own, directly or through modules in no layer.

    `sanity.layers` lists stacks, highest layer first. Modules that share a layer, written
    `"a | b"`, may not import each other. Move what both need into a lower layer.
    """
    for stack in imports.stacks:
        depths = {name.strip(): n for n, layer in enumerate(stack) for name in layer.split("|")}
        for name in depths.keys() - imports.lines.keys():
            message = f"sanity.layers names {name}, which is no module of the source"
            raise Refusal(message, hint=suggestion(name, imports.lines))
        owners = {module: _innermost(module, list(depths)) for module in imports.lines}
        for module in filter(owners.get, imports.lines):
            for chain in _chains_to_layers(module, imports, owners):
                importer, imported = owners[module], owners[chain[-1]]
                if imported != importer and depths[imported] <= depths[importer]:
                    message = f"{importer} must not import {imported}"
                    yield imports.problem(chain, message, "move what both need to a lower layer")


def _innermost(module: str, packages: Sequence[str]) -> str:
    holding = [package for package in packages if f"{module}.".startswith(f"{package}.")]
    return max(holding, key=len, default="")


def _chains_to_layers(start: str, imports: Imports, owners: dict[str, str]) -> Iterator[list[str]]:
    """The shortest chain to each layered module that no other layered module stands before."""
    seen, chains = {start}, [[start]]
    for chain in chains:
        for imported in sorted(imports.lines[chain[-1]].keys() - seen):
            seen.add(imported)
            if owners[imported]:
                yield [*chain, imported]
            else:
                chains.append([*chain, imported])


@check("import-cycle", _imports)
def import_cycle(imports: Imports) -> Iterator[Problem]:
    """No module imports itself through others, even inside a function.

    Imports under `if TYPE_CHECKING:` do not count.
    """
    graph = {module: sorted(set(found) - {module}) for module, found in imports.lines.items()}
    while True:
        try:
            TopologicalSorter(graph).prepare()
            return
        except CycleError as error:
            cycle = error.args[1][::-1]
        graph[cycle[0]].remove(cycle[1])
        yield imports.problem(cycle, "import cycle", "move what they share to a module of its own")
