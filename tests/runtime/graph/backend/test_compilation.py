# SPDX-License-Identifier: Apache-2.0
"""Another compiler can stand behind the back-end protocol."""

import numpy as np

import tensorlet as tf
from support.graphs import graph_of
from tensorlet.graph.backend.compilation import compiled
from tensorlet.graph.ir.graphdef import Keep
from tensorlet.graph.kernels.execution import interpret


class Interpreter:
    def __init__(self):
        self.graphs = []

    def compile(self, graph, slots):
        self.graphs.append(graph)
        return lambda *inputs: [*interpret(graph, inputs), None]


def test_each_back_end_compiles_the_optimized_graph_once():
    function = graph_of(lambda x: x * (tf.constant(2.0) + 1), tf.TensorSpec([])).definition
    backend, x = Interpreter(), np.array(5, np.float32)
    for _ in range(2):
        assert compiled(function, Keep.NOTHING, backend)(x)[0] == 15
        assert compiled(function, Keep.NOTHING)(x)[0] == 15
    (graph,) = backend.graphs
    assert "AddV2" not in str(graph)
