# SPDX-License-Identifier: Apache-2.0
"""`tf.types`: the types of arguments, for annotations, and base classes that users implement."""

from tensorlet.core.types import DTypeLike, IndexLike, NumericLike, ShapeLike, TensorLike
from tensorlet.types import experimental

__all__ = ["DTypeLike", "IndexLike", "NumericLike", "ShapeLike", "TensorLike", "experimental"]
