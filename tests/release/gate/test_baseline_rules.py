# SPDX-License-Identifier: Apache-2.0
"""A wheel against its baseline. Each case gives what the two have beside a plain package."""

import random
from concurrent.futures import Future

import pytest

from support.binaries import elf
from support.gate import init
from support.wheels import make_wheel, metadata, package
from wheelgate.dist.artifacts import Artifacts
from wheelgate.dist.wheel import Wheel
from wheelgate.gate import rules
from wheelgate.gate.code.language import Lint
from wheelgate.gate.code.program import Program
from wheelgate.gate.comparing.baseline import Comparison
from wheelgate.gate.rules.comparisons.changes import lost_platform
from wheelgate.gate.rules.sets import Code, Release

PATCH, MINOR, MAJOR = "1.0.1", "1.1", "2.0"
LINUX, MAC = "cp39-abi3-manylinux_2_17_x86_64", "cp39-abi3-macosx_11_0_arm64"
IO = {"demo/io/__init__.py": "", "demo/io/csv.py": "", "demo/io/units.json": ""}
FAST = {"demo/_fast.abi3.so": elf()}
FALLS_BACK = init("try:\n    from . import _fast\nexcept ImportError:\n    pass")
PAGE = {"demo/templates/demo/page.html": ""}
RENDERS = init("def view():\n    return render('demo/page.html')")
SCRIPT = {"{info}/entry_points.txt": "[console_scripts]\ndemo = demo:main\n"}
PLUGIN = {"{info}/entry_points.txt": "[pytest11]\ndemo = demo\n"}
WINDOWS = "Classifier: Operating System :: Microsoft :: Windows"


def with_headers(*lines):
    return {"{info}/METADATA": metadata("demo", "1.0", *lines)}


def extra(name):
    requirements = [f"Requires-Dist: lib{n}; extra == '{name}'" for n in range(3)]
    return with_headers(f"Provides-Extra: {name}", *requirements)


def both(files, before):
    return {**files, **before}, files


def compare(folder, before, after, version, tag="py3-none-any", new_tag=None, beside=False):
    old = Wheel(make_wheel(folder, before, tag=tag))
    new = Wheel(make_wheel(folder, after, version=version, tag=new_tag or tag))
    return rules.BASELINE.run(Comparison(old, Program(new), beside or not new.is_pure)).findings


FINDINGS = [
    ("lost-package", "error", "demo.io", IO, {}, PATCH),
    ("lost-package", "error", "demo.a, demo.b", {"demo/a.py": "", "demo/b.py": ""}, {}, PATCH),
    ("lost-package", "warning", "demo.io", IO, {}, MINOR),
    ("lost-package", "warning", "demo.io", IO, {}, "1.0.1.dev20260101"),
    ("lost-package", "error", "other", {"other/__init__.py": ""}, {}, MINOR),
    ("lost-package", "warning", "other", {"other/__init__.py": ""}, {}, MAJOR),
    ("lost-package", "error", "still imports", *both(FALLS_BACK, {"demo/_fast.py": ""}), MAJOR),
    ("lost-marker", "error", "py.typed", {"demo/py.typed": ""}, {}, MINOR),
    ("lost-file", "warning", "page.html", PAGE, {}, PATCH),
    ("lost-file", "error", "still names", *both(RENDERS, PAGE), MAJOR),
    ("lost-file", "warning", "demo.1", {"demo-1.0.data/data/share/demo.1": ""}, {}, MINOR),
    ("lost-entry-point", "error", "script demo", SCRIPT, {}, PATCH),
    ("lost-entry-point", "error", "script tool", {"demo-1.0.data/scripts/tool": ""}, {}, PATCH),
    ("lost-entry-point", "warning", "[pytest11]", PLUGIN, {}, MINOR),
    ("lost-extra", "error", "fast", extra("fast"), {}, PATCH),
    ("lost-extra", "warning", "fast", extra("fast"), {}, MINOR),
    ("lost-extra", "warning", "docs", extra("docs"), {}, PATCH),
    (
        "size-growth",
        "warning",
        "a.bin",
        {},
        {"demo/a.bin": random.Random(0).randbytes(50_000)},
        MINOR,
    ),
    (
        "requirements-changed",
        "warning",
        "a, b",
        {},
        with_headers("Requires-Dist: a", "Requires-Dist: b"),
        PATCH,
    ),
    ("unix-only-import", "warning", "fcntl", {}, {"demo/lock.py": "import fcntl"}, MINOR),
    (
        "unix-only-import",
        "warning",
        "os.fork",
        {"demo/a.py": ""},
        {"demo/a.py": "from os import fork"},
        MINOR,
    ),
    (
        "unix-only-import",
        "error",
        "pwd",
        init(""),
        {**init("import pwd"), **with_headers(WINDOWS)},
        MINOR,
    ),
    ("removed-name", "warning", "demo.main", {}, init(""), PATCH),
    (
        "removed-name",
        "warning",
        "demo.A.b",
        init("class A:\n    def b(self): ..."),
        init("class A: ..."),
        MINOR,
    ),
    (
        "removed-name",
        "warning",
        "demo.b",
        {**init("from .a import b"), "demo/a.py": "b = 1"},
        {**init(""), "demo/a.py": "b = 1"},
        MINOR,
    ),
]
SOUND = [
    ("lost-package", "private", {"demo/_old.py": ""}, {}, PATCH),
    ("lost-package", "tests", {"demo/tests/test_a.py": "", "tests/__init__.py": ""}, {}, PATCH),
    ("lost-package", "now a package", {"demo/io.py": ""}, IO, PATCH),
    ("lost-extensions", "it never had any", {}, {}, PATCH),
    ("lost-marker", "kept", {"demo/py.typed": ""}, {"demo/py.typed": ""}, PATCH),
    ("lost-file", "notes and sources", {"demo/README.md": "", "demo/a.c": ""}, {}, PATCH),
    ("lost-file", "a new hash", {"demo/a.0123abcd.js": ""}, {"demo/a.4567cdef.js": ""}, PATCH),
    ("lost-entry-point", "was a file", {"demo-1.0.data/scripts/demo": ""}, SCRIPT, PATCH),
    ("lost-extra", "spelled otherwise", extra("a-b"), extra("A_B"), PATCH),
    ("size-growth", "a little", {}, {"demo/a.py": "A = 1"}, PATCH),
    ("requirements-changed", "a new extra", {}, extra("fast"), PATCH),
    (
        "unix-only-import",
        "guarded",
        {},
        {"demo/a.py": "if os.name == 'posix':\n    import pwd"},
        PATCH,
    ),
    ("unix-only-import", "never ran there", init("import pwd"), init("import pwd, fcntl"), PATCH),
    (
        "unix-only-import",
        "for Linux",
        init(""),
        {**init("import pwd"), **with_headers("Classifier: Operating System :: POSIX")},
        PATCH,
    ),
    ("removed-name", "a major release", {}, init(""), MAJOR),
    (
        "removed-name",
        "moved",
        {},
        {**init("from .a import *"), "demo/a.py": "def main(): ..."},
        PATCH,
    ),
    ("removed-name", "an import", init("import os\nT = TypeVar('T')"), init(""), PATCH),
    ("removed-name", "not in __all__", init("__all__ = []\nA = 1"), init("__all__ = []"), PATCH),
]


@pytest.mark.parametrize(("rule", "severity", "text", "before", "after", "version"), FINDINGS)
def test_one_change_is_one_finding(tmp_path, rule, severity, text, before, after, version):
    (finding,) = compare(tmp_path, before, after, version)
    assert (finding.rule, finding.severity) == (rule, severity)
    assert text in finding.message


@pytest.mark.parametrize(("rule", "why", "before", "after", "version"), SOUND)
def test_a_harmless_change(tmp_path, rule, why, before, after, version):
    assert compare(tmp_path, before, after, version) == []


def test_each_rule_has_a_failing_and_a_passing_case():
    names = {rule.name for rule in rules.BASELINE}
    assert {case[0] for case in FINDINGS} | {"lost-extensions"} == names
    assert {case[0] for case in SOUND} == names


@pytest.mark.parametrize(
    ("after", "version", "beside", "expected"),
    [
        (FALLS_BACK, MINOR, False, ["lost-extensions"]),
        (FALLS_BACK, MAJOR, False, ["lost-package"]),
        (FALLS_BACK, MINOR, True, []),
        (init("optional('demo._fast')"), MAJOR, False, ["lost-package"]),
        (init(""), MAJOR, False, []),
    ],
)
def test_a_wheel_that_turns_pure(tmp_path, after, version, beside, expected):
    findings = compare(
        tmp_path, {**FAST, **FALLS_BACK}, after, version, LINUX, "py3-none-any", beside
    )
    assert [(each.rule, each.severity) for each in findings] == [
        (rule, "error") for rule in expected
    ]


@pytest.mark.parametrize(
    ("before", "after", "text"),
    [
        ([LINUX, MAC], [LINUX], "macosx arm64"),
        (["py3-none-any"], [LINUX], "any platform"),
        (["cp39-cp39-win_amd64", "cp310-cp310-win_amd64"], ["cp310-cp310-win_amd64"], "Python 3.9"),
        (["cp39-cp39-win_amd64", "cp310-cp310-win_amd64"], ["cp39-abi3-win_amd64"], None),
        ([LINUX, MAC], [LINUX.replace("2_17", "2_28"), MAC.replace("arm64", "universal2")], None),
        ([LINUX, MAC], ["py3-none-any"], None),
    ],
)
def test_a_platform_without_a_wheel(tmp_path, before, after, text):
    old = [Wheel(make_wheel(tmp_path, tag=tag)) for tag in before]
    new = [Wheel(make_wheel(tmp_path, tag=tag, version=MINOR)) for tag in after]
    problems = list(lost_platform(Release(Artifacts((), ()), None, new, old)))
    assert [text in each.message for each in problems] == ([True] if text else [])


def judge_code(folder, before, after, **options):
    old = Wheel(make_wheel(folder, before, **options))
    new = Wheel(make_wheel(folder, after, version=MINOR))
    linting = Future()
    linting.set_result(Lint())
    findings = rules.CODE.run(Code(new, Program(new), linting, None, baseline=old)).findings
    return [(each.rule, each.severity) for each in findings]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("Testing", "Testing", []),
        ("tests", "tests", [("top-level-litter", "warning")]),
        ("other", "Testing", [("top-level-litter", "error")]),
    ],
)
def test_a_top_level_package_that_was_released_before(tmp_path, before, after, expected):
    assert judge_code(tmp_path, package(before), package(after)) == expected


def test_a_module_that_did_without_an_optional_library_before(tmp_path):
    needing = {"demo/contrib.py": "import yaml"}
    assert judge_code(tmp_path, needing, needing) == []
    found = judge_code(tmp_path, {"demo/contrib.py": ""}, needing)
    assert found == [("undeclared-dependency", "warning")]


def test_a_script_in_a_package_that_lost_its_execute_bit(tmp_path):
    script = {"demo/run.sh": "#!/bin/sh\n"}
    assert judge_code(tmp_path, script, script) == []
    assert judge_code(tmp_path, script, script, executable=script) == [("execute-bit", "warning")]
