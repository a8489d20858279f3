"""Evaluates PyTensor graphs with NumPy, repeating only the work whose inputs changed.

Compiling an edited model takes tens of seconds, and its arrays are large enough for NumPy to be about as fast. Keeping
each node's last value also means that a step which moves one variable pays only for the terms that contain it.
"""

import re
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np
from pytensor.compile.builders import OpFromGraph
from pytensor.compile.rewriting import inline_ofg_node
from pytensor.graph.basic import Apply, Constant, Variable
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.rewriting.basic import dfs_rewriter, node_rewriter
from pytensor.graph.rewriting.utils import rewrite_graph
from pytensor.graph.traversal import ancestors

from mirzoo.inference.graph.lowering import lower


@node_rewriter([OpFromGraph])
def _inline(fgraph: FunctionGraph, node: Any) -> list[Variable]:
    return inline_ofg_node(node)


def rewritten(outputs: Sequence[Variable], *stages: str) -> FunctionGraph:
    """A copy of the graphs, on the same inputs, after these stages of PyTensor's rewrites."""
    fgraph = FunctionGraph(outputs=list(outputs), clone=True, copy_inputs=False)
    return rewrite_graph(fgraph, include=stages, exclude=("inplace", "cxx_only", "local_pow_to_nested_squaring"))


def simplified(outputs: Sequence[Variable]) -> list[Variable]:
    """Copies of the graphs, on the same inputs, with repeated work merged and unstable expressions replaced."""
    fgraph = rewritten(outputs, "canonicalize", "stabilize", "specialize")
    while any(isinstance(node.op, OpFromGraph) for node in fgraph.apply_nodes):
        dfs_rewriter(_inline).rewrite(fgraph)
    rewrite_graph(fgraph, include=("merge",))
    return fgraph.outputs


def _spent_after(nodes: list[Apply], outputs: Sequence[Variable]) -> dict[Apply, list[Variable]]:
    """The values to let go after each node: those that are recomputed whenever any of their readers is.

    Their memory is then reused while it is still in the processor's cache, which halves the time of a call.
    """
    causes: dict[Variable, frozenset[str]] = {}
    last_reader: dict[Variable, Apply] = {}
    kept = set(outputs)
    for node in nodes:
        for root in node.inputs:
            if root.owner is None:
                fixed = isinstance(root, Constant) or root.name.startswith("data:")
                # A block's unbounded values always change together.
                causes[root] = frozenset() if fixed else frozenset([re.sub("^unbounded:.*", "unbounded:", root.name)])
        cause = frozenset().union(*(causes[value] for value in node.inputs))
        causes |= dict.fromkeys(node.outputs, cause)
        kept.update(value for value in node.inputs if value.owner is None or causes[value] != cause)
        last_reader |= dict.fromkeys(node.inputs, node)
    spent: dict[Apply, list[Variable]] = {node: [] for node in nodes}
    for value in last_reader.keys() - kept:
        spent[last_reader[value]].append(value)
    return spent


class _Call(NamedTuple):
    function: Callable[..., Any]
    arguments: list[int]
    results: list[int]
    spent: list[int]


def _reached(calls: list[_Call], changed: Sequence[int]) -> list[_Call]:
    """The calls whose results depend on these slots."""
    stale, reached = set(changed), []
    for call in calls:
        if not stale.isdisjoint(call.arguments):
            stale.update(call.results)
            reached.append(call)
    return reached


def _in_a_row(calls: list[_Call]) -> Callable[[list[Any]], None]:
    """The calls as one Python function. On small models a loop over them would cost as much as they do."""

    def slots(numbers: list[int]) -> list[str]:
        return [f"v[{number}]" for number in numbers]

    lines, names = ["def update(v):", "pass"], dict[str, Any]()
    for position, call in enumerate(calls):
        names[f"f{position}"] = call.function
        lines.append(f"{', '.join(slots(call.results))} = f{position}({', '.join(slots(call.arguments))})")
        lines += [f"{slot} = None" for slot in slots(call.spent)]
    exec("\n    ".join(lines), names)
    return names["update"]


class Program:
    """A graph as a list of NumPy calls. Its inputs are known by name. It holds no values, so fits can share it."""

    def __init__(self, outputs: Sequence[Variable]) -> None:
        outputs = simplified(outputs)
        self.__setstate__((FunctionGraph(outputs=outputs, clone=False).toposort(), outputs))

    def __getstate__(self) -> tuple[list[Apply], list[Variable]]:
        return self._graph

    def __setstate__(self, graph: tuple[list[Apply], list[Variable]]) -> None:
        self._graph = nodes, outputs = graph
        variables = list(ancestors(outputs))
        slot = {variable: position for position, variable in enumerate(variables)}
        roots = [variable for variable in variables if variable.owner is None]
        self.inputs = {root.name: slot[root] for root in roots if not isinstance(root, Constant)}
        self.blank: list[Any] = [variable.data if isinstance(variable, Constant) else None for variable in variables]
        self.outputs = [slot[output] for output in outputs]
        spent = _spent_after(nodes, outputs)
        calls = [
            _Call(
                lower(node),
                *([slot.get(value, -1) for value in group] for group in (node.inputs, node.outputs, spent[node])),
            )
            for node in nodes
        ]
        self.blank.append(None)  # slot -1 takes the outputs that nothing reads
        self.variables = [(name, slot) for name, slot in self.inputs.items() if not name.startswith("data:")]
        self._calls = _reached(calls, [slot for _, slot in self.variables])
        varying = set(map(id, self._calls))
        self.from_data = _in_a_row([call for call in calls if id(call) not in varying])
        self._affected: dict[tuple[int, ...] | None, Callable[[list[Any]], None]] = {}

    def update_after(self, changed: tuple[int, ...] | None) -> Callable[[list[Any]], None]:
        """A function of the slots that repeats the calls needed when these inputs have changed; None is a first run."""
        if changed not in self._affected:
            self._affected[changed] = _in_a_row(self._calls if changed is None else _reached(self._calls, changed))
        return self._affected[changed]


class _Fixed:
    """The values that follow from the data alone. All functions of one program and data share them, as chains do."""

    def __init__(self, program: Program, data: Mapping[str, Any]) -> None:
        self._program, self._data, self._lock = program, data, threading.Lock()
        self._values: list[Any] | None = None

    def values(self) -> list[Any]:
        with self._lock:
            if self._values is None:
                values = list(self._program.blank)
                for name, value in self._data.items():
                    values[self._program.inputs[name]] = value
                self._program.from_data(values)
                self._values = values
        return list(self._values)


_in_use: WeakValueDictionary[tuple[Any, ...], _Fixed] = WeakValueDictionary()


class Function:
    """A program with its data and its last values. Use one per thread.

    An input counts as changed when it is another object, so never write into an array that went in or came out.
    """

    def __init__(self, program: Program, data: Mapping[str, Any]) -> None:
        self._program, self._data = program, {name: data[name] for name in program.inputs if name in data}
        self._fixed = _in_use.setdefault((program, *map(id, self._data.values())), _Fixed(program, self._data))
        self._values, self._has_run = list[Any](), False

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Function, (self._program, self._data)

    def __call__(self, point: Mapping[str, Any], rng: np.random.Generator | None = None) -> list[np.ndarray]:
        with np.errstate(all="ignore"):
            self._values = values = self._values or self._fixed.values()
            changed = []
            for name, slot in self._program.variables:
                # Random operations copy their generator, so each gets a new one.
                value = np.random.default_rng(rng.integers(2**63)) if rng and name.startswith("rng:") else point[name]
                if value is not values[slot]:
                    values[slot] = value
                    changed.append(slot)
            update = self._program.update_after(tuple(changed) if self._has_run else None)
            self._has_run = False  # stays so if a call raises
            update(values)
        self._has_run = True
        return [values[slot] for slot in self._program.outputs]
