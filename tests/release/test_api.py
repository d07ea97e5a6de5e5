# SPDX-License-Identifier: Apache-2.0
"""Plug-ins, installed from real wheels."""

import doctest
import re
import sys

import pytest
from uv import find_uv_bin

from support.cli import wheelgate
from support.repos import commit
from support.wheels import make_wheel
from wheelgate import api
from wheelgate.config import plugins
from wheelgate.host import process

pytestmark = pytest.mark.slow


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(source):
        entry_points = "[wheelgate.rules]\nhouse = house_rules\n"
        files = {"house_rules.py": source, "{info}/entry_points.txt": entry_points}
        wheel = make_wheel(tmp_path / "plugin", files, name="house")
        options = ["--python", sys.executable, "--target", tmp_path / "site"]
        process.run([find_uv_bin(), "pip", "install", *options, wheel]).require("uv")
        monkeypatch.syspath_prepend(tmp_path / "site")
        plugins.load.cache_clear()

    yield install
    plugins.load.cache_clear()
    sys.modules.pop("house_rules", None)


@pytest.fixture
def documented(install, pytestconfig):
    manual = (pytestconfig.rootpath / "docs/plugins.md").read_text("utf-8")
    install(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1])


def verify(tmp_path, files=None):
    wheel = make_wheel(tmp_path / "dist", files)
    return wheelgate("verify", "--static", "--format=json", wheel, cwd=tmp_path)


def test_a_wheel_rule_is_listed_and_runs(documented, tmp_path):
    assert "private data" in wheelgate("rules", "no-notebooks", cwd=tmp_path).stdout
    assert verify(tmp_path).status == 0
    result = verify(tmp_path, {"demo/a.ipynb": "{}"})
    assert (result.status, "no-notebooks" in result.rules) == (1, True)


def test_it_is_not_checked_on_a_wheel_that_cannot_be_read(documented, tmp_path):
    skipped = verify(tmp_path, {"{info}/METADATA": None}).json["not_checked"]
    assert "no-notebooks" in [each["rule"] for each in skipped]


def test_a_sanity_rule_runs(documented, tmp_path):
    commit(tmp_path / "demo", {"pyproject.toml": '[project]\nname = "demo"\nversion = "1"\n'})
    result = wheelgate("sanity", "--skip=lint,format,types", "--format=json", cwd=tmp_path / "demo")
    assert (result.status, result.rules) == (0, {"has-owners"})


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import absent", "cannot load house_rules"),
        ("def forgot_the_decorator(wheel): yield", "house defines no rule"),
        ("from wheelgate.api import *\nmine = wheel_rule('metadata')(iter)", "which is taken"),
    ],
)
def test_a_plugin_that_would_not_run_stops_the_gate(install, tmp_path, source, cause):
    install(source)
    result = verify(tmp_path)
    assert (result.status, cause in result.stderr) == (2, True)


def test_the_examples_run():
    assert doctest.testmod(api) == (0, 2)
