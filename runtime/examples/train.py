# SPDX-License-Identifier: Apache-2.0
"""Trains a small network to tell three interleaved spirals apart, and fails unless it learns."""

import sys

import numpy as np

import tensorlet as tf

CLASSES = 3
REQUIRED_ACCURACY = 0.95


def spirals(points, seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(CLASSES, size=points)
    radius = rng.uniform(0.1, 1.0, points)
    angle = 2 * np.pi * labels / CLASSES + 4 * radius + rng.normal(0, 0.1, points)
    features = np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1)
    return tf.constant(features, tf.float32), tf.constant(labels, tf.int64)


class Dense(tf.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.weights = tf.Variable(tf.random.normal([inputs, outputs], stddev=inputs**-0.5))
        self.bias = tf.Variable(tf.zeros([outputs]))

    def __call__(self, x):
        return x @ self.weights + self.bias


class Classifier(tf.Module):
    def __init__(self):
        super().__init__()
        self.hidden = Dense(2, 48)
        self.output = Dense(48, CLASSES)

    def __call__(self, x):
        return self.output(tf.nn.relu(self.hidden(x)))


def main():
    tf.random.set_seed(0)
    model = Classifier()
    optimizer = tf.optimizers.Adam(0.03)
    features, labels = spirals(300, seed=1)
    for step in range(201):
        with tf.GradientTape() as tape:
            losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, model(features))
            loss = tf.reduce_mean(losses)
        variables = model.trainable_variables
        optimizer.apply_gradients(zip(tape.gradient(loss, variables), variables))
        if step % 50 == 0:
            print(f"step {step:3}  loss {loss:.4f}")

    features, labels = spirals(300, seed=2)
    is_right = tf.argmax(model(features), axis=1) == labels
    accuracy = float(tf.reduce_mean(tf.cast(is_right, tf.float32)))
    print(f"accuracy on unseen points: {accuracy:.1%}")
    if accuracy < REQUIRED_ACCURACY:
        sys.exit(f"the model did not learn: it needs {REQUIRED_ACCURACY:.0%}")


if __name__ == "__main__":
    main()
