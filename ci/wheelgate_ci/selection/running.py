# SPDX-License-Identifier: Apache-2.0
"""`wheelgate tests run`: the one cell of this interpreter, with the tests' output in view."""

from __future__ import annotations

import argparse
import codecs
import re
import sys
from typing import TextIO

from wheelgate.config.settings import Settings
from wheelgate.host import console, interpreters, relay
from wheelgate.report.findings import Report
from wheelgate_ci.testing import green_runs, report, sharding
from wheelgate_ci.testing.building import built
from wheelgate_ci.testing.cell import Cell
from wheelgate_ci.testing.results import Results
from wheelgate_ci.testing.runner import Request, run_cell
from wheelgate_ci.testing.settings import TIMES, uses_pytest

_COLOUR = re.compile(r"(\x1b\[[\d;]*m)")


def run_here(args: argparse.Namespace, settings: Settings) -> Report:
    settings.project.require()
    stream = sys.stderr if args.format == "json" else sys.stdout
    in_colour = uses_pytest(settings) and console.paint("", "bold", stream)
    request = Request(settings, args.shard, [*["--color=yes"] * bool(in_colour), *args.arguments])
    interpreter = interpreters.current()
    with built(settings, interpreter) as wheels:
        console.say("installing the wheel and the test dependencies ...")
        with relay.suspended():
            run = run_cell(request, Cell.of(interpreter), interpreter, wheels, _Echo(stream))
    if run.done:
        console.say(run.done.stderr.decode(errors="replace"))
    verdict = report.conclude(run)
    green_runs.record(Request(settings, args.shard, args.arguments), verdict)
    verdict.report.fields["cells"] = [verdict.as_json]
    if args.record_times and run.results.times:
        sharding.record_times(settings, run.results.times)
        verdict.report.notes.append(f"Recorded the times in {settings[TIMES]}; commit that file.")
    return verdict.report


class _Echo:
    """Shows output as it arrives, with its colours and no other control codes."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def __call__(self, chunk: bytes, results: Results) -> None:
        for piece in _COLOUR.split(self._decoder.decode(chunk)):
            self._stream.write(piece if _COLOUR.fullmatch(piece) else console.printable(piece))
        self._stream.flush()
