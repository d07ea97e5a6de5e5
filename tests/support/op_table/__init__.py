# SPDX-License-Identifier: Apache-2.0
"""A row for each op: a call that reaches it, the inputs, and the same in plain numpy.

A row is named for the ops that it must reach, in its value or its gradients. Rows named in lower
case are functions composed of ops.
"""

from support.op_table import arrays, elementwise, lists, models
from support.op_table.rows import ROWS

__all__ = ["ROWS", "arrays", "elementwise", "lists", "models"]
