# SPDX-License-Identifier: Apache-2.0
"""A wheel against the files that git tracks."""

import pytest

from support.gate import init, messages, verify
from support.repos import git, write
from support.wheels import make_wheel
from wheelgate.dist.wheel import Wheel
from wheelgate.gate import rules
from wheelgate.gate.code.program import Program
from wheelgate.gate.comparing.checkout import Checkout

MODULES, DATA, PURE = "module-left-out", "data-left-out", "came-out-pure"
HERE = "HERE = Path(__file__).parent\n"


def compare(folder, tracked, files=None, beside=False):
    """`tracked` are below src/demo/, unless they start with a slash."""
    paths = [
        name[1:] if name[0] == "/" else f"src/demo/{name}" for name in ["__init__.py", *tracked]
    ]
    return rules.CHECKOUT.run(Checkout(Program(Wheel(make_wheel(folder, files))), paths, beside))


@pytest.mark.parametrize(
    ("rule", "severity", "path", "tracked", "files"),
    [
        (MODULES, "error", "demo/io/", ["io/__init__.py", "io/csv.py", "io/a.json"], None),
        (MODULES, "error", "demo/io/", ["io/csv.py"], None),
        (MODULES, "error", "demo/cli.py", ["cli.py"], None),
        (MODULES, "error", "demo/history.py", ["history.py"], None),
        (DATA, "warning", "demo/license.html", ["license.html"], None),
        (MODULES, "error", "demo/__main__.py", ["__main__.py"], None),
        (MODULES, "error", "demo/_a.py", ["_a.py"], init("def f():\n    from . import _a")),
        (MODULES, "error", "other/", ["/src/other/__init__.py"], None),
        (DATA, "error", "demo/units.json", ["units.json"], init(HERE + "HERE / 'units.json'")),
        (DATA, "error", "demo/prompt.md", ["prompt.md"], init(HERE + "HERE / 'prompt.md'")),
        (DATA, "error", "demo/de.json", ["de.json"], init(HERE + "HERE / f'{name}.json'")),
        (
            DATA,
            "error",
            "demo/schemas/",
            ["schemas/a.x", "schemas/b.x"],
            init(HERE + "HERE / 'schemas'"),
        ),
        (DATA, "error", "demo/templates/", ["templates/demo/a.html"], init("show('demo/a.html')")),
        (DATA, "error", "demo/static/", ["static/a.js"], {"demo/a.html": "{% static 'a.js' %}"}),
        (DATA, "warning", "demo/units.json", ["units.json"], None),
        (DATA, "error", "demo/mail/", ["mail/a.txt"], init("show(f'mail/a.{kind}')")),
        (DATA, "error", "demo/mail/", ["mail/a.txt"], init("show('mail/%s.txt' % name)")),
        (
            DATA,
            "warning",
            "demo/mail/a.txt",
            ["mail/a.txt"],
            {**init("'mail/%s.txt'"), "demo/mail/b.txt": ""},
        ),
        (DATA, "warning", "demo/py.typed", ["py.typed"], None),
        (DATA, "warning", "demo/a.json", ["a.json"], init(HERE + "# was 'a.json'")),
        (DATA, "warning", "demo/config.json", ["config.json"], init("open('config.json')")),
        (DATA, "error", "demo/units.json", ["units.json"], init("UNITS = 'units.json'")),
        (
            DATA,
            "error",
            "demo/units.json",
            ["units.json"],
            {**init(HERE + "f('units', '.json')"), "demo/a.json": ""},
        ),
        (DATA, "error", "demo/libgear.so", ["libgear.so"], init(HERE + "load('libgear', HERE)")),
        (MODULES, "error", "helper.py", ["/src/helper.py"], None),
        (
            DATA,
            "warning",
            "demo/a.json",
            ["a.json"],
            init(HERE + "get('https://a.example/a.json')"),
        ),
        (
            DATA,
            "warning",
            "demo/a.json",
            ["a.json"],
            {**init(HERE + "'a.json'"), "demo/b/a.json": ""},
        ),
        (PURE, "warning", None, ["_fast.c"], None),
        (PURE, "warning", None, ["/src/lib.rs"], None),
    ],
)
def test_one_omission_is_one_finding(tmp_path, rule, severity, path, tracked, files):
    (finding,) = compare(tmp_path, tracked, files).findings
    assert (finding.rule, finding.severity, finding.path) == (rule, severity, path)


@pytest.mark.parametrize(
    "tracked",
    [
        ["tests/__init__.py", "tests/data.json", "conftest.py", "test_a.py"],
        ["README.md", "notes.rst", ".gitignore", "LICENSE.txt"],
        ["_generate.py", "scripts/release.py"],
        ["/tools/__init__.py", "/docs/demo/a.py", "/tests/demo/__init__.py", "/tests/demo/b.py"],
        ["plugin/pyproject.toml", "plugin/a.py"],
        ["/benchmarks/a.c", "tests/a.c"],
    ],
)
def test_what_may_stay_out(tmp_path, tracked):
    report = compare(tmp_path, tracked)
    assert (report.findings, report.not_checked) == ([], [])


def test_sources_of_compiled_code_are_fine_beside_a_platform_wheel(tmp_path):
    assert (
        compare(
            tmp_path,
            ["_fast.pyx", "a.h", "meson.build", "c/a.c", "c/make.py", "c/table.txt"],
            beside=True,
        ).findings
        == []
    )


def test_a_package_that_is_nowhere_in_the_checkout_is_not_checked(tmp_path):
    checkout = Checkout(Program(Wheel(make_wheel(tmp_path))), ["lib/__init__.py"])
    assert {each.rule for each in rules.CHECKOUT.run(checkout).not_checked} == {MODULES, DATA}


@pytest.mark.slow
def test_verify_compares_a_projects_own_wheel_of_its_own_version(tmp_path):
    def check(**options):
        return verify(make_wheel(tmp_path / "dist", **options), "--static", cwd=tmp_path)

    def reasons(result):
        return [each["reason"] for each in result.json["not_checked"] if each["rule"] == MODULES]

    project = '[project]\nname = "demo"\nversion = "1.0"\n'
    write(tmp_path, {"pyproject.toml": project, "demo/__init__.py": "", "demo/io.py": ""})
    assert reasons(check()) == ["git tracks no file of the project"]
    git(tmp_path, "init")
    git(tmp_path, "add", "pyproject.toml", "demo")
    write(tmp_path, {"demo/untracked.py": ""})
    assert messages(check(), MODULES) == "demo.io is in the checkout, but not in the wheel"
    assert reasons(check(version="0.9")) == ["the checkout is of version 1.0"]
    assert check(name="other").status == 0
