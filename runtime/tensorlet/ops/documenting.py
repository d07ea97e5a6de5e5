# SPDX-License-Identifier: Apache-2.0
"""Names and docstrings for the functions that a factory makes, which have no `def` of their own."""

from __future__ import annotations

from typing import Any

UNARY = """\
    x: The tensor, which is taken element by element."""
BINARY = """\
    x: The first operand. One that is no tensor takes the other's dtype.
    y: The second operand. The two are broadcast together."""
REDUCTION = """\
    input_tensor: The tensor to reduce.
    axis: The axis or axes to reduce. The default is all of them.
    keepdims: Whether those axes stay, with size 1."""
ARG_EXTREME = """\
    input: Real numbers. NaN counts as the extreme.
    axis: The axis to search along. The default is 0.
    output_type: The dtype of the indices."""


def document(
    function: Any, name: str, summary: str, arguments: str, example: tuple[str, str]
) -> None:
    """Gives a function its public name and its help. The example is arguments and a result."""
    given, result = example
    call = f">>> tf.{name}({given}).numpy().tolist()"
    function.__name__ = function.__qualname__ = name.rpartition(".")[2]
    function.__doc__ = f"{summary}\n\nArgs:\n{arguments}\n\n{call}\n{result}\n"
