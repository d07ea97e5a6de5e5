# SPDX-License-Identifier: Apache-2.0
"""Loads targets in an environment, many to a process, and away from all that is the user's."""

from __future__ import annotations

import ast
import os
import re
import tempfile
from collections.abc import Hashable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wheelgate.gate.policy import Policy
from wheelgate.gate.trials.results import Attempt, Ending, Failure, Frame, Raised, Target
from wheelgate.host import process
from wheelgate.host.environments import Environment
from wheelgate.host.process import Completed
from wheelgate.host.variables import HARMLESS
from wheelgate.scanning.imports import lineage

_PROBE = Path(__file__).with_name("probe.py")
_HOME = ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA")
_TEMPORARY = ("TMPDIR", "TEMP", "TMP")
# Windows reports a crash as an exit status from here up.
_WINDOWS_EXCEPTION = 0xC0000000
_FRAMES_SHOWN, _OUTPUT_LINES_SHOWN = 3, 10


@dataclass(frozen=True)
class Importer:
    environment: Environment
    policy: Policy
    #: An emulator's command, to put before Python's.
    launcher: Sequence[str] = ()
    #: How many times longer than `wheel.timeout` an import may take. Emulated code is slow.
    slowdown: int = 1

    def run(self, targets: Sequence[Target], known: Sequence[Attempt] = ()) -> list[Attempt]:
        """An attempt for each target, in the same order. Those in `known` are not repeated."""
        attempts = {each.target: each for each in known}
        essential = [each for each in targets if each.essential and each not in attempts]
        # The first one leaves bytecode, which the others would otherwise each compile.
        attempts.update((each, self._alone(each)) for each in essential[:1])
        with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
            attempts.update(zip(essential[1:], pool.map(self._alone, essential[1:])))
        confirmed: set[Hashable] = set()
        while pending := _pending(targets, attempts):
            attempts.update((each.target, each) for each in self._together(pending, confirmed))
        return [attempts[each] for each in targets]

    def _together(self, targets: Sequence[Target], confirmed: set[Hashable]) -> Iterator[Attempt]:
        """Try as many targets as one process lives through, and at least the first.

        A failure may be the doing of an earlier import, or of the time that those took. So each
        new cause has to show itself again in a process of its own.
        """
        for position, attempt in enumerate(self._launch(targets)):
            if position and attempt.failure and _is_doubtful(attempt, confirmed):
                attempt = self._alone(attempt.target)
            if attempt.failure and attempt.failure.errors:
                confirmed.add(attempt.failure.cause)
            yield attempt

    def _alone(self, target: Target) -> Attempt:
        return self._launch([target])[0]

    def _launch(self, targets: Sequence[Target]) -> list[Attempt]:
        folder = Path(tempfile.mkdtemp(dir=self.environment.root.parent))
        plan, results = folder.with_suffix(".plan"), folder.with_suffix(".results")
        plan.write_text("".join(f"{each.kind} {each.name}\n" for each in targets), "utf-8")
        results.touch()
        more = f" and {len(targets) - 1} more" if len(targets) > 1 else ""
        done = process.run(
            # -I keeps the working folder, the probe's folder and PYTHONPATH off sys.path.
            [*self.launcher, self.environment.python, "-I", _PROBE, plan, results],
            cwd=folder,
            env=self._variables(targets[0], folder),
            timeout=self.policy.timeout * self.slowdown,
            step=f"{targets[0]}{more}",
        )
        reports = list(_reports(results))[: len(targets)]
        printed = done.output.strip().splitlines()[-_OUTPUT_LINES_SHOWN:] if not more else []
        attempts = [
            self._attempt(target, report, printed)
            for target, report in zip(targets, reports)
            if "skipped" not in report
        ]
        if len(reports) < len(targets):
            early = "the process ended before it had finished, and" if done.ok else "the process"
            attempts.append(Attempt(targets[len(reports)], self._ended(done, early)))
        elif not (done.ok or more or attempts[0].failure):
            attempts = [Attempt(targets[0], self._ended(done, "on its way out, Python"))]
        return attempts

    def _variables(self, target: Target, folder: Path) -> dict[str, str | None]:
        activated = self.environment.variables
        scratch = dict.fromkeys(_TEMPORARY, str(folder))
        if target.kind == "smoke":
            # The user wrote this script, and may mean it to reach a service.
            return {**activated, **scratch, **self.policy.environment}
        home = self.environment.root.with_name("home")
        home.mkdir(exist_ok=True)
        return {
            **{name: None for name in os.environ if not HARMLESS.fullmatch(name)},
            **{name: activated[name] for name in ("PATH", "VIRTUAL_ENV")},
            **dict.fromkeys(_HOME, str(home)),
            **scratch,
            **self.policy.environment,
        }

    def _attempt(self, target: Target, report: dict[str, Any], printed: list[str]) -> Attempt:
        if "errors" not in report:
            return Attempt(target, None, report["absent"])
        errors = [self._raised(each) for each in report["errors"]]
        lines = [errors[0].message]
        for frame in [each for each in errors[0].frames if each.is_installed][-_FRAMES_SHOWN:]:
            lines.append(f"  {frame.path}:{frame.line}: {frame.code}".rstrip(": "))
        if errors[-1].message not in lines[0]:
            lines.append(f"after {errors[-1].message}")
        return Attempt(target, Failure(self._relative("\n".join([*lines, *printed])), errors))

    def _raised(self, error: dict[str, Any]) -> Raised:
        frames = [
            Frame(module, self._relative(path).replace(os.sep, "/"), line or 0, function, code)
            for module, path, line, function, code in error["frames"]
        ]
        path = self._relative(
            os.path.normpath(error["path"]) if error["path"] else "", "./"
        ).replace(os.sep, "/")
        return Raised(error["types"], self._relative(error["message"]), error["name"], path, frames)

    def _ended(self, done: Completed, subject: str) -> Failure:
        status = done.returncode or 0
        crashed = status < 0 or status >= _WINDOWS_EXCEPTION
        ending: Ending = "hang" if done.timed_out else "crash" if crashed else "exit"
        # faulthandler ends with a line of every extension that was loaded.
        text = re.sub(r"\n+Extension modules: .*", "", done.failure(subject, lines=200))
        lines = [each for each in text.splitlines() if "importlib._bootstrap" not in each]
        lines = [each for each in lines if each.strip() and str(_PROBE) not in each]
        shown = "\n".join([lines[0], *lines[1:][-_OUTPUT_LINES_SHOWN:]])
        return Failure(self._relative(shown), ending=ending)

    def _relative(self, text: str, prefix: str = "") -> str:
        """`text` without the environment's temporary path, which differs in each trial."""
        root = re.escape(str(self.environment.root))
        return re.sub(rf"{root}[/\\]([Ll]ib\S*?site-packages[/\\])?", prefix, text)


def _reports(results: Path) -> Iterator[dict[str, Any]]:
    """The probe's lines, up to the first that is out of order or was cut short."""
    for index, line in enumerate(results.read_text("ascii", "replace").splitlines()):
        try:
            report = ast.literal_eval(line)
        except (SyntaxError, ValueError):
            return
        if not isinstance(report, dict) or report.get("index") != index:
            return
        yield report


def _is_doubtful(attempt: Attempt, confirmed: set[Hashable]) -> bool:
    """Whether an earlier import may have caused the failure. None can take a library away."""
    failure = attempt.failure
    assert failure
    top = failure.missing.partition(".")[0]
    lacks_library = top and top != attempt.target.module.partition(".")[0]
    return not lacks_library and failure.cause not in confirmed


def _pending(targets: Sequence[Target], attempts: dict[Target, Attempt]) -> list[Target]:
    """The targets that are left. One in a package that failed is given that failure instead."""
    failed = {t.name: each.failure for t, each in attempts.items() if t.kind == "module"}
    for target in targets:
        failure = next(filter(None, map(failed.get, lineage(target.module))), None)
        if failure and target not in attempts:
            attempts[target] = Attempt(target, failure)
    return [each for each in targets if each not in attempts]
