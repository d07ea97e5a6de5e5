# SPDX-License-Identifier: Apache-2.0
"""`tf.nest`: nested lists, tuples and mappings."""

from tensorlet.core.nest import (
    assert_same_structure,
    flatten,
    is_nested,
    map_structure,
    pack_sequence_as,
)

__all__ = ["assert_same_structure", "flatten", "is_nested", "map_structure", "pack_sequence_as"]
