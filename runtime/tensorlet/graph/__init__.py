# SPDX-License-Identifier: Apache-2.0
"""Graphs: `function`, control flow, and the passes that a graph goes through before it runs."""

from tensorlet.graph.callbacks import numpy_function, py_function
from tensorlet.graph.compiler import generated_source
from tensorlet.graph.concrete import ConcreteFunction
from tensorlet.graph.conditional import case, cond, switch_case
from tensorlet.graph.definition import FunctionDef
from tensorlet.graph.effects import Assert
from tensorlet.graph.effects import print_ as print
from tensorlet.graph.functional import foldl, foldr, map_fn, scan, while_loop
from tensorlet.graph.graph import Graph, control_dependencies, inside_function
from tensorlet.graph.graphdef import GraphDef, Node, Output
from tensorlet.graph.optimizer import (
    list_passes,
    nodes_to_preserve,
    optimize,
    register_pass,
    unregister_pass,
    using_passes,
)
from tensorlet.graph.polymorphic import (
    Function,
    RetracingWarning,
    function,
    functions_run_eagerly,
    run_functions_eagerly,
)
from tensorlet.graph.session import gradients
from tensorlet.graph.symbolic import Operation
from tensorlet.graph.tensor_array import TensorArray
from tensorlet.graph.tensor_spec import TensorSpec

__all__ = [
    "Assert",
    "ConcreteFunction",
    "Function",
    "FunctionDef",
    "Graph",
    "GraphDef",
    "Node",
    "Operation",
    "Output",
    "RetracingWarning",
    "TensorArray",
    "TensorSpec",
    "case",
    "cond",
    "control_dependencies",
    "foldl",
    "foldr",
    "function",
    "functions_run_eagerly",
    "generated_source",
    "gradients",
    "inside_function",
    "list_passes",
    "map_fn",
    "nodes_to_preserve",
    "numpy_function",
    "optimize",
    "print",
    "py_function",
    "register_pass",
    "run_functions_eagerly",
    "scan",
    "switch_case",
    "unregister_pass",
    "using_passes",
    "while_loop",
]
