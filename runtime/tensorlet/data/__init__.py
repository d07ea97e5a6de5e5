# SPDX-License-Identifier: Apache-2.0
"""`tf.data`: input pipelines that loops can run over, eagerly and in graphs."""

from tensorlet.data.dataset import Dataset
from tensorlet.data.iterator import Iterator

AUTOTUNE = -1

__all__ = ["AUTOTUNE", "Dataset", "Iterator"]
