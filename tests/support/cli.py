# SPDX-License-Identifier: Apache-2.0
"""Calls the command line in this process."""

import io
import json
import os
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass

from wheelgate.cli.main import main


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str

    @property
    def output(self):
        return self.stdout + self.stderr

    @property
    def json(self):
        return json.loads(self.stdout)

    @property
    def rules(self):
        """The rules that have findings, from `--format json`."""
        return {finding["rule"] for finding in self.json["findings"]}


def wheelgate(*args, cwd):
    stdout, stderr = io.StringIO(), io.StringIO()
    before = os.getcwd()
    os.chdir(cwd)
    try:
        with redirect_stdout(stdout), redirect_stderr(stderr):
            status = main([str(arg) for arg in args])
    finally:
        os.chdir(before)
    return Result(status, stdout.getvalue(), stderr.getvalue())
