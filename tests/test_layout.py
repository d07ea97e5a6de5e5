# SPDX-License-Identifier: Apache-2.0
"""What sanity's layers cannot see: a folder that they leave out, and imports for types alone."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import grimp
import pytest

from wheelgate.config.project import Project

ROOT = Path(__file__).parents[1]
PACKAGES = {"wheelgate": "release", "wheelgate_ci": "ci", "tensorlet": "runtime"}
FOLDERS = {
    ".".join(file.parent.relative_to(ROOT / top).parts): file.parent
    for package, top in PACKAGES.items()
    for file in (ROOT / top / package).rglob("*.py")
}


def test_every_folder_is_in_a_layer():
    stacks = Project.at(ROOT).table("tool.wheelgate.sanity")["layers"]
    layered = {name.strip() for stack in stacks for layer in stack for name in layer.split("|")}
    assert sorted(FOLDERS.keys() - layered) == []


def test_every_folder_says_its_job():
    sources = {name: (folder / "__init__.py").read_bytes() for name, folder in FOLDERS.items()}
    assert [name for name, text in sources.items() if not ast.get_docstring(ast.parse(text))] == []


@pytest.mark.slow
def test_no_cycle_hides_behind_type_checking():
    graph = grimp.build_graph(*PACKAGES, cache_dir=None)
    imports = {
        name: graph.find_modules_directly_imported_by(name) - {name} for name in graph.modules
    }
    assert len(list(TopologicalSorter(imports).static_order())) == len(graph.modules)
