# SPDX-License-Identifier: Apache-2.0
"""Trains a classifier on two worker processes, and checks the result against one process.

Each worker keeps a copy of the model and half of the data. A step computes a gradient on each,
averages them with an all-reduce, and applies the average on each. If a worker dies, run it again
with the same --checkpoints, and it goes on from the last one.
"""

from __future__ import annotations

import argparse
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

import tensorlet as tf

CLASSES = 10
SAVE_EVERY = 10
TOLERANCE = 1e-4


def make_data(examples: int = 512, features: int = 64) -> tuple[Any, Any]:
    """Noisy points around one centre per class."""
    random = np.random.default_rng(0)
    labels = random.integers(CLASSES, size=examples)
    centres = random.normal(scale=0.4, size=(CLASSES, features))
    return (centres[labels] + random.normal(size=(examples, features))).astype("float32"), labels


class Replica(tf.Module):
    """A perceptron with its optimizer and its share of the data, all on one device."""

    def __init__(self, device: str, points: Any, labels: Any, hidden: int) -> None:
        super().__init__()
        random = np.random.default_rng(1)
        shapes = [(points.shape[1], hidden), (hidden, CLASSES)]
        initial = [random.normal(scale=shape[0] ** -0.5, size=shape) for shape in shapes]
        self.sizes = [array.size for array in initial]
        with tf.device(device):
            self.points, self.labels = tf.constant(points), tf.constant(labels)
            self.weights = [tf.Variable(array.astype("float32")) for array in initial]
            self.optimizer = tf.optimizers.SGD(learning_rate=0.1, momentum=0.9)

    def loss(self) -> tf.Tensor:
        logits = tf.tanh(self.points @ self.weights[0]) @ self.weights[1]
        return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(self.labels, logits))

    @tf.function
    def gradient(self) -> tf.Tensor:
        """All of the gradients in one vector, so that a step needs one all-reduce."""
        with tf.GradientTape() as tape:
            loss = self.loss()
        return tf.concat([tf.reshape(each, [-1]) for each in tape.gradient(loss, self.weights)], 0)

    @tf.function
    def apply(self, gradient: tf.Tensor) -> None:
        parts = zip(tf.split(gradient, self.sizes), self.weights)
        self.optimizer.apply_gradients([(tf.reshape(part, w.shape), w) for part, w in parts])


class Trainer:
    """One replica per device. The devices must divide the examples evenly."""

    def __init__(self, devices: Sequence[str], data: tuple[Any, Any], hidden: int = 128) -> None:
        shares = zip(devices, np.split(data[0], len(devices)), np.split(data[1], len(devices)))
        self.replicas = [Replica(*share, hidden) for share in shares]
        # A call to a worker blocks, so each gets a thread.
        self._map: Any = ThreadPoolExecutor(len(devices)).map if len(devices) > 1 else map

    def step(self) -> None:
        gradients = list(self._map(lambda replica: replica.gradient(), self.replicas))
        averages = tf.cluster.all_reduce(gradients, "mean") if len(gradients) > 1 else gradients
        list(self._map(lambda replica, average: replica.apply(average), self.replicas, averages))

    def train(self, steps: int, directory: str) -> None:
        first = self.replicas[0]
        manager = tf.train.CheckpointManager(tf.train.Checkpoint(first), directory, max_to_keep=2)
        if manager.restore_or_initialize():
            for replica in self.replicas[1:]:  # Replicas are alike, so one is saved for all.
                tf.train.Checkpoint(replica).restore(manager.latest_checkpoint)
            print(f"resumed from step {int(first.optimizer.iterations)}")
        for step in range(int(first.optimizer.iterations) + 1, steps + 1):
            self.step()
            if step % SAVE_EVERY == 0 or step == steps:
                manager.save(step)
                loss = np.mean([float(replica.loss()) for replica in self.replicas])
                print(f"step {step}: loss {loss:.4f}", flush=True)


def distance_from_one_process(trainer: Trainer, data: tuple[Any, Any]) -> float:
    """The largest difference between any replica's weights and those trained in this process."""
    alone = Trainer(["/CPU:0"], data)
    for _ in range(int(trainer.replicas[0].optimizer.iterations)):
        alone.step()
    differences = [
        np.abs(weight.numpy() - expected.numpy()).max()
        for replica in trainer.replicas
        for weight, expected in zip(replica.weights, alone.replicas[0].weights)
    ]
    return float(np.max(differences))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=50)
    parser.add_argument("--checkpoints", help="a directory or URL (default: a temporary one)")
    options = parser.parse_args()
    data = make_data()
    with tf.cluster.LocalWorkers(2) as workers, tempfile.TemporaryDirectory() as temporary:
        print("worker processes:", *(process.pid for process in workers.processes), flush=True)
        try:
            trainer = Trainer(tf.config.experimental_connect_to_cluster(workers.cluster), data)
            trainer.train(options.steps, options.checkpoints or temporary)
            distance = distance_from_one_process(trainer, data)
        except tf.errors.UnavailableError as error:
            print(f"error: {error}", file=sys.stderr)
            return 1
    print(f"largest difference from one process: {distance:.1e}")
    return 0 if distance < TOLERANCE else 1


if __name__ == "__main__":
    sys.exit(main())
