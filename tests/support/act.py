# SPDX-License-Identifier: Apache-2.0
"""Runs workflows with act, in a network namespace that has only loopback.

Stand-ins replace just what needs GitHub or Docker: artifacts, `gh`, and PyPA's upload action.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import yaml

from support.repos import write
from wheelgate_ci.workflows.steps import PINS

OPTIONS = """
    -P self-hosted=-self-hosted -P ubuntu-24.04=-self-hosted -P ubuntu-24.04-arm=-self-hosted
    --action-offline-mode --no-cache-server --cache-server-addr 127.0.0.1
    --artifact-server-addr 127.0.0.1 --container-daemon-socket - --env GITHUB_REPOSITORY=acme/demo
""".split()  # noqa: SIM905
INPUTS = {
    "actions/upload-artifact": ["name", "path", "if-no-files-found"],
    "actions/download-artifact": ["artifact-ids", "pattern", "merge-multiple", "path"],
    "pypa/gh-action-pypi-publish": ["repository-url", "user", "password", "attestations"],
}
STAND_INS = [sys.executable, str(Path(__file__).with_name("act_stand_ins.py"))]


class Runner:
    """One repository's runs. `state` holds what GitHub would keep between their jobs."""

    def __init__(self, project, state, around=()):
        """`around` is a command that starts servers in the namespace, and then runs the rest."""
        self.project, self.state, self.around = project, state, around
        #: Each job's result and outputs, from the last run.
        self.jobs = {}
        self.output = ""
        for name, inputs in INPUTS.items():
            write(state, {f"actions/{name}/action.yml": _action(name, inputs)})
        write(state, {"bin/gh": f'#!/bin/sh\nexec {" ".join(STAND_INS)} gh "$@"\n'})
        (state / "bin/gh").chmod(0o755)

    @property
    def results(self):
        return {name: job["result"] for name, job in self.jobs.items()}

    def run(self, name, event, payload, *options):
        """Returns whether the run passed."""
        self._workflow = yaml.safe_load((self.project / ".github/workflows" / name).read_text())
        write(self.state, {"event.json": json.dumps(payload)})
        self._options = [event, "--eventpath", self.state / "event.json", *options]
        return self._act(self._workflow["jobs"])

    def rerun_failed_jobs(self):
        """As on GitHub, the jobs that passed do not run again, and keep their outputs."""
        passed = {name: job for name, job in self.jobs.items() if job["result"] == "success"}
        kept = {
            name: _job({"run": "true"}, outputs=job["outputs"] or {})
            for name, job in passed.items()
        }
        return self._act({**self._workflow["jobs"], **kept})

    def _act(self, jobs):
        record = {
            "run": 'echo "$JOBS" >"$STATE/jobs.json"',
            "env": {"JOBS": "${{ toJSON(needs) }}"},
        }
        recorder = _job(record, needs=list(jobs), **{"if": "always()"})
        workflow = {**self._workflow, "jobs": {**jobs, "recorder": recorder}}
        workflow["on"] = workflow.pop(True)  # YAML 1.1 reads `on` as a boolean.
        write(self.state, {"workflow.yml": yaml.safe_dump(workflow), "jobs.json": "{}"})
        command = ["act", *self._options, "-W", self.state / "workflow.yml", *OPTIONS]
        for name in INPUTS:
            folder = self.state / "actions" / name
            command += ["--local-repository", f"{name}@{PINS[name][0]}={folder}"]
        # act dials a public address when it starts.
        isolated = ["unshare", "--map-root-user", "--net", "sh", "-c"]
        done = subprocess.run(
            [*isolated, 'ip link set lo up && exec "$@"', "sh", *self.around, *command],
            cwd=self.project,
            env={
                **os.environ,
                "ACT_DISABLE_VERSION_CHECK": "1",
                "PATH": f"{self.state / 'bin'}{os.pathsep}{os.environ['PATH']}",
                "STATE": str(self.state),
                "XDG_CACHE_HOME": str(self.state / "cache"),
                "XDG_CONFIG_HOME": str(self.state / "config"),
            },
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=1500,
        )
        self.output = done.stdout
        self.jobs = json.loads((self.state / "jobs.json").read_text())
        return done.returncode == 0


def _job(step, **keys):
    return {"runs-on": "ubuntu-24.04", **keys, "steps": [step]}


def _action(name, inputs):
    step = {
        "id": "run",
        "run": " ".join([*STAND_INS, name.partition("/")[2]]),
        "shell": "bash",
        "env": {"INPUTS": "${{ toJSON(inputs) }}"},
    }
    return yaml.safe_dump(
        {
            "inputs": {each: {"default": ""} for each in inputs},
            "outputs": {"artifact-id": {"value": "${{ steps.run.outputs.artifact-id }}"}},
            "runs": {"using": "composite", "steps": [step]},
        }
    )
