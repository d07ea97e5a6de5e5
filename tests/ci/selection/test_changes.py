# SPDX-License-Identifier: Apache-2.0
import tracemalloc

import pytest

from support.repos import write
from wheelgate_ci.selection import changes
from wheelgate_ci.selection.graph import ImportGraph
from wheelgate_ci.testing.results import Results

PROJECT = {
    "src/pkg/__init__.py": "",
    "src/pkg/constants.py": "LIMIT = 1",
    "src/pkg/core.py": "from .constants import LIMIT",
    "src/pkg/other.py": "",
    "tests/test_core.py": "from pkg import core",
    "tests/test_other.py": "import pkg.other",
}
EVERY_TEST = {"core", "other"}


def selected(root, changed, files=None, loaded=None):
    present = {
        name: text for name, text in {**PROJECT, **(files or {})}.items() if text is not None
    }
    write(root, present)
    tests = [name for name in present if "/test_" in name]
    collected = Results(
        selected=[f"{t}::test" for t in tests], files=set(tests), loaded=loaded or {}
    )
    selection = changes.select(root, list(present), changed, collected)
    return {test.partition("test_")[2].partition(".")[0] for test in selection.tests}


@pytest.mark.parametrize(
    ("changed", "expected"),
    [
        ([], set()),
        (["README.md", "docs/guide.rst"], set()),
        (["src/pkg/constants.py"], {"core"}),
        (["tests/test_other.py"], {"other"}),
        (["src/pkg/__init__.py"], EVERY_TEST),
        (["src/pkg/data.json"], EVERY_TEST),
        (["src/pkg/template.md"], EVERY_TEST),
        (["pyproject.toml"], EVERY_TEST),
        (["tests/deep/conftest.py"], EVERY_TEST),
        (["src/pkg/nobody_imports_this.py"], EVERY_TEST),
        (["../neighbour/module.py"], EVERY_TEST),
    ],
)
def test_a_change_selects_what_it_can_affect(tmp_path, changed, expected):
    assert selected(tmp_path, changed) == expected


def test_a_deleted_module_selects_its_importers(tmp_path):
    deleted = "src/pkg/constants.py"
    assert selected(tmp_path, [deleted], {deleted: None}) == {"core"}


@pytest.mark.parametrize(
    "source",
    [
        "def test():\n    import pkg.constants as c",
        "from pkg import *",
        "import pkg\npkg.constants.LIMIT",
        "importlib.import_module('pkg.constants')",
        "importlib.import_module('.constants', 'pkg')",
        "importlib.import_module(name)",
        "from importlib import import_module as load",
        "list(map(import_module, names))",
        "__import__('pkg', fromlist=names)",
        "pytest.importorskip('pkg.core')",
        "mock.patch('pkg.constants.LIMIT')",
        "mock.patch(f'{package}.{name}.LIMIT')",
        "load('pkg.' + name)",
        "load('pkg.core:main')",
        "open('src/pkg/constants.py')",
        "'''\n>>> from pkg import core\n'''",
        "from subprocess import run",
        "os.system(command)",
        "exec(code)",
        "pickle.loads(stored)",
        "sys.modules[name]",
        "open(f'{name}.py')",
        "from importlib.metadata import entry_points\nentry_points()",
        "def test(pytester): pass",
        "Path('src').rglob(pattern)",
        "syntax of a later Python",
        "from helpers import TARGET\nmock.patch(TARGET)",
        "from unittest.mock import patch as p\np(target)",
        "p = mock.patch",
        "mock.patch.multiple(target, LIMIT=2)",
        "monkeypatch.setattr(target, 2)",
        "configure(handler=f'{PACKAGE}.constants.LIMIT')",
        "configure(handler='%s.constants' % PACKAGE)",
        "configure(handler='pkg.{}'.format(name))",
        "configure(handler='.'.join(parts))",
        "import pkg as p\np.constants.LIMIT",
        "import pkg\nalias = pkg\nalias.constants.LIMIT",
        "import pkg\ngetattr(pkg, name)",
        "getattr(importlib, 'import_module')(name)",
    ],
)
def test_no_way_of_using_a_module_loses_the_test(tmp_path, source):
    assert selected(tmp_path, ["src/pkg/constants.py"], {"tests/test_x.py": source}) == {
        "core",
        "x",
    }


@pytest.mark.parametrize(
    "source",
    [
        "importlib.import_module('pkg.other')",
        "monkeypatch.setattr(os, 'constants', 1)",
        "pickle.loads(pickle.dumps(1))",
        "mock.patch('pkg.other.X')",
        "mock.patch.object(thing, name)",
        "client.patch(url)",
        "from django.conf import constants\nconstants.LIMIT",
    ],
)
def test_what_can_be_read_is_not_taken_for_a_riddle(tmp_path, source):
    assert selected(tmp_path, ["src/pkg/constants.py"], {"tests/test_x.py": source}) == {"core"}


@pytest.mark.parametrize("source", ["from helpers import p", "from helpers import *"])
def test_an_alias_is_followed_through_the_module_that_makes_it(tmp_path, source):
    files = {"helpers.py": "import pkg as p", "tests/test_x.py": f"{source}\np.constants.LIMIT"}
    assert selected(tmp_path, ["src/pkg/constants.py"], files) == {"core", "x"}


@pytest.mark.parametrize(
    ("data", "source", "expected"),
    [
        ("class: pkg.core.Handler", "Loader('plan.yml')", {"core", "x"}),
        ("run: !!python/name:pkg.core.main", "Loader('plan.yml')", {"core", "x"}),
        ("app: pkg.core:main", "Loader(HERE / 'tests/plan.yml')", {"core", "x"}),
        ("script: src/pkg/core.py", "Loader('plan.yml')", {"core", "x"}),
        ("class: pkg.core.Handler", "", {"core", "other", "x"}),
        ("class: pkg.other.Handler", "Loader('plan.yml')", {"core"}),
    ],
)
def test_a_module_named_in_a_data_file_selects_its_readers(tmp_path, data, source, expected):
    files = {"tests/plan.yml": data, "tests/test_x.py": source}
    assert selected(tmp_path, ["src/pkg/constants.py"], files) == expected


def apps(count, test="from pkg.app{n} import models\nmodels.X"):
    files = {f"src/pkg/app{n}/{m}.py": "" for n in range(count) for m in ("__init__", "models")}
    return files | {f"tests/test_app{n}.py": test.format(n=n) for n in range(count)}


def test_modules_of_one_name_are_told_apart(tmp_path):
    assert selected(tmp_path, ["src/pkg/app1/models.py"], apps(3)) == {"app1"}


def test_memory_grows_with_the_files_even_where_a_name_fits_them_all(tmp_path):
    def peak(count):
        files = apps(count, "import models")
        write(tmp_path, files)
        tracemalloc.start()
        graph = ImportGraph(tmp_path, files)
        used = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        assert len(graph.users_of(["src/pkg/app0/models.py"])) == count + 1
        return used

    assert peak(160) < 6 * peak(40)


def test_a_computed_import_in_the_library_selects_its_users(tmp_path):
    files = {"src/pkg/other.py": "def load(name): return __import__(name)"}
    assert selected(tmp_path, ["src/pkg/constants.py"], files) == EVERY_TEST


def test_a_conftest_passes_a_change_on_to_the_tests_below_it(tmp_path):
    files = {"tests/deep/conftest.py": "import pkg.constants", "tests/deep/test_x.py": ""}
    assert selected(tmp_path, ["src/pkg/constants.py"], files) == {"core", "x"}


def test_a_plugin_passes_a_change_on_to_every_test(tmp_path):
    loaded = {"pkg.core": "/venv/site-packages/pkg/core.py"}
    assert selected(tmp_path, ["src/pkg/constants.py"], loaded=loaded) == EVERY_TEST


@pytest.mark.parametrize("source", ["path.read_text()", "render('README.md')"])
def test_prose_selects_the_tests_that_may_read_it(tmp_path, source):
    assert selected(tmp_path, ["README.md"], {"tests/test_x.py": source}) == {"x"}


def test_tests_that_are_not_python_are_always_selected(tmp_path):
    assert selected(tmp_path, ["src/pkg/other.py"], {"tests/test_x.txt": ""}) == {"other", "x"}
