# SPDX-License-Identifier: Apache-2.0
"""Serves the fake GitHub for the length of one command, wherever that command runs.

    python -m support.github_process STATE COMMAND...

STATE is a JSON file with a `clone_url` and `pulls`, which are shown as approved and green. Their
`labels` are added to it at the end. COMMAND is act, and gets the options that lead it to the fake.
"""

import json
import subprocess
import sys
from pathlib import Path

from support.github import FakeGitHub
from support.rest import TOKEN


def main(state, *command):
    scene = json.loads(Path(state).read_text())
    with FakeGitHub(scene["clone_url"]) as hub:
        for pull in scene["pulls"]:
            hub.open(**pull)
            hub.review(pull["number"], "olga")
            hub.run_workflow(pull["head"], "CI", "success", {"tests": "success"})
        options = [f"--env=GITHUB_API_URL={hub.url}", f"--secret=GITHUB_TOKEN={TOKEN}"]
        status = subprocess.run([*command, *options]).returncode
        labels = {number: hub.names(number, "labels") for number in hub.pulls}
    Path(state).write_text(json.dumps({**scene, "labels": labels}))
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
