# SPDX-License-Identifier: Apache-2.0
"""Every public module, extension and entry point is loaded, and each failure is given its due."""

import json

import pytest

from support.binaries import elf
from support.gate import init, messages, verify
from support.trials import THIS, findings, untried
from support.wheels import make_wheel

pytestmark = pytest.mark.slow

GUARDED = "try:\n    import absent_library as lib\nexcept ImportError:\n    {}\n"
DJANGO = "class ImproperlyConfigured(Exception): ...\nraise ImproperlyConfigured('no settings')"

#: A module's source, the severity of its finding, and what the message says.
FAULTS = {
    "name_gone": ("from demo.core import gone", "error", "cannot import name 'gone'"),
    "attribute_gone": ("import demo.core\ndemo.core.gone", "error", "no attribute 'gone'"),
    "module_gone": ("__import__('demo.lost')", "error", "No module named 'demo.lost'"),
    "disguised": (
        "try:\n    import demo._lost\nexcept ImportError:\n    raise ImportError('install me')",
        "error",
        "demo._lost",
    ),
    "fallback": (GUARDED.format("import demo.yaml"), "error", "No module named 'demo.yaml'"),
    "on_a_platform": ("from demo.core import platform", "error", "cannot import name"),
    "data_gone": ("open(__file__ + '.json')", "error", "data_gone.py.json"),
    "typo": ("pritn", "error", "NameError"),
    "crashes": ("import os\nos.kill(os.getpid(), 9)", "error", "signal 9"),
    "shell/__init__": ("from . import kernel", "error", "cannot import name 'kernel'"),
    "circle": ("from demo._circle import b\na = 1", "warning", "cannot import name 'a'"),
    "divides": ("1 / 0", "warning", "ZeroDivisionError"),
    "users_file": ("open('/no/such/settings.ini')", "warning", "settings.ini"),
    "leaves": ("import os\nos._exit(0)", "warning", "ended before it had finished"),
    "asks": ("input()", "warning", "EOFError"),
}
#: Healthy modules that a bare environment cannot import.
NEEDS = {
    "yaml_io": "import yaml",
    "plots": "import absent_library",
    "qt": "raise ImportError('choose a binding')",
    "unbound": GUARDED.format("pass") + "lib.Base",
    "unbound_elsewhere": "from demo.compat import lib",
    "is_none": GUARDED.format("lib = None") + "lib.Base",
    "kernel": "import ctypes\nctypes.windll.kernel32",
    "solaris": "1 / 0",
    "program": "import argparse\nargparse.ArgumentParser().error('usage')",
    "testing": "1 / 0",
    "amiga": "import sys\nassert sys.platform == 'amiga'",
    "token": "import os\nos.environ['TOKEN']",
    "watcher": "from select import NOT_ON_THIS_SYSTEM",
    "stencil": "__NAME__.upper()",
    "accelerated": "import demo._cuda",
    "models": DJANGO,
    # The event that a connection raises, without the connection.
    "online": "import sys\nsys.audit('socket.connect', None, ('a.invalid', 80))",
}
SOUND = {
    "core": "",
    "_circle": "from demo.circle import a\nb = 1",
    "compat": GUARDED.format("pass") + "__all__ = ['lib']",
    "a_meddler": "import builtins\nbuiltins.meddled = True",
    "b_victim": "import builtins\nassert not hasattr(builtins, 'meddled')",
}
NEVER_RUN = ["__main__", "_private", "tests/test_a", "conftest", "examples/a", "example", "danger"]
NEVER_RUN += ["vendor/a", "externals/a"]


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """The gate's verdict on one wheel that has all of the modules above."""
    folder = tmp_path_factory.mktemp("modules")
    sources = {name: row[0] for name, row in FAULTS.items()} | NEEDS | SOUND
    sources |= dict.fromkeys(NEVER_RUN, f"open({str(folder / 'ran')!r}, 'a').write(__name__)")
    sources |= {
        "family/__init__": "nameless",
        "family/child": "",
        "relative": "import demo.family",
        "exports": "__all__ = ['here', 'elsewhere']\nhere = 1",
    }
    files = {f"demo/{name}.py": source for name, source in sources.items()}
    files["demo/_fast.so"] = elf(exports="PyInit__fast")
    files["libplain.so"] = elf()
    files["{info}/entry_points.txt"] = (
        "[demo.plugins]\nsound = demo.core\nrenamed = demo.core:Gone\nhosted = demo.plots:x\n"
        "dotted = demo.exports.here\n"
    )
    headers = ["Provides-Extra: yaml", "Requires-Dist: PyYAML; extra == 'yaml'"]
    wheel = make_wheel(folder, files, headers=headers)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WHEELGATE_WHEEL_NEVER_IMPORT", "demo.dang*")
        result = verify(wheel, "--python", THIS, cwd=folder)
    assert not (folder / "ran").exists()
    return result


@pytest.mark.parametrize("module", FAULTS)
def test_a_failure_is_an_error_only_if_it_is_clearly_the_wheels(module, report):
    _, severity, text = FAULTS[module]
    [finding] = findings(report, "import", f"demo/{module}.py")
    assert finding["severity"] == severity
    assert text in finding["message"]


def test_a_module_that_needs_something_else_is_counted_as_not_checked(report):
    assert [name for name in NEEDS if findings(report, "import", f"demo/{name}.py")] == []
    assert sorted(untried(report, "import")) == [
        "demo.accelerated needs demo._cuda, which only a build for GPUs has",
        "demo.amiga, demo.kernel, demo.solaris and 1 more need another system",
        "demo.is_none, demo.plots, demo.qt and 2 more need an optional library (absent_library)",
        "demo.models needs a framework's settings",
        "demo.online needs the network",
        "demo.program needs a command line, since importing it starts a program",
        "demo.stencil needs to be filled in, as a template",
        "demo.testing needs a test runner",
        "demo.token needs an environment variable, which wheel.environment can set",
        "demo.yaml_io needs the extra yaml",
        "wheel.never-import leaves out demo.danger",
    ]


def test_a_failure_that_an_earlier_import_caused_is_no_finding(report):
    assert [name for name in SOUND if findings(report, "import", f"demo/{name}.py")] == []


def test_one_cause_is_one_finding(report):
    [finding] = [each for each in findings(report, "import") if "nameless" in each["message"]]
    assert finding["path"] == "demo/family/__init__.py"
    assert finding["message"].endswith("and so does importing demo.relative")


def test_an_extension_is_imported_and_a_plain_library_is_not(report):
    assert [each["severity"] for each in findings(report, "import", "demo/_fast.so")] == ["error"]
    assert findings(report, "import", "libplain.so") == []


def test_a_name_in_all_that_does_not_exist_is_a_warning(report):
    [finding] = findings(report, "all-names")
    assert (finding["severity"], finding["path"]) == ("warning", "demo/exports.py")
    assert "names elsewhere," in finding["message"]


def test_entry_points_of_any_group_are_loaded(report):
    [finding] = findings(report, "plugin-load")
    assert finding["severity"] == "error"
    assert finding["message"].startswith("renamed in [demo.plugins] (demo.core:Gone)")
    assert untried(report, "plugin-load") == [
        "hosted in [demo.plugins] needs an optional library (absent_library)"
    ]


def test_imported_code_gets_no_credentials_and_not_the_users_home(gate, tmp_path, monkeypatch):
    monkeypatch.setenv("ANY_NAME_AT_ALL", "a credential")
    monkeypatch.setenv("UV_INDEX", "http://user:password@127.0.0.1:9/simple")
    monkeypatch.setenv("HOME", str(tmp_path))
    seen = tmp_path / "seen.json"
    source = (
        "import json, os\nplaces = [os.getcwd(), os.path.expanduser('~')]\n"
        f"json.dump([dict(os.environ), places], open({str(seen)!r}, 'w'))"
    )
    assert gate({"demo/spy.py": source}, settings='environment = { MODE = "test" }').status == 0
    variables, places = json.loads(seen.read_text())
    assert variables["MODE"] == "test"
    assert [v for v in variables.values() if "a credential" in v or "password" in v] == []
    assert [each for each in places if each.startswith(str(tmp_path))] == []


def test_a_module_that_hangs_is_reported_and_the_rest_are_still_tried(gate):
    hang = "import signal, time\nsignal.signal(signal.SIGTERM, signal.SIG_IGN)\ntime.sleep(600)"
    result = gate({**init(""), "demo/a.py": hang, "demo/b.py": "pritn"}, "--timeout", "3")
    assert "import demo.a fails" in messages(result, "import")
    assert "was stopped after" in messages(result, "import")
    assert "import demo.b fails" in messages(result, "import")


def test_a_plugins_package_may_need_the_program_that_it_extends(gate):
    result = gate({**init("import pytest"), "{info}/entry_points.txt": "[pytest11]\ndemo = demo\n"})
    assert result.json["findings"] == []
    assert untried(result, "import") == ["demo needs pytest, the program that it extends"]


def test_a_script_may_leave_with_the_advice_to_install_an_extra(gate):
    files = {
        "demo/cli.py": GUARDED.format("exit('run: pip install demo[cli]')"),
        "{info}/entry_points.txt": "[console_scripts]\ndemo = demo.cli:main\n",
    }
    result = gate(files, headers=["Provides-Extra: cli"])
    assert findings(result, "script-load") + findings(result, "import") == []
    assert untried(result, "script-load") == ["the script demo needs the extra cli"]
