# SPDX-License-Identifier: Apache-2.0
"""`tf.graph`: traces Python functions into graphs, and optimizes, compiles and runs those."""

from tensorlet.graph.backend.numpy_compiler import generated_source
from tensorlet.graph.backend.optimizer import (
    list_passes,
    nodes_to_preserve,
    optimize,
    register_pass,
    unregister_pass,
    using_passes,
)
from tensorlet.graph.backend.xla.compiler import JitFallbackWarning
from tensorlet.graph.control_flow.conditional import case, cond, switch_case
from tensorlet.graph.control_flow.functional import while_loop
from tensorlet.graph.control_flow.row_loops import foldl, foldr, map_fn, scan
from tensorlet.graph.control_flow.tensor_array import TensorArray
from tensorlet.graph.function.concrete import ConcreteFunction
from tensorlet.graph.function.polymorphic import (
    Function,
    RetracingWarning,
    functions_run_eagerly,
    run_functions_eagerly,
)
from tensorlet.graph.function.session import gradients
from tensorlet.graph.ir.graphdef import FunctionDef, GraphDef, Node, Output
from tensorlet.graph.tracing.callbacks import numpy_function, py_function
from tensorlet.graph.tracing.effects import Assert
from tensorlet.graph.tracing.effects import print_ as print
from tensorlet.graph.tracing.graph import Graph, control_dependencies, inside_function
from tensorlet.graph.tracing.symbolic import Operation
from tensorlet.graph.tracing.tensor_spec import TensorSpec

__all__ = [
    "Assert",
    "ConcreteFunction",
    "Function",
    "FunctionDef",
    "Graph",
    "GraphDef",
    "JitFallbackWarning",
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
