# SPDX-License-Identifier: Apache-2.0
"""Joins each chain of element-wise nodes on large arrays into one node, to be run in tiles.

Every element still passes through the same kernels, so no bit of a result changes.
"""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterator, Sequence
from typing import Optional

from tensorlet.core import dtypes
from tensorlet.core.registry import OpDef
from tensorlet.core.shapes import size_of
from tensorlet.core.signature import Attrs
from tensorlet.core.spec import Spec
from tensorlet.graph.ir.graphdef import PLACEHOLDER, GraphDef, Node, Output
from tensorlet.graph.ir.names import NodeNames
from tensorlet.ops.resource import READ_VARIABLE
from tensorlet.ops.tiles import is_worth_tiling

AsOp = Callable[[GraphDef], Optional[tuple[OpDef, Attrs]]]
"""Gives the op that runs a chain, with its attributes, or `None` to leave the chain as it is."""


def spared(chain: GraphDef) -> int:
    """How many arrays a chain keeps out of memory."""
    return len(chain.nodes) - len(chain.feeds) - len(chain.fetches)


def fuse(graph: GraphDef, as_op: AsOp) -> GraphDef:
    """Returns the graph with a node for each chain that is worth it."""
    if not any(map(_can_join, graph.nodes)):
        return graph
    specs, names = graph.specs(), NodeNames(node.name for node in graph.nodes)
    uses = collections.Counter([*graph.fetches, *[i for node in graph.nodes for i in node.inputs]])
    renamed: dict[Output, Output] = {}
    nodes: list[Node] = []
    for chain in _chains(graph.nodes):
        inner = collections.Counter(source for node in chain for source in node.inputs)
        made = dict.fromkeys(output for node in chain for output in node.outputs)
        results = tuple([output for output in made if uses[output] > inner[output]])
        sources = {source: specs[source] for source in inner if source not in made}
        joined = results and len(chain) > 1 and as_op(_as_graph(chain, sources, results))
        if not joined:
            nodes += [node.rewired(renamed) for node in chain]
            continue
        described = tuple([specs[result] for result in results])
        node = Node(names.unique(chain[-1].name), joined[0], tuple(sources), joined[1], described)
        nodes.append(node._replace(origin=chain[-1].origin).rewired(renamed))
        renamed.update(zip(results, node.outputs))
    return GraphDef(tuple(nodes), graph.feeds, tuple([renamed.get(x, x) for x in graph.fetches]))


def _can_join(node: Node) -> bool:
    if not node.op.elementwise or not node.specs[0].shape:
        return False
    dtype, size = node.specs[0].dtype, size_of(node.specs[0].shape)
    is_large = size is None or is_worth_tiling(size, max(dtype.size, 4))
    return is_large and (dtype.is_numeric or dtype is dtypes.bool_)


def _chains(nodes: Sequence[Node]) -> Iterator[list[Node]]:
    """Yields all nodes in an order that they may run in, with those of a chain together."""
    chain: dict[str, Node] = {}
    for node in nodes:
        follows = any(source.node in chain for source in node.inputs)
        shape = next(iter(chain.values())).specs[0].shape if chain else None
        can_join = _can_join(node)
        if can_join and node.specs[0].shape == shape:
            chain[node.name] = node
            continue
        has_effect = node.op.stateful and node.op is not READ_VARIABLE
        if chain and (follows or has_effect or can_join):
            yield list(chain.values())
            chain = {}
        if can_join:
            chain[node.name] = node
        else:
            yield [node]
    if chain:
        yield list(chain.values())


def _as_graph(
    chain: Sequence[Node], sources: dict[Output, Spec], results: tuple[Output, ...]
) -> GraphDef:
    names = NodeNames(node.name for node in chain)
    feeds = {source: Output(names.unique("input")) for source in sources}
    fed = [Node(feeds[x].node, PLACEHOLDER, (), {}, (spec,)) for x, spec in sources.items()]
    nodes = (*fed, *[node.rewired(feeds) for node in chain])
    return GraphDef(nodes, tuple(feeds.values()), results)
