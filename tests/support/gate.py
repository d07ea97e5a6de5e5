# SPDX-License-Identifier: Apache-2.0
"""Tables of wheels, each with the one finding that the gate must make of it, or none."""

from concurrent.futures import Future
from dataclasses import dataclass, field

import pytest

from support.cli import wheelgate
from support.wheels import make_wheel
from wheelgate.dist.wheel import Wheel
from wheelgate.gate import rules
from wheelgate.gate.code.language import Lint
from wheelgate.gate.code.program import Program
from wheelgate.gate.rules.sets import FOUNDATIONS, Code


@dataclass
class Case:
    rule: str
    #: None where the wheel comes close to breaking the rule, and is sound.
    severity: str
    #: What the finding names; for a sound wheel, why it is sound.
    text: str
    files: dict = None
    #: For `make_wheel`, but for `edit`, which changes the file's bytes, and `rename`.
    options: dict = field(default_factory=dict)

    def write(self, folder):
        options = dict(self.options)
        edit, rename = options.pop("edit", bytes), options.pop("rename", None)
        path = make_wheel(folder, self.files, **options)
        path.write_bytes(edit(path.read_bytes()))
        return path.rename(folder / rename) if rename else path

    def check(self, folder, ruff=False):
        findings = judge(self.write(folder), ruff).findings
        if not self.severity:
            assert findings == [], findings
            return
        own = [each for each in findings if each.rule == self.rule]
        assert {each.severity for each in own} == {self.severity}, findings
        assert any(self.text in f"{each.path} {each.message}" for each in own), own
        assert not any("crashed" in each.message for each in findings)


def error(rule, text, files=None, **options):
    return Case(rule, "error", text, files, options)


def warning(rule, text, files=None, **options):
    return Case(rule, "warning", text, files, options)


def sound(rule, why, files=None, **options):
    return Case(rule, None, why, files, options)


def each_of(cases):
    ids = [f"{case.rule} {case.severity or 'passes'}: {case.text}" for case in cases]
    return pytest.mark.parametrize("case", cases, ids=ids)


def assert_covers(cases, module):
    """Each rule of a module has a failing case and a passing one."""
    own = [rule for rule in (*rules.WHEEL, *rules.CODE) if rule.check.__module__ == module.__name__]
    assert own
    for rule in own:
        assert {bool(c.severity) for c in cases if c.rule == rule.name} == {True, False}, rule.name


def judge(path, ruff=False):
    """The static rules on one wheel. Most need no ruff, and are quicker without."""
    wheel = Wheel(path)
    report = rules.WHEEL.run(wheel)
    if not any(each.rule in FOUNDATIONS for each in report.errors):
        program, linting = Program(wheel), Future()
        linting.set_result(Lint.of(program) if ruff else Lint())
        report.extend(rules.CODE.run(Code(wheel, program, linting, None)))
    return report


def verify(*args, cwd):
    return wheelgate("verify", *args, "--format", "json", cwd=cwd)


def messages(result, rule):
    return "\n".join(each["message"] for each in result.json["findings"] if each["rule"] == rule)


def init(source):
    return {"demo/__init__.py": source}
