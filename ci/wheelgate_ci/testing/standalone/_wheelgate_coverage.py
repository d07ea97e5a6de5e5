# SPDX-License-Identifier: Apache-2.0
"""Drives coverage.py in a project's environment, from its root, where its own options apply.

The first argument names a function. Its arguments arrive as JSON on standard input, and its result
leaves as the last line of standard output.
"""

from __future__ import annotations

import configparser
import json
import os
import sys
import sysconfig
import tempfile
from typing import Any

import coverage

_SITE = os.path.realpath(sysconfig.get_path("purelib"))


def configure(options: str, tops: list[str]) -> None:
    """Write the options for measuring these top-level files and folders of site-packages."""
    own = coverage.Coverage(data_file=None)
    # Plug-ins such as covdefaults set their options when coverage.py first does some work.
    own.get_exclude_list()
    # Patterns, since a folder's real name may hold characters that mean something in one.
    include = [f"*/site-packages/{top}" + ("" if top.endswith(".py") else "/*") for top in tops]
    concurrency: Any = own.get_option("run:concurrency") or []
    parser = configparser.RawConfigParser()
    parser["run"] = {
        "branch": str(bool(own.get_option("run:branch"))),
        "concurrency": ",".join(concurrency),
        "include": "\n".join(include),
        "parallel": "True",
        "sigterm": str(bool(own.get_option("run:sigterm"))),
        # Most of the processes that tests start have no use for the project's code.
        "disable_warnings": "no-data-collected,module-not-measured,already-imported,no-ctracer",
    }
    if coverage.version_info >= (7, 10):
        # A forked worker ends with os._exit, which would lose its data.
        parser["run"]["patch"] = "_exit"
    with open(options, "w", encoding="utf-8") as file:
        parser.write(file)


def gather(parts: list[str], sources: dict[str, str], out: str) -> None:
    """Merge each process's data into one file, under the paths that the checkout has."""
    installed = {os.path.join(_SITE, *path.split("/")): each for path, each in sources.items()}
    data = _merged(parts, out, lambda path: installed.get(os.path.realpath(path)))
    # A module that nothing imports counts too.
    data.touch_files(list(sources.values()))


def report(parts: list[str], out: str) -> dict[str, Any]:
    """Merge the cells' data into `out`, and return coverage.py's JSON report on it."""
    _merged(parts, out, os.path.abspath, touch=True)
    own = coverage.Coverage(data_file=out, data_suffix=False)
    own.set_option("run:relative_files", False)
    own.set_option("run:parallel", False)
    own.set_option("paths", {})
    own.load()
    patterns: Any = (own.get_option(f"{section}:omit") or [] for section in ("run", "report"))
    omit = [pattern for each in patterns for pattern in each]
    with tempfile.TemporaryDirectory() as folder:
        file = os.path.join(folder, "report.json")
        own.json_report(outfile=file, include=["*"], omit=omit)
        with open(file, "rb") as written:
            found = json.load(written)
    files = {
        name: {**each["summary"], "missing": each["missing_lines"]}
        for name, each in found["files"].items()
    }
    return {"totals": found["totals"], "files": files}


def _merged(parts: list[str], out: str, rename: Any, touch: bool = False) -> coverage.CoverageData:
    """Branches are kept only if every part has them, since the two kinds of data do not mix."""
    sets = [coverage.CoverageData(part) for part in parts]
    for each in sets:
        each.read()
    sets = [each for each in sets if each.measured_files()]
    branches = bool(sets) and all(each.has_arcs() for each in sets)
    merged = coverage.CoverageData(out)
    merged.erase()
    add: Any = merged.add_arcs if branches else merged.add_lines
    add({})
    for each in sets:
        names = {path: rename(path) for path in each.measured_files()}
        read = each.arcs if branches else each.lines
        add({name: read(path) or [] for path, name in names.items() if name})
        if touch:
            merged.touch_files(list(names.values()))
    return merged


if __name__ == "__main__":
    step: Any = {"configure": configure, "gather": gather, "report": report}[sys.argv[1]]
    print(json.dumps(step(**json.load(sys.stdin))))
