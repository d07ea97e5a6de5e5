# SPDX-License-Identifier: Apache-2.0
"""AutoGraph: turns Python control flow on tensors into `cond` and `while_loop`.

`source` finds a function's syntax tree, `statements` and `expressions` rewrite it with the help
of `names` and `liveness`, and `conversion` makes a function of the result. That function calls
`flow` and `operators`, which behave as Python does until they meet a tensor. A statement that a
tensor decides is *staged*: `staged_if` and `staged_loop` trace its blocks into the graph, and learn
from a `journal`, which the hooks in `writes` fill, what Python state those blocks changed.
"""
