# SPDX-License-Identifier: Apache-2.0
"""Looking up rows of an embedding table."""

from __future__ import annotations

from tensorlet.core.convert import as_indices
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import IndexLike, NumericLike, TensorLike
from tensorlet.ops.basic import dims_of
from tensorlet.ops.gathering import gather
from tensorlet.ops.joining import concat
from tensorlet.ops.statistics import clip_by_norm


def embedding_lookup(
    params: TensorLike, ids: IndexLike, max_norm: NumericLike | None = None, name: str | None = None
) -> Tensor:
    """Returns the rows of a table at these indices.

    Args:
        params: The table, or a list of shards that hold its rows one after another.
        ids: Row numbers, in any shape.
        max_norm: If it is given, a longer row is scaled down to this Euclidean length.

    >>> tf.nn.embedding_lookup(tf.constant([[1, 2], [3, 4]]), [1, 1, 0]).numpy().tolist()
    [[3, 4], [3, 4], [1, 2]]
    """
    picks = as_indices(ids)
    rows = gather(concat(params, 0) if isinstance(params, list) else params, picks, name=name)
    if max_norm is None:
        return rows
    first, last = (len(dims_of(x, "embedding_lookup with max_norm")) for x in (picks, rows))
    return clip_by_norm(rows, max_norm, list(range(first, last)))
