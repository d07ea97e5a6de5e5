# SPDX-License-Identifier: Apache-2.0
"""The version that a package states in its code, against the wheel's."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from packaging.version import Version

from wheelgate.dist.metadata import parse_version
from wheelgate.gate.code.program import Program
from wheelgate.gate.rules.sets import CODE, Code, error_if
from wheelgate.report.rules import Problem


@CODE.rule("version-attribute")
def version_attribute(code: Code) -> Iterator[Problem]:
    """A literal `__version__` in the main package is the wheel's version.

    Usually a release raised only one of the two. A number from another scheme, or one that stands
    beside the right one, gets a warning. A higher one beside the right one is taken to be meant.
    """
    program, version = code.program, code.wheel.filename.version
    # A development version is usually stamped on at build time, after the code was written.
    roots = [] if version.is_devrelease else program.layout.main_roots
    for module, line, text in _literal_versions(program, roots[0]) if len(roots) == 1 else ():
        found = parse_version(text)
        differs = found and Version(found.base_version) != Version(version.base_version)
        if found and (differs or found.pre != version.pre):
            has_both = re.search(rf"= *['\"]{re.escape(str(version))}['\"]", program.source(module))
            if has_both and found > version:
                continue
            forgotten = differs and abs(found.major - version.major) < 2 and not has_both
            message = f"__version__ is {text}, but the wheel's version is {version}"
            hint = "keep the version in one place, or read it with importlib.metadata"
            yield Problem(message, program.path(module), line, hint, error_if(forgotten))


def _literal_versions(program: Program, root: str) -> Iterator[tuple[str, int, str]]:
    """Where the root's `__version__` is set once: in the root, or where it is imported from."""
    origins = [each.module for each in program.likely_imports(root) if "__version__" in each.names]
    for module in origins if len(origins) == 1 else [root]:
        is_literal = re.search(r"__version__[\w :=]{0,40}= *['\"]", program.source(module))
        outline = program.outline(module) if is_literal else None
        if outline and len(outline.bindings.get("__version__", ())) == 1:
            for node in outline.run_on_import:
                targets = getattr(node, "targets", [getattr(node, "target", None)])
                value = getattr(node, "value", None)
                if outline.bindings["__version__"][0] in targets and isinstance(
                    value, ast.Constant
                ):
                    yield module, node.lineno, str(value.value)
