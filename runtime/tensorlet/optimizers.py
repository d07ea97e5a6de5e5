# SPDX-License-Identifier: Apache-2.0
"""`tf.optimizers`."""

from tensorlet.training.optimizers import SGD, Adam, Optimizer

__all__ = ["SGD", "Adam", "Optimizer"]
