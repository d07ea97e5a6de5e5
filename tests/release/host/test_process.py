# SPDX-License-Identifier: Apache-2.0
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from wheelgate.errors import Refusal
from wheelgate.host import process


def ended(pid):
    """Whether the process goes, given the moment that a kill takes to arrive."""
    deadline = time.monotonic() + 20
    while time.monotonic() < deadline:
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.01)
    return False


def test_input_output_and_status_come_back():
    done = process.run(["sh", "-c", "cat; echo late >&2; exit 3"], stdin=b"early\n")
    assert (done.text, done.output, done.ok) == ("early\n", "early\nlate\n", False)
    with pytest.raises(Refusal, match="the tool exited with status 3\nearly\nlate"):
        done.require("the tool")


def test_arguments_stay_text():
    assert process.run(["echo", "$(id); `id` *"]).text == "$(id); `id` *\n"


def test_environment_is_laid_over_ours(monkeypatch):
    monkeypatch.setenv("KEPT", "1")
    monkeypatch.setenv("DROPPED", "2")
    done = process.run(["sh", "-c", "echo $KEPT$DROPPED$NEW"], env={"DROPPED": None, "NEW": "3"})
    assert done.text == "13\n"


def test_a_missing_program_is_a_failure():
    done = process.run(["no-such-program"])
    assert not done.ok
    assert "could not be started" in done.failure("it")


def test_a_signal_is_named():
    assert "signal 11" in process.run(["sh", "-c", "kill -SEGV $$"]).outcome


def test_live_output_is_all_of_the_output():
    chunks = []
    done = process.run(["sh", "-c", "echo a; sleep 0.15; echo b"], on_output=chunks.append)
    assert b"".join(chunks) == done.stdout == b"a\nb\n"


def test_a_time_out_ends_the_whole_tree():
    done = process.run(["sh", "-c", "sleep 60 & echo $!; wait"], timeout=1)
    assert done.timed_out
    assert not done.ok
    assert ended(int(done.text))


@pytest.mark.slow
def test_a_daemon_that_left_the_group_is_ended_too():
    daemonise = (
        "import subprocess as s; print(s.Popen(['sleep', '60'], start_new_session=True).pid)"
    )
    done = process.run([sys.executable, "-c", daemonise])
    assert done.ok
    assert ended(int(done.text))


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_children_of_every_thread(number):
    program = """if True:
        import os
        from concurrent.futures import ThreadPoolExecutor
        from wheelgate.host import process
        child = ["sh", "-c", "echo $$; exec sleep 60"]
        with process.ending_children_on_signals(), ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda _: process.run(child, on_output=lambda b: os.write(1, b)), "abc"))
    """
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as parent:
        children = [int(parent.stdout.readline()) for _ in range(2)]
        os.kill(parent.pid, number)
        assert parent.stdout.read() == b""
    assert parent.returncode != 0
    assert all(map(ended, children))
