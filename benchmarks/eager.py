# SPDX-License-Identifier: Apache-2.0
"""Times eager tensorlet as a ratio to hand-written numpy, and fails if a target is missed.

    python benchmarks/eager.py [--alone]

autograd, torch and TensorFlow run beside it where they are installed, unless `--alone` is given.
Every library gets one thread, so that idle thread pools do not spin through each other's turns.
"""

import importlib
import importlib.util
import os
import subprocess
import sys
import tempfile
import time

for pool in ("OPENBLAS", "OMP", "MKL"):
    os.environ[f"{pool}_NUM_THREADS"] = "1"
os.environ.update(TF_NUM_INTRAOP_THREADS="1", TF_NUM_INTEROP_THREADS="1", TF_CPP_MIN_LOG_LEVEL="3")

import numpy as np  # noqa: E402
import workloads as work  # noqa: E402

TARGETS = {
    "add of 16 elements": 4,
    "gradient of a 100-op chain": 5,
    "SGD step, MLP 64-128-10": 2.5,
    "SGD step, MLP 784-512-512-10": 1.3,
}
COLD_START_TARGET = 1.5
FIRST_GRADIENT = """
import tensorlet as tf
x = tf.Variable(3.0)
with tf.GradientTape() as tape:
    y = x * x
assert float(tape.gradient(y, x)) == 6
"""


def calls_of(name):
    """One call for each of the targets."""
    sizes = (work.SMALL_MLP, work.LARGE_MLP)
    if name == "numpy":
        return [work.add(np.array), work.numpy_chain(), *(work.numpy_mlp(*s) for s in sizes)]
    library = importlib.import_module(name)
    if name == "autograd":
        importlib.import_module("autograd.numpy")
        x, y, _ = work.vectors()
        first = [lambda: library.numpy.add(x, y), work.autograd_chain(library)]
        return first + [work.autograd_mlp(library, *s) for s in sizes]
    if name == "torch":
        first = [work.add(library.tensor), work.torch_chain(library)]
        return first + [work.torch_mlp(library, *s) for s in sizes]
    first = [work.add(library.constant), work.tf_chain(library)]
    return first + [work.tf_mlp(library, *s) for s in sizes]


def check_same_work(calls):
    for _ in range(3):
        results = [
            np.array(call().tolist() if name == "torch" else call()) for name, call in calls.items()
        ]
        for result in results[1:]:
            np.testing.assert_allclose(result, results[0], rtol=1e-3)


def cold_start():
    """numpy's seconds, and ours as a ratio. Medians of pairs: a best time needs a lucky lull."""
    with tempfile.TemporaryDirectory() as cache:
        # Both start from compiled bytecode, as they do once installed.
        env = {**os.environ, "PYTHONPYCACHEPREFIX": cache, "PYTHONDONTWRITEBYTECODE": ""}
        times = []
        for program in ["import numpy", FIRST_GRADIENT] * 31:
            started = time.perf_counter()
            subprocess.run([sys.executable, "-c", program], env=env, check=True)
            times.append(time.perf_counter() - started)
    baseline, ours = np.reshape(times, (-1, 2)).T
    return np.median(baseline), np.median(ours / baseline)


def tape_seconds(ops):
    """Processor time to record and differentiate a tape of this length."""
    tf = importlib.import_module("tensorlet")
    started = time.process_time()
    x = y = tf.Variable([1.0])
    with tf.GradientTape() as tape:
        for _ in range(ops):
            y = -y
    assert tape.gradient(y, x) == 1
    return time.process_time() - started


def report(label, baseline, ratios, target):
    verdict = "ok" if ratios[0] <= target else "MISSED"
    columns = "".join(f"{ratio:12.2f}" for ratio in ratios)
    print(f"{label:30}{baseline * 1e6:12.1f}{target:8}{verdict:>8}{columns}", flush=True)
    return ratios[0] <= target


def main():
    rivals = [] if "--alone" in sys.argv else ["autograd", "torch", "tensorflow"]
    names = ["tensorlet", *filter(importlib.util.find_spec, rivals)]
    by_library = {name: calls_of(name) for name in ["numpy", *names]}
    print(f"Python {sys.version.split()[0]}, numpy {np.__version__}")
    print(f"{'':30}{'numpy, us':>12}{'target':>8}{'':8}" + "".join(f"{n:>12}" for n in names))
    passed = []
    for index, (label, target) in enumerate(TARGETS.items()):
        calls = {name: each[index] for name, each in by_library.items()}
        check_same_work(calls)
        times = work.best_times(calls, seconds=3 * len(calls))
        passed.append(
            report(label, times["numpy"], [times[n] / times["numpy"] for n in names], target)
        )
    baseline, ratio = cold_start()
    passed.append(report("cold start to a gradient", baseline, [ratio], COLD_START_TARGET))
    print(f"a tape of a million ops, recorded and differentiated: {tape_seconds(10**6):.1f} s")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
