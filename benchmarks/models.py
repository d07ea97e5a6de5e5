# SPDX-License-Identifier: Apache-2.0
"""Times realistic work as a ratio to TensorFlow on one core, and fails if a target is missed.

    python benchmarks/models.py [--tensorflow PYTHON] [--rounds N]

It needs Linux, the `xla` extra, and TensorFlow in this environment or in that of PYTHON. Each
library has a process of its own. They take turns, and the best time counts.
"""

import argparse
import functools
import importlib
import json
import os
import subprocess
import sys
import warnings

os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # Before a library counts the cores.

import model_workloads as models  # noqa: E402
import numpy as np  # noqa: E402
import workloads  # noqa: E402

TRACED = {
    "embedding": 1.0,
    "jacobian": 1.5,
    "elementwise": 1.0,
    "transformer": 1.2,
    "cnn": 1.3,
    "recurrent": 1.1,
}
TARGETS = {
    "numpy": {**TRACED, "row_update": 1.0, "gelu": 2.0, "top_k": 1.5},
    "xla": dict.fromkeys(TRACED, 1.2),
}
CHAIN_TARGET = 0.4  # With XLA, as a ratio to hand-written numpy.


def measure(library, backend):
    """For each workload, its best time and a checksum of its second result."""
    tf, found = importlib.import_module(library), {}
    warnings.filterwarnings("error", ".* runs on numpy, not XLA")
    trace = functools.partial(tf.function, jit_compile=backend == "xla")
    for name in TARGETS[backend]:
        work = getattr(models, name)(tf, trace)
        checksum = np.abs([np.asarray(work()) for _ in range(2)][-1]).mean()
        times = workloads.best_times({name: lambda work=work: np.asarray(work())}, seconds=0.5)
        found[name] = times[name], float(checksum)
    return found


def in_a_process(python, library, backend):
    command = [python, __file__, "--measure", library, backend]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def report(label, ours, baseline, target):
    ratio = ours / baseline
    verdict = "ok" if ratio <= target else "MISSED"
    print(f"{label:22}{ours * 1e3:12.3f}{baseline * 1e3:12.3f}{ratio:8.2f}{target:8}{verdict:>8}")
    return ratio <= target


def compare(backend, tensorflow, rounds):
    sides = [(sys.executable, "tensorlet"), (tensorflow, "tensorflow")]
    runs = [[in_a_process(*side, backend) for side in sides] for _ in range(rounds)]
    for name, target in TARGETS[backend].items():
        ours, theirs = np.min([[side[name] for side in run] for run in runs], axis=0)
        np.testing.assert_allclose(ours[1], theirs[1], rtol=1e-3, err_msg=name)
        yield report(f"{backend}: {name}", ours[0], theirs[0], target)


def chain():
    tf = importlib.import_module("tensorlet")
    compiled = workloads.tf_chain(tf, functools.partial(tf.function, jit_compile=True))
    np.testing.assert_allclose(compiled(), workloads.numpy_chain()(), rtol=1e-3)
    times = workloads.best_times({"xla": compiled, "numpy": workloads.numpy_chain()}, seconds=6)
    return report("xla: chain, to numpy", times["xla"], times["numpy"], CHAIN_TARGET)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tensorflow", default=sys.executable, metavar="PYTHON")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        print(json.dumps(measure(*options.measure)))
        return 0
    print(f"{'':22}{'ours, ms':>12}{'theirs, ms':>12}{'ratio':>8}{'target':>8}")
    passed = [
        x for backend in TARGETS for x in compare(backend, options.tensorflow, options.rounds)
    ]
    return 0 if all([*passed, chain()]) else 1


if __name__ == "__main__":
    sys.exit(main())
