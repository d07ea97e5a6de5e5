# SPDX-License-Identifier: Apache-2.0
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import tensorlet as tf

EXAMPLE = Path(__file__).parents[3] / "runtime/examples/data_parallel.py"


@pytest.mark.slow
def test_after_a_worker_is_killed_training_resumes_and_matches_one_process(tmp_path):
    command = [sys.executable, EXAMPLE, "--checkpoints", tmp_path, "--steps"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, "1000000"], **pipes) as first_run:
        try:
            worker = int(first_run.stdout.readline().split()[-1])
            first_loss = float(first_run.stdout.readline().removeprefix("step 10: loss"))
            os.kill(worker, signal.SIGKILL)
            _, complaint = first_run.communicate(timeout=120)
        finally:
            first_run.kill()
    assert first_run.returncode == 1
    assert re.search("error: .*task:1 .* is unavailable", complaint)

    saved_at = int(tf.train.load_variable(tmp_path, "optimizer/iterations"))
    output = subprocess.check_output([*command, str(saved_at + 20)], text=True, timeout=300)
    _, resumed, _, last_step, comparison = output.splitlines()
    assert resumed == f"resumed from step {saved_at}"
    assert float(last_step.split()[-1]) < first_loss / 2
    assert float(comparison.split()[-1]) < 1e-4
