"""A NumPy callable for each node of a PyTensor graph.

PyTensor's own Python implementation of an operation is the default. The cases here are those where it loops over
elements, or where its argument checks cost more than the arithmetic.
"""

from collections.abc import Callable
from functools import partial, reduce
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pytensor.scalar as ps
from pytensor.graph.basic import Apply
from pytensor.scalar.basic import Cast, Composite
from pytensor.scalar.math import Log1mexp, Sigmoid, Softplus
from pytensor.tensor.basic import Split
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.elemwise import DimShuffle, Elemwise
from pytensor.tensor.linalg.solvers.triangular import SolveTriangular
from pytensor.tensor.math import Dot, Max, Sum
from pytensor.tensor.random.basic import CategoricalRV, ExponentialRV
from pytensor.tensor.shape import Shape
from pytensor.tensor.subtensor import AdvancedIncSubtensor, AdvancedSubtensor


def sigmoid(x: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-x))


def _softplus(x: np.ndarray) -> np.ndarray:
    return np.log1p(np.exp(-np.abs(x))) + np.maximum(x, 0)


def _log1mexp(x: np.ndarray) -> np.ndarray:
    return np.where(x < np.log(0.5), np.log1p(-np.exp(x)), np.log(-np.expm1(x)))


_ELEMENTWISE: dict[type, Callable[..., Any]] = {
    ps.Add: lambda *terms: reduce(np.add, terms),
    ps.Mul: lambda *factors: reduce(np.multiply, factors),
    ps.Second: lambda like, value: np.broadcast_to(value, np.broadcast(like, value).shape),
    ps.Identity: lambda x: x,
    ps.Reciprocal: lambda x: 1 / x,
    ps.Clip: np.clip,
    Cast: lambda x: x,
    Sigmoid: sigmoid,
    Softplus: _softplus,
    Log1mexp: _log1mexp,
}


def lower(node: Apply) -> Callable[..., Any]:
    """A function from the node's input values to its output, or to the list of its outputs if it has several."""
    op = node.op
    if isinstance(op, Elemwise) and len(node.outputs) == 1 and (function := _elementwise(node)):
        return function
    if is_matrix_product(node):
        return np.matmul
    if isinstance(op, Blockwise) and not op.batch_ndim(node):
        return lower(op.core_op.make_node(*node.inputs))
    if isinstance(op, SolveTriangular) and op.b_ndim == 2:
        return partial(_solve_triangular, _perform(node))
    if isinstance(op, Sum | Max) and _reduces_a_pair(node):
        combine = np.add if isinstance(op, Sum) else np.maximum
        return lambda x: combine(x[:, 0], x[:, 1])
    if isinstance(op, Sum):
        axis, dtype = op.axis, np.dtype(node.outputs[0].dtype)
        return lambda x: np.asarray(np.add.reduce(x, axis, dtype))
    if isinstance(op, DimShuffle) and not op.drop and list(op.shuffle) == sorted(op.shuffle) and op.new_order:
        index = tuple(None if axis == "x" else slice(None) for axis in op.new_order)
        return lambda x: np.asarray(x)[index]
    if isinstance(op, DimShuffle) and not op.augment and list(op.shuffle) == sorted(op.shuffle):
        dropped = tuple(op.drop)
        return lambda x: np.asarray(x).squeeze(dropped)
    if isinstance(op, Shape):
        return lambda x: np.array(np.shape(x), np.int64)
    if isinstance(op, Split) and op.axis == 0:
        return _split
    if is_gather(node):
        return lambda x, index: x.take(index, axis=0)
    if isinstance(op, AdvancedIncSubtensor) and _is_scatter_add(node):
        return _scatter_add
    if isinstance(op, CategoricalRV):
        return _categorical
    if isinstance(op, ExponentialRV):
        return _exponential
    return _perform(node)


def _reduces_a_pair(node: Apply) -> bool:
    """As a mixture of two does. NumPy is ten times slower at reducing so short a last axis."""
    [x] = node.inputs
    return x.dtype == "float64" and x.type.shape[1:] == (2,) and node.op.axis == (1,)


def _solve_triangular(solve: Callable[..., np.ndarray], a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return solve(a, np.eye(len(a))) @ b if b.shape[1] > 10 * len(a) else solve(a, b)


def is_matrix_product(node: Apply) -> bool:
    return isinstance(node.op.core_op if isinstance(node.op, Blockwise) else node.op, Dot)


def is_gather(node: Apply) -> bool:
    """Whether the node is `x[index]` for a vector of positions."""
    return isinstance(node.op, AdvancedSubtensor) and _indexes_first_axis(node, node.inputs[1:])


def _indexes_first_axis(node: Apply, indices: list[Any]) -> bool:
    return node.op.idx_list == (0,) and indices[0].ndim == 1 and indices[0].dtype != "bool"


def _is_scatter_add(node: Apply) -> bool:
    op, (x, y, *indices) = node.op, node.inputs
    plain = not (op.set_instead_of_inc or op.ignore_duplicates) and _indexes_first_axis(node, indices)
    return plain and x.dtype == "float64" and x.broadcastable == y.broadcastable == (False,)


def _scatter_add(x: np.ndarray, y: np.ndarray, index: np.ndarray) -> np.ndarray:
    total = x.copy()
    np.add.at(total, index, np.asarray(y, float))  # fast only when the types agree
    return total


def _split(x: np.ndarray, lengths: np.ndarray) -> Any:
    parts = [x[start:stop] for start, stop in pairwise([0, *accumulate(lengths.tolist())])]
    return parts if len(parts) > 1 else parts[0]


def _categorical(rng: np.random.Generator, size: np.ndarray | None, p: np.ndarray) -> list[Any]:
    uniform = rng.random(p.shape[:-1] if size is None else tuple(size))
    return [
        rng,
        sum((bound <= uniform for bound in np.moveaxis(p.cumsum(axis=-1), -1, 0)[:-1]), np.zeros(uniform.shape, int)),
    ]


def _exponential(rng: np.random.Generator, size: np.ndarray | None, scale: np.ndarray) -> list[Any]:
    return [rng, np.asarray(rng.standard_exponential(scale.shape if size is None else tuple(size)) * scale)]


def _elementwise(node: Apply) -> Callable[..., Any] | None:
    scalar_op, dtype = node.op.scalar_op, np.dtype(node.outputs[0].dtype)
    function = _ELEMENTWISE.get(type(scalar_op))
    if isinstance(scalar_op, ps.Add | ps.Mul) and len(node.inputs) == 2:
        function = np.add if isinstance(scalar_op, ps.Add) else np.multiply
    if function is None:
        node.op.prepare_node(node, None, None, "py")
        if isinstance(scalar_op, Composite) or node.op.nfunc is None or node.op.nfunc_spec[1] != len(node.inputs):
            return None
        function = node.op.nfunc
    if dtype.kind == "f" and not any(value.dtype == dtype.name for value in node.inputs):
        # NumPy would take the logarithm of an int8 in half precision, and add booleans as "or".
        return lambda *values: np.asarray(function(*(np.asarray(value, dtype) for value in values)), dtype)
    is_numpys_own = node.outputs[0].ndim and (isinstance(function, np.ufunc) or function is np.where)
    if is_numpys_own and function(*(np.ones(0, value.dtype) for value in node.inputs)).dtype == dtype:
        return function
    return lambda *values: np.asarray(function(*values), dtype)


def _perform(node: Apply) -> Callable[..., Any]:
    node.op.prepare_node(node, None, None, "py")

    def run(*values: Any) -> Any:
        cells: list[list[Any]] = [[None] for _ in node.outputs]
        node.op.perform(node, list(values), cells)
        return cells[0][0] if len(cells) == 1 else [cell[0] for cell in cells]

    return run
