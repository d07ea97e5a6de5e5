# SPDX-License-Identifier: Apache-2.0
"""Draws a graph, with a box for each function in its library.

Nodes are identified by number, so a name is only ever escaped text in a label.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from tensorlet.graph.ir.graphdef import GraphDef


class _Syntax(NamedTuple):
    start: str
    box: str
    end_box: str
    node: str
    edge: str
    end: str
    entity: str


_DOT = _Syntax(
    start="digraph {\n  node [shape=box];",
    box='  subgraph cluster_{id} {{\n  label="{label}";',
    end_box="  }",
    node='  {id} [label="{name}\\n{type}"];',
    edge='  {source} -> {target} [label="{label}"];',
    end="}\n",
    entity="&#{};",
)
_MERMAID = _Syntax(
    start="flowchart TD",
    box='  subgraph {id} ["{label}"]',
    end_box="  end",
    node='  {id}["{name}<br>{type}"]',
    edge='  {source} -->|"{label}"| {target}',
    end="",
    entity="#{};",
)


def to_dot(graph: GraphDef) -> str:
    return "\n".join(_lines(graph, _DOT))


def to_mermaid(graph: GraphDef) -> str:
    return "\n".join(_lines(graph, _MERMAID))


def _lines(graph: GraphDef, syntax: _Syntax) -> Iterator[str]:
    yield syntax.start
    yield from _nodes(graph, "n", syntax)
    for number, (name, function) in enumerate(graph.library().items()):
        yield syntax.box.format(id=f"f{number}", label=_escape(name, syntax))
        yield from _nodes(function.graph_def, f"f{number}_", syntax)
        yield syntax.end_box
    yield syntax.end


def _nodes(graph: GraphDef, prefix: str, syntax: _Syntax) -> Iterator[str]:
    ids = {node.name: f"{prefix}{number}" for number, node in enumerate(graph.nodes)}
    specs = graph.specs()
    for node in graph.nodes:
        called = [function.name for function in node.functions.values()]
        kind = _escape(" ".join([node.type, *called, node.device]).strip(), syntax)
        yield syntax.node.format(id=ids[node.name], name=_escape(node.name, syntax), type=kind)
        for source in node.inputs:
            label = _escape(str(specs[source]), syntax)
            yield syntax.edge.format(source=ids[source.node], target=ids[node.name], label=label)


def _escape(text: str, syntax: _Syntax) -> str:
    return re.sub(r"[^\w ,./:?\[\]-]", lambda match: syntax.entity.format(ord(match[0])), text)
