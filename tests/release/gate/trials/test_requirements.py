# SPDX-License-Identifier: Apache-2.0
"""Floors and extras, against a wheelhouse that has several versions of each dependency."""

import pytest

from support.gate import init, messages
from support.trials import findings, untried
from support.wheels import make_sdist, make_wheel
from wheelgate.gate.trials import floors

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def house(tmp_path, monkeypatch):
    """gear, cog and belt in three versions. Each gains `new` in 2.0."""
    for name in ("gear", "cog", "belt"):
        for version, source in (("1.0", ""), ("2.0", "new = 1"), ("3.0", "new = 1")):
            files = {f"{name}/__init__.py": source}
            make_wheel(tmp_path / "house", files, name=name, version=version)
    monkeypatch.setenv("UV_FIND_LINKS", "house")
    return tmp_path / "house"


def requiring(*requirements):
    return [f"Requires-Dist: {each}" for each in requirements]


def test_floors_that_work_pass(gate):
    headers = requiring("gear>=2", "cog", "belt>=1; python_version < '3'")
    result = gate(init("from gear import new\nimport cog"), headers=headers)
    assert (result.json["findings"], untried(result)) == ([], [])


def test_each_floor_that_is_too_low_is_named_even_behind_another(gate):
    files = {**init("import belt, cog\ncog.new"), "demo/api.py": "from gear import new"}
    result = gate(files, headers=requiring("belt>=1", "cog", "gear>=1,<4"))
    missing, declared = findings(result, "floor")
    assert (missing["severity"], declared["severity"]) == ("warning", "error")
    assert missing["message"].startswith("with cog 1.0, which the wheel allows, import demo fails")
    assert missing["hint"].startswith("give cog a floor")
    assert "with gear 1.0, which the wheel allows, import demo.api fails" in declared["message"]
    assert "raise the floor of gear<4,>=1" in declared["hint"]


def test_without_a_floor_a_version_that_cannot_import_at_all_is_passed_over(gate, house):
    for name in ("cog", "gear"):
        make_wheel(house, {f"{name}/__init__.py": "import urllib2"}, name=name, version="0.1")
    make_wheel(house, {"axle/__init__.py": "import cog"}, name="axle")
    files = init("import axle\nfrom gear import new")
    result = gate(files, headers=requiring("axle", "cog", "gear"))
    [finding] = findings(result, "floor")
    assert finding["message"].startswith("with gear 1.0,")


def test_too_many_such_versions_are_not_checked(gate, house, monkeypatch):
    monkeypatch.setattr(floors, "_MOST_STEPS", 1)
    for version in ("0.1", "0.2"):
        make_wheel(house, {"cog/__init__.py": "import urllib2"}, name="cog", version=version)
    result = gate(init("import cog"), headers=requiring("cog"))
    assert result.json["findings"] == []
    assert untried(result) == ["cog has no floor, and up to 0.2 does not import here"]


def test_a_module_may_say_that_it_needs_more_than_the_floors(gate):
    source = "try:\n    from gear import new\nexcept ImportError:\n    raise ImportError('get 2.0')"
    result = gate({"demo/fast.py": source}, headers=requiring("gear>=1"))
    assert result.json["findings"] == []
    assert untried(result) == ["demo.fast needs more than the floors: ImportError: get 2.0"]


def test_the_smoke_script_runs_at_the_floors_too(gate, tmp_path):
    (tmp_path / "smoke.py").write_text("import demo\ndemo.turn()")
    files = init("import gear\ndef turn(): return gear.new")
    result = gate(files, "--smoke", "smoke.py", headers=requiring("gear>=1"))
    assert "smoke.py fails" in messages(result, "floor")


def test_a_dependency_without_wheels_does_not_keep_the_others_from_being_tried(
    gate, house, wheelhouse, monkeypatch
):
    make_sdist(house, name="chain")
    monkeypatch.setenv("UV_FIND_LINKS", f"{house},{wheelhouse.add('flit_core')}")
    result = gate(init("from gear import new"), headers=requiring("chain>=1", "gear>=1"))
    assert "with gear 1.0" in messages(result, "floor")
    assert untried(result) == ["chain has no wheel to try"]


def test_each_extra_must_resolve_with_the_requirements(gate, house):
    make_wheel(house, name="registry", tag="py3-none-win_ia64")
    extras = {
        "old": "cog<2",
        "new": "cog>=3",
        "absent": "belt>=9",
        "clash": "gear<2",
        "windows": "registry",
    }
    headers = [f"Provides-Extra: {name}" for name in extras]
    headers += requiring("gear>=2", *(f"{r}; extra == '{name}'" for name, r in extras.items()))
    result = gate(headers=headers)
    found = findings(result, "extra-resolves")
    assert [(each["severity"], each["message"].split()[2]) for each in found] == [
        ("error", "absent"),
        ("error", "clash"),
    ]
    assert [each.split()[2] for each in untried(result)] == ["windows"]


def test_a_wheelhouse_need_not_hold_what_an_extra_requires(gate, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    result = gate(headers=["Provides-Extra: fast", *requiring("turbo; extra == 'fast'")])
    assert result.json["findings"] == []
    assert untried(result) == ["the extra fast does not resolve from the wheelhouse alone"]
