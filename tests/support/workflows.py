# SPDX-License-Identifier: Apache-2.0
"""Generates a project's workflows, and runs single steps of them."""

import os
import subprocess
import sys

import yaml

from support.cli import wheelgate
from support.repos import write

PROJECT = '[project]\nname = "demo"\nversion = "1"\n'


def generate(root, settings="", project=PROJECT):
    write(root, {"pyproject.toml": project + settings})
    result = wheelgate("workflows", cwd=root)
    assert result.status == 0, result.output
    return {path.stem: yaml.safe_load(path.read_text()) for path in root.glob(".github/*/*.yml")}


def step_named(job, start):
    return next(step for step in job["steps"] if step.get("name", "").startswith(start))


def run_step(step, cwd=None, **variables):
    is_python = step.get("shell") == "python"
    shell = [sys.executable, "-c"] if is_python else ["bash", "-eo", "pipefail", "-c"]
    env = {**os.environ, **variables}
    return subprocess.run([*shell, step["run"]], cwd=cwd, env=env, capture_output=True, text=True)
