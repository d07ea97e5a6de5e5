# SPDX-License-Identifier: Apache-2.0
"""Prints, as JSON, the imports among the packages whose folders are the arguments."""

from __future__ import annotations

import json
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path

import grimp


def main(packages: list[Path]) -> None:
    for package in packages:
        # grimp asks sys.modules first, where an installed package of this name may be already.
        spec = PathFinder.find_spec(package.name, [str(package.parent)])
        if spec:
            sys.modules[package.name] = module_from_spec(spec)
    graph = grimp.build_graph(
        *(package.name for package in packages), exclude_type_checking_imports=True, cache_dir=None
    )
    imports = {
        module: {
            imported: graph.get_import_details(importer=module, imported=imported)[0]["line_number"]
            for imported in sorted(graph.find_modules_directly_imported_by(module))
        }
        for module in sorted(graph.modules)
    }
    json.dump(imports, sys.stdout)


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
