# SPDX-License-Identifier: Apache-2.0
import ast
from argparse import Namespace
from pathlib import Path

from support.repos import write
from wheelgate_ci.testing import standalone
from wheelgate_ci.testing.standalone import _wheelgate_pytest as plugin


def test_the_standalone_files_are_sound_on_old_pythons():
    for module in (standalone.GUARD, standalone.PLUGIN, standalone.UNITTEST, standalone.COVERAGE):
        file = Path(standalone.__file__).with_name(f"{module}.py")
        # Python 3.9 takes parenthesised `with` items whatever version it is asked to parse.
        assert "with (" not in file.read_text()
        ast.parse(file.read_bytes(), feature_version=(3, 7))


def test_coverage_of_a_source_folder_measures_the_installed_copy(tmp_path, monkeypatch):
    site = write(tmp_path / "site", {"demo/core.py": "", "single.py": ""})
    root = write(tmp_path / "root", {"src/demo/core.py": "", "src/single.py": "", "tests/a.py": ""})
    monkeypatch.chdir(root)
    monkeypatch.setattr(plugin.sysconfig, "get_path", lambda name: site)
    given = Namespace(cov_source=["src", "src/demo", "tests", "demo"])
    plugin._measure_installed(given, {"checkout": root, "shipped": ["demo", "single"]})
    assert set(given.cov_source) == {str(site / "demo"), "single", "tests", "demo"}
