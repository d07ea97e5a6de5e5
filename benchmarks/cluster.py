# SPDX-License-Identifier: Apache-2.0
"""The cost of a data-parallel step on two workers, beside the same step in one process."""

from __future__ import annotations

import os
import runpy
import timeit
from collections.abc import Callable
from pathlib import Path

# One BLAS thread per process, or one process would take the cores that the workers share.
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")

import tensorlet as tf

EXAMPLE = runpy.run_path(str(Path(__file__).parents[1] / "runtime/examples/data_parallel.py"))
ROUNDS = 15
SIZES = [(512, 64, 128), (16_384, 784, 512)]  # Examples, features, hidden units.


def compare(work: str, alone: Callable[[], object], spread: Callable[[], object], n: int) -> None:
    """Prints the best of several interleaved rounds, which leaves out the one that traces."""
    rounds = [[timeit.timeit(each, number=n) for each in (alone, spread)] for _ in range(ROUNDS)]
    one, two = (min(seconds) / n * 1000 for seconds in zip(*rounds))
    print(f"| {work} | {one:.3g} ms | {two:.3g} ms | {two / one:.3g} |", flush=True)


def main() -> None:
    print("| work | one process | on workers | ratio |\n| --- | --- | --- | --- |")
    with tf.cluster.LocalWorkers(2) as workers:
        devices = tf.cluster.connect(workers.cluster)
        local = tf.ones([16])
        [remote] = tf.cluster.broadcast(local, devices[:1])
        compare("add of 16 elements", lambda: local + local, lambda: remote + remote, 20)
        for examples, features, hidden in SIZES:
            data = EXAMPLE["make_data"](examples, features)
            alone, spread = (EXAMPLE["Trainer"](on, data, hidden) for on in (["/CPU:0"], devices))
            work = f"step, MLP {features}-{hidden}-10, batch {examples}"
            compare(work, alone.step, spread.step, n=max(1, 2048 // examples))


if __name__ == "__main__":
    main()
