# SPDX-License-Identifier: Apache-2.0
import pytest

from support.binaries import elf
from support.gate import assert_covers, each_of, error, init, judge, sound, warning
from support.wheels import make_wheel
from wheelgate.gate.rules.code import dependencies, entry_points, imports, language, version
from wheelgate.scanning.imports import search
from wheelgate.scanning.outline import Outline

MATCH = "match 1:\n    case 1:\n        pass\n"
ON_3_10 = "import sys\nif sys.version_info >= (3, 10):\n    from demo import new\n"
LAZY = "def load(a):\n    if {}:\n        return\n    from demo import new\n"
NATIVE = "cp39-abi3-manylinux_2_17_x86_64"
YAML_EXTRA = ["Provides-Extra: yaml", "Requires-Dist: PyYAML; extra == 'yaml'"]


def module(source):
    return {"demo/new.py": source}


def script(target):
    return {"{info}/entry_points.txt": f"[console_scripts]\ndemo = {target}\n"}


def tried(statement):
    return init(f"try:\n    {statement}\nexcept ImportError:\n    pass\n")


IMPORTS = [
    error("missing-module", "demo.io", init("from demo.io.csv import read")),
    error("missing-module", "demo.io", init("from . import io")),
    error("missing-module", "demo.b", {**init("import demo.a"), "demo/a.py": "from .b import c"}),
    error("missing-module", "demo.b", {**script("demo.a:c"), "demo/a.py": "from .b import c"}),
    error("missing-module", "demo._fast", {**init("import demo._fast"), "demo/_fast.pyi": ""}),
    warning(
        "missing-module", "demo.png", init("def load(a):\n    if a:\n        from .png import b")
    ),
    warning("missing-module", "demo.gone", module("from demo import main, gone")),
    warning("missing-module", "demo.a", init("def f():\n    return import_module('.a', __name__)")),
    error("missing-module", "demo._cuda", init("import demo._cuda"), tag=NATIVE),
    warning("missing-module", "demo._cffi", module("import demo._cffi"), tag=NATIVE),
    sound("missing-module", "for GPUs", module("import demo._cuda"), tag=NATIVE),
    sound(
        "missing-module",
        "for PyPy",
        module("import demo._cffi"),
        tag=NATIVE,
        headers=["Requires-Dist: cffi; implementation_name == 'pypy'"],
    ),
    sound("missing-module", "guarded", tried("from ._version import version")),
    sound("missing-module", "in a docstring", init('"""\nimport demo.gone\n"""')),
    sound("missing-module", "for type checkers", init("if TYPE_CHECKING:\n    from .a import b")),
    sound("missing-module", "made at run time", init("sys.modules['demo.a'] = 1\nimport demo.a")),
    sound(
        "missing-module",
        "a lazy attribute",
        {**init("def __getattr__(n): ..."), **module("from . import a")},
    ),
    sound("missing-module", "a folder", {**init("import demo.data"), "demo/data/a.txt": ""}),
    sound(
        "missing-module",
        "another distribution's",
        init("import demo.sip"),
        headers=["Requires-Dist: demo-sip"],
    ),
    error("undeclared-dependency", "yaml", init("import os, yaml as y")),
    error("undeclared-dependency", "only an extra", init("import yaml"), headers=YAML_EXTRA),
    error(
        "undeclared-dependency", "tomli", init("if sys.version_info < (3, 11):\n    import tomli")
    ),
    warning("undeclared-dependency", "yaml", init("import yaml"), headers=["Requires-Dist: six"]),
    warning("undeclared-dependency", "yaml", module("import yaml")),
    warning("undeclared-dependency", "yaml", {"demo_yaml/__init__.py": "import yaml"}),
    sound(
        "undeclared-dependency",
        "compiled away",
        {**module("import cython"), "demo/new.abi3.so": elf()},
        tag=NATIVE,
    ),
    sound(
        "undeclared-dependency",
        "under another name",
        init("import PIL.Image"),
        headers=["Requires-Dist: pillow"],
    ),
    sound("undeclared-dependency", "of an extra", module("import yaml"), headers=YAML_EXTRA),
    sound("undeclared-dependency", "guarded", tried("import yaml")),
    sound("undeclared-dependency", "lazy", init("def plot():\n    import matplotlib")),
    sound("undeclared-dependency", "for one system", {"demo/win32.py": "import win32api"}),
    sound(
        "undeclared-dependency", "under a guard", {**tried("import demo.new"), **module("import a")}
    ),
    sound("undeclared-dependency", "in tests", {"demo/tests/__init__.py": "import pytest"}),
    sound(
        "undeclared-dependency",
        "a plugin's host",
        {**module("import pytest"), "{info}/entry_points.txt": "[pytest11]\ndemo = demo.new"},
    ),
    sound("undeclared-dependency", "named for it", {"demo/yaml_io.py": "import yaml"}),
    sound("undeclared-dependency", "an integration", {"demo/contrib.py": "import yaml"}),
    sound(
        "undeclared-dependency",
        "guarded elsewhere",
        {**tried("import yaml"), **module("import yaml")},
    ),
    sound(
        "undeclared-dependency",
        "part of another's API",
        init("import urllib3"),
        headers=["Requires-Dist: requests"],
    ),
    error("script-call", "needs argv", {**script("demo:main"), **init("def main(argv, b=1): ...")}),
    error("script-call", "needs key", {**script("demo:main"), **init("def main(*, key): ...")}),
    error("script-call", "async", {**script("demo:main"), **init("async def main(): ...")}),
    error(
        "script-call",
        "needs a",
        {**script("demo:App"), **init("class App:\n    def __init__(self, a): ...")},
    ),
    error(
        "script-call",
        "demo/new.py",
        {
            **script("demo:main"),
            **init("from .new import go\nmain = go"),
            **module("def go(a): ..."),
        },
    ),
    sound("script-call", "a default", {**script("demo:main"), **init("def main(a=None, *b): ...")}),
    sound(
        "script-call", "decorated", {**script("demo:main"), **init("@command\ndef main(a): ...")}
    ),
    sound("script-call", "wrapped", {**script("demo:f"), **init("def f(a): ...\nf = command(f)")}),
    sound(
        "script-target",
        "a dotted class",
        {**init("class Disk: ..."), "{info}/entry_points.txt": "[a]\nb = demo.Disk"},
    ),
    error("script-target", "defines no run", script("demo:run")),
    error("script-target", "demo.cli is not", script("demo.cli:main")),
    error("script-target", "other is not", script("other:main")),
    error("script-target", "demo.gone", {"{info}/entry_points.txt": "[a]\nb = demo.gone:C"}),
    warning(
        "script-target", "tests.gone", {"{info}/entry_points.txt": "[a]\nb = demo.tests.gone:C"}
    ),
    sound(
        "script-target",
        "imported",
        {**script("demo.new:go"), **module("from demo import main as go")},
    ),
    sound(
        "script-target", "a dependency's", script("other:main"), headers=["Requires-Dist: other"]
    ),
    error("version-attribute", "0.9", init("__version__ = '0.9'")),
    error(
        "version-attribute",
        "0.9",
        {**init("from .new import __version__"), **module("__version__: str = '0.9'")},
    ),
    warning("version-attribute", "0.9", init("VERSION = '1.0'\n__version__ = '0.9'")),
    sound("version-attribute", "another's number", init("VERSION = '1.0'\n__version__ = '2.2'")),
    warning("version-attribute", "2024.1", init("__version__ = '2024.1'")),
    sound("version-attribute", "equal", init("__version__ = '1.0.0'"), version="1.0.post1"),
    sound("version-attribute", "a fallback", init("__version__ = '0'\n__version__ = look_up()")),
    sound("version-attribute", "a nightly", init("__version__ = '0.9'"), version="1.0.dev20260101"),
    error("stdlib-too-new", "tomllib", module("import tomllib"), headers=["Requires-Dist: tomli"]),
    sound("stdlib-too-new", "said so", init("def f():\n    'Python 3.11+'\n    import tomllib")),
    error(
        "stdlib-too-new", "typing.Self", init("from typing import (\n    Any,  # (a)\n    Self,\n)")
    ),
    error("stdlib-too-new", "enum.StrEnum", init("import enum\nclass A(enum.StrEnum): ...")),
    error("stdlib-too-new", "tomllib", init("if sys.version_info >= (3, 9):\n    import tomllib")),
    warning("stdlib-too-new", "tomllib", init("def load():\n    import tomllib")),
    sound(
        "stdlib-too-new",
        "called under a guard",
        init("def f():\n    import tomllib\nif PY311:\n    f()"),
    ),
    warning("stdlib-too-new", "tomllib", module("import tomllib, yaml"), headers=YAML_EXTRA),
    sound("stdlib-too-new", "guarded", init("if sys.version_info >= (3, 11):\n    import tomllib")),
    error("stdlib-too-new", "tomllib", {**module("import tomllib"), **init(LAZY.format("a"))}),
    warning(
        "stdlib-too-new",
        "tomllib",
        {**module("import tomllib"), **init(LAZY.format("sys.version_info < (3, 11)"))},
    ),
    warning(
        "stdlib-too-new",
        "tomllib",
        {"demo/yaml.py": "import tomllib\ntry:\n    import yaml\nexcept ImportError:\n    raise"},
    ),
    sound(
        "stdlib-too-new",
        "backported",
        init("import graphlib"),
        python=">=3.8",
        headers=["Requires-Dist: graphlib-backport"],
    ),
    sound("stdlib-too-new", "by the tag", init("import tomllib"), tag="py311-none-any"),
    warning("stdlib-removed", "imp", init("import imp")),
    error("stdlib-removed", "3.12 removed", init("import imp"), python=">=3.12"),
    warning("stdlib-removed", "3.15 removed", init("import sre_parse")),
    sound("stdlib-removed", "capped", init("import imp"), python=">=3.9,<3.12"),
    sound(
        "stdlib-removed", "brought back", init("import cgi"), headers=["Requires-Dist: legacy-cgi"]
    ),
]

GRAMMAR = [
    error("syntax", "demo/__init__.py", init("def f(:")),
    warning("syntax", "demo/new.py", module("print 'a'")),
    warning("syntax", "encoding", module(b"A = 1\n\n\nB = '\xfc'")),
    sound("syntax", "Latin-1", module(b"# coding: latin-1\nA = '\xfc'")),
    sound("syntax", "a template", {"demo/scaffold/app.py": "import {{ name }}"}),
    error("syntax-too-new", "3.10", module(MATCH)),
    error("syntax-too-new", "claims Python 3.7", init("(a := 1)"), python=">=3.7"),
    error("syntax-too-new", "3.12", module("def f[T](): ..."), python=">=3.11"),
    sound("syntax-too-new", "under a guard", {**init(ON_3_10), **module(MATCH)}),
    sound("syntax-too-new", "declared", module(MATCH), python=">=3.10"),
    error("typing-too-new", "int | None", module("def f(a: int | None): ...")),
    error("typing-too-new", "list[int]", module("class A:\n    b: list[int]"), python=">=3.8"),
    error(
        "typing-too-new", "int | str", module("from __future__ import annotations\nA = int | str")
    ),
    sound(
        "typing-too-new", "postponed", module("from __future__ import annotations\na: int | str")
    ),
    sound("typing-too-new", "never evaluated", module("def f():\n    a: int | str = 1\nB = 1 | 2")),
]


@each_of(IMPORTS)
def test_import_rule(case, tmp_path):
    case.check(tmp_path)


@pytest.mark.slow
@each_of(GRAMMAR)
def test_grammar_rule(case, tmp_path):
    case.check(tmp_path, ruff=True)


@pytest.mark.slow
def test_a_wheel_for_python_2_is_not_held_to_python_3(tmp_path):
    files = {**init("print 'a'"), "concurrent/__init__.py": ""}
    report = judge(make_wheel(tmp_path, files, tag="py2-none-any", python="<3"), ruff=True)
    assert report.errors == []
    assert "syntax" in [each.rule for each in report.not_checked]


def test_each_rule_has_a_failing_and_a_passing_case():
    for rules in (dependencies, entry_points, imports, language, version):
        assert_covers(IMPORTS + GRAMMAR, rules)


def test_the_quick_search_finds_what_the_parser_finds():
    source = (
        "import a, b.c as d  # import no\nfrom . import (e,  # f\n  g as h)\nfrom ..i import*\n"
        "from j import k, \\\n  l\ndef m():\n    from .n import o\nif p:\n    import q\n"
        "important = 'import r'\nimport s; import t\n"
    )
    parsed = Outline.parse(source, "x.y", 9).imports
    assert [each[:3] for each in search(source, "x.y")] == [each[:3] for each in parsed]
