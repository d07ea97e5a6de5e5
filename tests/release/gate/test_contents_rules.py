# SPDX-License-Identifier: Apache-2.0
from support.binaries import elf, elf_program
from support.gate import assert_covers, each_of, error, init, judge, sound, warning
from support.wheels import make_wheel
from wheelgate.gate.rules.wheel import contents, files

NO_PACKAGE = {"demo/__init__.py": None}
TYPED = ["Classifier: Typing :: Typed"]
KEY = "-----BEGIN PRIVATE " + "KEY-----\n" + "A" * 64
PYPIRC = "[pypi]\npassword = example-value\n"
SCRIPT = "demo-1.0.data/scripts/demo"
LINUX = "py3-none-manylinux_2_17_x86_64"
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 1200\n"
GERMAN = "demo/locale/de/LC_MESSAGES/demo"
TRANSLATED = {f"{GERMAN}.po": 'msgid "Yes"\nmsgstr "Ja"\n'}
TOOL = {"demo/bin/tool": elf_program()}


def starting(line):
    return {"files": {SCRIPT: f"{line}\nprint(1)\n"}, "executable": [SCRIPT]}


CASES = [
    error("no-code", "only metadata", NO_PACKAGE),
    error("no-code", "demo/py.typed", {**NO_PACKAGE, "demo/py.typed": ""}),
    warning("no-code", "only metadata", NO_PACKAGE, headers=["Requires-Dist: six"]),
    sound("no-code", "stubs", {**NO_PACKAGE, "demo-stubs/__init__.pyi": ""}),
    sound("no-code", "a program", {**NO_PACKAGE, SCRIPT: "#!/bin/sh\n"}, executable=[SCRIPT]),
    error("editable", "demo.pth", {"demo.pth": "/home/me/demo/src\n"}),
    sound("editable", "a relative path", {"demo.pth": "demo/lib\n"}),
    error("top-level-litter", "tests", {"tests/test_a.py": ""}),
    error("top-level-litter", "examples", {"examples/__init__.py": ""}),
    error("top-level-litter", "src", {**NO_PACKAGE, "src/demo/__init__.py": ""}),
    error("top-level-litter", "setup.py", {"setup.py": ""}),
    error("top-level-litter", "__init__.py", {"__init__.py": ""}),
    warning("top-level-litter", "docs", {"docs/index.md": ""}),
    warning("top-level-litter", "README.md", {"README.md": ""}),
    sound("top-level-litter", "inside the package", {"demo/tests/__init__.py": ""}),
    sound("top-level-litter", "the project's own name", name="tools"),
    error("build-folder", "build/", {"build/lib/demo/old.py": ""}),
    warning("build-folder", "demo/build/lib/", {"demo/build/lib/old.py": ""}),
    sound("build-folder", "a subpackage", {"demo/build/__init__.py": ""}),
    sound("build-folder", "the project's own name", name="build"),
    warning("stray-file", "demo/.git/", {"demo/.git/config": ""}),
    warning("stray-file", ".DS_Store", {"demo/.DS_Store": ""}),
    sound("stray-file", "a template's", {"demo/template/.gitignore": ""}),
    warning("bytecode", "a.pyc", {"demo/a.pyc": ""}),
    sound("bytecode", "only named like it", {"demo/pyc.py": ""}),
    error("credentials", ".pypirc", {"demo/.pypirc": PYPIRC}),
    error("credentials", ".env", {".env": "API_TOKEN=abc\n"}),
    error(
        "credentials", ".aws/credentials", {"demo/.aws/credentials": "aws_secret_access_key = a"}
    ),
    error("credentials", "id_rsa", {"demo/id_rsa": KEY}),
    error("credentials", "server.pem", {"demo/server.pem": KEY}),
    warning("credentials", ".netrc", {"demo/tests/.netrc": "machine a login b password c"}),
    sound("credentials", "certificates", {"demo/ca.pem": "-----BEGIN CERTIFICATE-----"}),
    sound("credentials", "no secret", {"demo/.env": "DEBUG=1\nTOKEN=\n", "demo/tests/a.key": KEY}),
    error("shadows-stdlib", "statistics", {"statistics.py": ""}),
    warning("shadows-stdlib", "tomllib", name="tomllib"),
    sound("shadows-stdlib", "inside the package", {"demo/json.py": ""}),
    sound("shadows-stdlib", "a removed module", {"cgi.py": ""}),
    warning("typed-marker", "py.typed", headers=TYPED),
    warning("typed-marker", "top level", {"py.typed": ""}),
    sound("typed-marker", "present", {"demo/py.typed": ""}, headers=TYPED),
    error("lfs-pointer", "model.bin", {"demo/model.bin": POINTER}),
    error("lfs-pointer", "model.bin", {"demo/model.bin": POINTER.replace("\n", "\r\n")}),
    warning("lfs-pointer", "a.bin", {"demo/tests/a.bin": POINTER}),
    sound("lfs-pointer", "a text about one", {"demo/lfs.txt": f"It looks like this:\n{POINTER}"}),
    error("shebang", "/home/me/.venv/bin/python3", **starting("#!/home/me/.venv/bin/python3 -u")),
    error("shebang", "python.exe", **starting("#!C:\\Program Files\\Python\\python.exe")),
    error("shebang", "CRLF", **starting("#!/usr/bin/env python3\r")),
    warning("shebang", "/usr/bin/python3", **starting("#!/usr/bin/python3")),
    error("shebang", "/usr/bin/python3", **starting("#!/usr/bin/python3\nimport demo")),
    sound("shebang", "rewritten on install", **starting("#!python\r")),
    sound("shebang", "from PATH", **starting("#!/usr/bin/env python3")),
    sound("shebang", "a module is not started", {"demo/a.py": "#!/home/me/bin/python\n"}),
    error("execute-bit", SCRIPT, {SCRIPT: "#!python\n"}),
    error("execute-bit", "bin/tool", {**TOOL, **init("run(HERE / 'bin' / 'tool')")}, tag=LINUX),
    warning("execute-bit", "bin/tool", TOOL, tag=LINUX),
    sound("execute-bit", "set", TOOL, tag=LINUX, executable=TOOL),
    sound("execute-bit", "set on first use", {**TOOL, **init("chmod('bin/tool')")}, tag=LINUX),
    sound("execute-bit", "a library", {"demo/liba.so": elf()}, tag=LINUX),
    sound("execute-bit", "Windows has none", {SCRIPT: "#!python\n"}, tag="py3-none-win_amd64"),
    warning("translations", "demo.po", TRANSLATED),
    sound("translations", "compiled", {**TRANSLATED, f"{GERMAN}.mo": ""}),
    sound("translations", "nothing translated", {f"{GERMAN}.po": 'msgid "Yes"\nmsgstr ""\n'}),
    sound("translations", "read as they are", {**TRANSLATED, **init("def f():\n    import polib")}),
]


@each_of(CASES)
def test_rule(case, tmp_path):
    case.check(tmp_path)


def test_each_rule_has_a_failing_and_a_passing_case():
    assert_covers(CASES, contents)
    assert_covers(CASES, files)


def test_a_secret_is_never_repeated(tmp_path):
    (finding,) = judge(make_wheel(tmp_path, {"demo/.pypirc": PYPIRC})).findings
    assert "example-value" not in repr(finding)
