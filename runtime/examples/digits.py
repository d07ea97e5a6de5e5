# SPDX-License-Identifier: Apache-2.0
"""Trains a small convolutional network on scikit-learn's 8x8 digits, and fails below 95%."""

import sys

import numpy as np
from sklearn.datasets import load_digits

import tensorlet as tf

EPOCHS = 8
BATCH_SIZE = 32
HELD_OUT = 360
REQUIRED_ACCURACY = 0.95


def weights(*shape):
    """Scaled so that a ReLU layer keeps the size of its input."""
    inputs = np.prod(shape[:-1])
    return tf.Variable(tf.random.truncated_normal(shape, stddev=np.sqrt(2 / inputs)))


class ConvBlock(tf.Module):
    """Halves an image's height and width."""

    def __init__(self, in_channels, out_channels):
        super().__init__()
        self.filters = weights(3, 3, in_channels, out_channels)
        self.bias = tf.Variable(tf.zeros([out_channels]))

    def __call__(self, images):
        features = tf.nn.bias_add(tf.nn.conv2d(images, self.filters, 1, "SAME"), self.bias)
        return tf.nn.max_pool2d(tf.nn.relu(features), ksize=2, strides=2, padding="VALID")


class DigitReader(tf.Module):
    def __init__(self):
        super().__init__()
        self.blocks = [ConvBlock(1, 16), ConvBlock(16, 32)]
        self.weights = weights(2 * 2 * 32, 10)
        self.bias = tf.Variable(tf.zeros([10]))

    def __call__(self, images):
        for block in self.blocks:
            images = block(images)
        return tf.reshape(images, [-1, 2 * 2 * 32]) @ self.weights + self.bias


def train_epoch(model, optimizer, images, labels):
    order = tf.random.shuffle(tf.range(len(labels)))
    for start in range(0, len(labels), BATCH_SIZE):
        batch = order[start : start + BATCH_SIZE]
        with tf.GradientTape() as tape:
            logits = model(tf.gather(images, batch))
            losses = tf.nn.sparse_softmax_cross_entropy_with_logits(
                tf.gather(labels, batch), logits
            )
            loss = tf.reduce_mean(losses)
        variables = model.trainable_variables
        optimizer.apply_gradients(zip(tape.gradient(loss, variables), variables))


def main():
    tf.random.set_seed(0)
    digits = load_digits()
    order = np.random.default_rng(0).permutation(len(digits.target))
    images = tf.constant(digits.images[order, :, :, np.newaxis] / 16, tf.float32)
    labels = tf.constant(digits.target[order], tf.int64)

    model, optimizer = DigitReader(), tf.optimizers.Adam(0.005)
    for epoch in range(1, EPOCHS + 1):
        train_epoch(model, optimizer, images[HELD_OUT:], labels[HELD_OUT:])
        is_right = tf.argmax(model(images[:HELD_OUT]), axis=1) == labels[:HELD_OUT]
        accuracy = float(tf.reduce_mean(tf.cast(is_right, tf.float32)))
        print(f"epoch {epoch}  accuracy on unseen digits: {accuracy:.1%}")
    if accuracy < REQUIRED_ACCURACY:
        sys.exit(f"the model did not learn: it needs {REQUIRED_ACCURACY:.0%}")


if __name__ == "__main__":
    main()
