# SPDX-License-Identifier: Apache-2.0
"""Makes one trace of a Python function: its variables, its AutoGraph journal, and the checks."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from tensorlet.core.context import variable_creator_scope
from tensorlet.graph.autograph import writes
from tensorlet.graph.autograph.conversion import converted
from tensorlet.graph.autograph.journal import FunctionJournal, recording
from tensorlet.graph.function import python_state
from tensorlet.graph.function.arguments import other_leaves
from tensorlet.graph.function.concrete import ConcreteFunction, trace
from tensorlet.graph.function.parameters import Arguments, Parameters
from tensorlet.graph.ir.comparison import same_assignments
from tensorlet.graph.tracing.function_graph import FunctionGraph
from tensorlet.graph.tracing.graph import current_graph
from tensorlet.graph.tracing.tensor_spec import TensorSpec
from tensorlet.graph.tracing.variable_creation import VariableCreator


class NewTrace(NamedTuple):
    """A trace. If it made variables, there is another that does the first call's one-time work."""

    usual: ConcreteFunction[Any]
    first: ConcreteFunction[Any] | None

    def for_this_call(self) -> ConcreteFunction[Any]:
        graph = current_graph()
        runs_once = graph is None or (isinstance(graph, FunctionGraph) and graph.is_call)
        return self.first if self.first and runs_once else self.for_any_call()

    def for_any_call(self) -> ConcreteFunction[Any]:
        """Returns the usual trace, unless leaving out the first would lose an assignment."""
        graphs = [each.function_def.graph_def for each in self if each]
        if self.first and not same_assignments(*graphs):
            raise writes.assignment_beside_creation()
        return self.usual


@dataclass
class CallTracer:
    """Traces `function` for one call, whose tensors are replaced by placeholders of `specs`."""

    function: Callable[..., Any]
    name: str
    parameters: Parameters
    call: Arguments
    specs: Sequence[TensorSpec]
    tensors: Sequence[Any]
    autograph: bool
    jit_compile: bool
    owns_arguments: bool
    """Whether no caller can see the lists and dicts that the function is given."""

    def trace(self, may_create_variables: bool) -> NewTrace:
        first, creator = None, VariableCreator(self.name, allowed=may_create_variables)
        journal = FunctionJournal(self.autograph)
        usual = self._trace_once(journal, creator)
        if creator.created:
            journal = FunctionJournal(self.autograph)
            first, usual = usual, self._trace_once(journal)
        python_state.check_next_call(
            journal,
            other_leaves(self.call),
            usual.function_def.graph_def,
            lambda probe: self._trace_once(probe).function_def.graph_def,
        )
        return NewTrace(usual, first)

    def _trace_once(
        self, journal: FunctionJournal, creator: VariableCreator | None = None
    ) -> ConcreteFunction[Any]:
        graph, body = FunctionGraph(self.name, self.tensors), functools.partial(self._body, journal)
        graph.jit_compile = self.jit_compile
        with variable_creator_scope(creator or VariableCreator(self.name, allowed=False)):
            concrete = trace(graph, body, self.parameters, self.call, self.specs)
        journal.aliases.check_variables()
        return concrete

    def _body(self, journal: FunctionJournal, /, *args: Any, **kwargs: Any) -> Any:
        named = {} if self.owns_arguments else self.parameters.named(args, kwargs)
        containers = list(python_state.containers_in(named))
        with recording(journal):
            if self.autograph:
                result = converted(self.function)(*args, **kwargs)
            else:
                result = writes.watched(self.function, self.name)(*args, **kwargs)
        python_state.check_unchanged(containers)
        journal.aliases.check(journal.lines)
        return result
