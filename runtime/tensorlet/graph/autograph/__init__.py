# SPDX-License-Identifier: Apache-2.0
"""AutoGraph: Python control flow on tensors becomes `cond` and `while_loop`.

`source` finds a function's syntax tree, `statements` and `expressions` rewrite it with the help
of `names` and `liveness`, and `conversion` makes a function of the result. That function calls
`flow` and `operators`, which behave as Python does until they meet a tensor.
"""
