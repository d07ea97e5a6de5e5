# SPDX-License-Identifier: Apache-2.0
"""Times `tf.function` as a ratio to hand-written numpy, and fails if a target is missed.

    python benchmarks/graph.py [--alone]

TensorFlow runs beside it where it is installed, unless `--alone` is given.
"""

import gc
import importlib
import importlib.util
import sys
import time

import eager  # Before numpy, since it gives every library one thread.
import numpy as np
import workloads as work

import tensorlet as tf

TARGETS = {
    "gradient of a 100-op chain": 1.1,
    "SGD step, MLP 64-128-10": 1.3,
    "SGD step, MLP 784-512-512-10": 1.1,
}
GROWTH_TARGET = 1.5  # The cost of a node among 100,000, to that of a node among 10,000.


def calls_of(name):
    sizes = (work.SMALL_MLP, work.LARGE_MLP)
    if name == "numpy":
        return [work.numpy_chain(), *(work.numpy_mlp(*size) for size in sizes)]
    library = importlib.import_module(name)
    steps = [work.tf_mlp(library, *size, library.function) for size in sizes]
    return [work.tf_chain(library, library.function), *steps]


def cost_per_node(count):
    """CPU seconds for each node: to trace, and to optimize, compile and run once."""

    def chain(x, a):
        for _ in range(count // 2):
            x = tf.sin(x * a)
        return x

    function, x = tf.function(chain), tf.ones([16])
    gc.collect()
    started = time.process_time()
    function.get_concrete_function(x, x)
    traced = time.process_time()
    function(x, x)
    return np.array([traced - started, time.process_time() - traced]) / count


def growth():
    # Ten small graphs take as long as one large one, so load on the machine falls on both alike.
    rounds = [
        [np.mean([cost_per_node(10_000) for _ in range(10)], axis=0), cost_per_node(100_000)]
        for _ in range(5)
    ]
    small, large = np.median(rounds, axis=0)
    print(f"\n{'us per node':30}{'of 10,000':>12}{'target':>8}{'':8}{'of 100,000, as a ratio':>24}")
    return [
        eager.report(label, few, [many / few], GROWTH_TARGET)
        for label, few, many in zip(["tracing", "compiling"], small, large)
    ]


def main():
    rivals = [] if "--alone" in sys.argv else ["tensorflow"]
    names = ["tensorlet", *filter(importlib.util.find_spec, rivals)]
    by_library = {name: calls_of(name) for name in ["numpy", *names]}
    print(f"Python {sys.version.split()[0]}, numpy {np.__version__}")
    print(f"{'':30}{'numpy, us':>12}{'target':>8}{'':8}" + "".join(f"{n:>12}" for n in names))
    passed = []
    for index, (label, target) in enumerate(TARGETS.items()):
        calls = {name: each[index] for name, each in by_library.items()}
        eager.check_same_work(calls)
        times = work.best_times(calls, seconds=3 * len(calls))
        ratios = [times[name] / times["numpy"] for name in names]
        passed.append(eager.report(label, times["numpy"], ratios, target))
    return 0 if all([*passed, *growth()]) else 1


if __name__ == "__main__":
    sys.exit(main())
