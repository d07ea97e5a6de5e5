# SPDX-License-Identifier: Apache-2.0
"""Which Pythons a wheel is tried on."""

from dataclasses import replace

import pytest

from support.gate import init, messages, verify
from support.wheels import make_wheel
from wheelgate.dist.wheel import Wheel
from wheelgate.errors import Refusal
from wheelgate.gate.code.program import Program
from wheelgate.gate.rules.installed.installing import extra_resolves
from wheelgate.gate.trials import floors, pythons
from wheelgate.gate.trials.results import Trial, Trials
from wheelgate.host import fetching, interpreters

REAL = interpreters.current()


@pytest.fixture
def host(monkeypatch):
    """Sets up a host that runs Python 3.11, has some others, and can download some more."""

    def python(name):
        flags = "t" * name.endswith("t")
        return replace(REAL, release=f"{name.rstrip('t')}.9", abiflags=flags)

    def set_up(at_hand=(), downloads=()):
        def obtain(name, arch=None, *, fetch):
            if name in ("3.11", *at_hand) or (fetch and name in downloads):
                return python(name)
            raise Refusal(f"found no Python {name}", hint="install it")

        monkeypatch.setattr(interpreters, "current", lambda: python("3.11"))
        monkeypatch.setattr(fetching, "obtain", obtain)

    return set_up


def classified(*versions):
    return [f"Classifier: Programming Language :: Python :: {each}" for each in versions]


@pytest.mark.parametrize(
    ("options", "at_hand", "downloads", "chosen", "gaps"),
    [
        ({"headers": classified("3.9", "3.13")}, ["3.14"], ["3.9", "3.13"], "3.9 3.13", []),
        ({"headers": classified("3.9", "3.14")}, ["3.10", "3.12"], [], "3.10 3.12", [9, 14]),
        ({"headers": classified("3.9", "3.10")}, ["3.9", "3.10"], [], "3.9 3.10 3.11", []),
        ({}, ["3.9", "3.13"], ["3.14"], "3.9 3.13", []),
        ({"python": ">=3.10,<3.13"}, ["3.13"], ["3.10", "3.12"], "3.10 3.12", []),
        ({"python": ">=3.14"}, [], ["3.14"], "3.14", []),
        ({"python": ""}, ["3.6"], [], "3.11", []),
        ({"tag": "cp312-none-any"}, ["3.13"], ["3.12"], "3.12", []),
    ],
)
def test_both_ends_of_the_claim_are_tried_or_listed(
    options, at_hand, downloads, chosen, gaps, host, tmp_path
):
    host(at_hand, downloads)
    choice = pythons.choose(Wheel(make_wheel(tmp_path, **options)), [], fetch=True)
    assert [each.name for each in choice.pythons] == chosen.split()
    assert [each.partition(",")[0] for each in choice.gaps] == [f"Python 3.{n}" for n in gaps]


def test_a_free_threaded_wheel_gets_a_free_threaded_python(host, tmp_path):
    host(["3.14"], ["3.14t"])
    platform = next(each.platform for each in REAL.tags())
    wheel = Wheel(make_wheel(tmp_path, tag=f"cp314-cp314t-{platform}"))
    assert [each.name for each in pythons.choose(wheel, [], fetch=True).pythons] == ["3.14t"]


def test_a_wheel_for_this_platform_that_was_installed_nowhere_fails(host, tmp_path):
    host(downloads=["3.14"])
    result = verify(make_wheel(tmp_path, python=">=3.14"), "--no-fetch", cwd=tmp_path)
    assert result.status == 1
    assert "installed nowhere: Python 3.14" in messages(result, "install")


def test_a_python_that_was_asked_for_must_be_had(host, tmp_path):
    host()
    result = verify(make_wheel(tmp_path), "--python", "3.99", cwd=tmp_path)
    assert result.status == 1
    assert "no Python 3.99" in messages(result, "install")


@pytest.mark.slow
def test_a_failure_on_both_pythons_is_one_finding(host, tmp_path):
    host(["3.9"])
    result = verify(make_wheel(tmp_path, init("1 / 0")), cwd=tmp_path)
    assert len(result.json["findings"]) == 1
    assert "on Python 3.9 and 3.11" in messages(result, "import")


@pytest.mark.slow
def test_the_second_python_enters_a_circular_import_at_its_other_end(host, tmp_path):
    host(["3.9"])
    files = {"demo/a.py": "A = 1\nfrom demo.b import B", "demo/b.py": "from demo.a import A\nB = 1"}
    result = verify(make_wheel(tmp_path, files), cwd=tmp_path)
    assert "import demo.b fails on Python 3.11" in messages(result, "import")


def test_a_floor_is_tried_on_a_python_to_which_it_applies(tmp_path):
    requirements = ["gear>=1", "cog>=1; python_version < '3.10'", "cog>=2; python_version > '3.9'"]
    wheel = Wheel(make_wheel(tmp_path, headers=[f"Requires-Dist: {r}" for r in requirements]))
    for release, wanted in (("3.9.1", ["gear>=1", "cog>=1"]), ("3.13.0", ["gear>=1", "cog>=2"])):
        found = floors.applying(wheel.metadata, replace(REAL, release=release))
        assert [f"{each.name}{each.specifier}" for each in found] == wanted


@pytest.mark.slow
def test_a_requirement_that_no_python_can_meet_is_one_finding(host, tmp_path):
    host(["3.9"])
    result = verify(make_wheel(tmp_path, headers=["Requires-Dist: absent"]), cwd=tmp_path)
    assert len(result.json["findings"]) == 1
    assert "does not install on Python 3.9 and 3.11" in messages(result, "install")


def test_an_extra_that_fails_on_one_python_is_a_warning_unless_it_is_for_maintainers(tmp_path):
    conflict = "error: No solution found when resolving dependencies"
    headers = [f"Requires-Dist: gear; extra == '{name}'" for name in ("fast", "docs")]
    oldest = Trial("3.9", unresolved_extras={"fast": conflict, "docs": conflict})
    program = Program(Wheel(make_wheel(tmp_path, headers=headers)))
    docs, fast = extra_resolves(Trials(program, None, [oldest, Trial("3.13")]))
    assert docs.reason.startswith("the extra docs on Python 3.9")
    assert (fast.severity, fast.message.split()[2]) == ("warning", "fast")
